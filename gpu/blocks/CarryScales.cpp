// Scales that threads load from global memory run one step ahead, in
// registers, so that no step waits for them:
//
//     s = load 0
//     for k:  next = load k + 1;  mma k with s;  s = next
//
// The last step loads its own again, and so the loop needs no branch.

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Sums.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

/// Beyond this many for each thread, the registers are worth more.
static constexpr int64_t kMostCarried = 16;

/// Whether elementwise work alone lies between the tile and an instruction that
/// takes it as scales.
static bool scalesInstruction(Value tile) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    auto mma = dyn_cast<MmaOp>(user);
    return mma ? llvm::is_contained(mma.getScales(), tile)
               : isa<MapOp, BroadcastOp>(user) &&
                     scalesInstruction(user->getResult(0));
  });
}

static bool isFewScales(LoadOp load) {
  if (load.getWindow() && load.getIndices().empty() &&
      load.getType().getElementType().isFloat(8) && scalesInstruction(load))
    return true;
  if (!load.getWindow() || !load.getPositions())
    return false;
  Coord stored = getTileShape(load.getPlace()), tile = getTileShape(load);
  return getLayout(load.getType()).getElementCount() * stored[kRows] *
             stored[kColumns] <=
         kMostCarried * tile[kRows] * tile[kColumns];
}

static void carry(scf::ForOp loop, LoadOp load) {
  SetVector<Operation *> slice =
      getSlice(loop, [&](Operation *op) { return op == load; });
  auto loadAt = [&](OpBuilder b, Value k) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), k);
    for (Operation *op : slice)
      b.clone(*op, mapping);
    return mapping.lookup(load.getResult());
  };
  ImplicitLocOpBuilder b(load.getLoc(), loop);
  auto isTurn = [&](Value k) {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::slt, k,
                                 loop.getUpperBound());
  };
  auto first =
      scf::IfOp::create(b, load.getType(), isTurn(loop.getLowerBound()),
                        /*withElseRegion=*/true);
  b.setInsertionPointToStart(first.thenBlock());
  scf::YieldOp::create(b, loadAt(b, loop.getLowerBound()));
  b.setInsertionPointToStart(first.elseBlock());
  scf::YieldOp::create(b, createZeros(b, load.getType()));

  b.setInsertionPointToStart(loop.getBody());
  Value k = loop.getInductionVar();
  Value later = arith::AddIOp::create(b, k, loop.getStep());
  Value next = loadAt(b, arith::SelectOp::create(b, isTurn(later), later, k));

  IRRewriter rewriter(b.getContext());
  DictionaryAttr choices = loop->getDiscardableAttrDictionary();
  auto longer = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, first.getResults(), /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
        load.replaceAllUsesWith(carried[0]);
        return SmallVector<Value>{next};
      }));
  longer->setDiscardableAttrs(choices);
  eraseSlice(slice);
}

LogicalResult carryScales(KernelOp kernel, const Target &) {
  for (LoadOp load : collect<LoadOp>(kernel)) {
    auto loop = dyn_cast<scf::ForOp>(load->getParentOp());
    auto choice = loop ? getChoice<PipelineChoiceAttr>(loop) : nullptr;
    if (choice && choice.getStages() > 1 && isFewScales(load))
      carry(loop, load);
  }
  return success();
}

} // namespace heddle::tile
