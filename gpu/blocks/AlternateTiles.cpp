// Two teams of consumers take a block's tiles in turn. One has the matrix units
// to itself while the other is in its epilogue:
//
//     team 0:  | K loop 0 | epilogue 0 |   | K loop 2 | epilogue 2 |
//     team 1:             | K loop 1 | epilogue 1 |   | K loop 3 | ...
//
// The producer does not change: it fills the ring tile after tile, and each
// team skips the other's slots. Turns are explicit, since a team that ran a lap
// ahead would take a full slot of the other's for its own.

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult alternateTiles(KernelOp kernel, const Target &target) {
  auto choice = takeChoice<AlternateChoiceAttr>(kernel);
  if (!choice)
    return success();
  if (llvm::any_of(collect<MmaOp>(kernel), [](MmaOp mma) {
        return sumsInTensorMemory(mma.getChoiceAttr());
      }))
    return emitError(choice.getStep())
           << "tcgen05 needs no teams, since a persistent block has two "
              "accumulators; leave out this step";
  SmallVector<AwaitOp> awaits = collect<AwaitOp>(kernel);
  if (awaits.size() > 1)
    return emitError(choice.getStep())
           << "teams alternate only over tiles that have one ring of copies; "
              "for a chain, use transform.heddle.overlap_products";
  auto steps = awaits.size() == 1
                   ? dyn_cast<scf::ForOp>(awaits[0]->getParentOp())
                   : nullptr;
  auto tiles = steps ? dyn_cast<scf::ForOp>(steps->getParentOp()) : nullptr;
  if (!tiles || !isa<RolesOp>(tiles->getParentOp()))
    return emitError(choice.getStep())
           << "teams alternate over a block's tiles, fed by a producer; apply "
              "transform.heddle.persist and specialize_warps too";
  Operation *length = steps.getUpperBound().getDefiningOp();
  SmallVector<Operation *> invariants = {length};
  llvm::append_range(invariants,
                     llvm::map_range(length->getOperands(), [](Value operand) {
                       return operand.getDefiningOp();
                     }));
  if (!isZeroInteger(steps.getLowerBound()) ||
      llvm::any_of(invariants, [](Operation *op) {
        return !isa_and_present<arith::ConstantOp, ParameterOp,
                                affine::AffineApplyOp>(op);
      }))
    return emitError(choice.getStep())
           << "teams can alternate only if every tile has the same K";
  for (Operation *op : llvm::reverse(invariants))
    if (tiles->isAncestor(op))
      op->moveBefore(tiles);

  ImplicitLocOpBuilder b(choice.getStep(), tiles);
  AffineExpr d0 = b.getAffineDimExpr(0);
  auto apply = [&](AffineExpr expr, Value operand) {
    return materialize(b, b.getLoc(), expr, operand);
  };
  Value team =
      apply(d0.floorDiv(int64_t(kernel.getThreads()) / target.warpSize),
            gpu::SubgroupIdOp::create(b, /*upper_bound=*/nullptr));
  Value ring = awaits[0].getRing();
  Value slots = apply(d0.ceilDiv(*getConstantIntValue(steps.getStep())),
                      steps.getUpperBound());
  SkipOp::create(b, ring, arith::MulIOp::create(b, team, slots));

  Value first = tiles.getLowerBound(), stride = tiles.getStep(),
        tile = tiles.getInductionVar();
  tiles.setLowerBound(
      arith::AddIOp::create(b, first, arith::MulIOp::create(b, team, stride)));
  tiles.setStep(apply(d0 * kTeams, stride));

  b.setInsertionPoint(steps);
  ifLess(b, first, tile).create<TakeTurnOp>(kernel.getThreads());
  b.setInsertionPointAfter(steps);
  ifLess(b, arith::AddIOp::create(b, tile, stride), tiles.getUpperBound())
      .create<PassTurnOp>(kernel.getThreads());
  b.setInsertionPoint(tiles.getBody()->getTerminator());
  SkipOp::create(b, ring, slots);
  return success();
}

} // namespace heddle::tile
