#include "gpu/analysis/Contraction.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

/// The step along a dynamic K that the schedule has left whole.
static constexpr int64_t kImplicitStep = 16;

/// Whether the body is `acc + widen(a) * widen(b)`, with both widened alike.
static bool isMultiplyAdd(Block &body, bool &isUnsigned) {
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), body.getArgument(2)))
    return false;
  Operation *mul =
      add->getOperand(add->getOperand(0) == body.getArgument(2) ? 1 : 0)
          .getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(mul))
    return false;

  bool isSigned = false;
  SmallVector<Value> factors;
  for (Value factor : mul->getOperands()) {
    Operation *cast = factor.getDefiningOp();
    if (isa_and_present<arith::ExtUIOp, arith::UIToFPOp>(cast))
      isUnsigned = true;
    else if (isa_and_present<arith::ExtSIOp, arith::SIToFPOp>(cast))
      isSigned = true;
    else if (!isa_and_present<arith::ExtFOp>(cast))
      cast = nullptr;
    factors.push_back(cast ? cast->getOperand(0) : factor);
  }
  return !(isSigned && isUnsigned) &&
         llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

llvm::Expected<Contraction> Contraction::analyze(Operation *op) {
  auto reject = [&](StringRef reason) {
    return refuse("expected a contraction, but this {0} {1}",
                  op->getName().getStringRef(), reason);
  };
  Contraction result;
  result.op = dyn_cast<linalg::LinalgOp>(op);
  if (!result.op)
    return reject("is not a linalg op");
  if (result.op.getNumDpsInputs() != 2 || result.op.getNumDpsInits() != 1)
    return reject("does not have two inputs and one result");
  if (!isMultiplyAdd(*result.op.getBlock(), result.isUnsigned))
    return reject("does not add up products of its inputs");
  if (!llvm::all_of(result.op.getBlock()->getArgumentTypes(),
                    [](Type type) { return type.isIntOrIndexOrFloat(); }))
    return reject("has elements that are not numbers");
  if (!result.op.hasOnlyProjectedPermutations())
    return reject("computes its indices");

  SmallVector<AffineMap> maps = result.op.getIndexingMapsArray();
  SmallVector<unsigned> reductions;
  result.op.getReductionDims(reductions);
  if (reductions.size() != 1 || !maps[0].isFunctionOfDim(reductions[0]) ||
      !maps[1].isFunctionOfDim(reductions[0]) ||
      maps[2].isFunctionOfDim(reductions[0]) ||
      maps[2].getNumResults() != maps[2].getNumDims() - 1)
    return reject("does not sum over exactly one dimension of both inputs");
  result.reductionLoop = reductions[0];

  for (AffineExpr expr : maps[2].getResults()) {
    unsigned loop = cast<AffineDimExpr>(expr).getPosition();
    if (maps[0].isFunctionOfDim(loop) != maps[1].isFunctionOfDim(loop))
      result.tileLoops[maps[1].isFunctionOfDim(loop)] = loop;
  }
  return result;
}

bool Contraction::matches(Operation *op) {
  return isa_and_present<linalg::LinalgOp>(op) &&
         !llvm::errorToBool(analyze(op).takeError());
}

tile::Coord getBlockShape(tile::BlockChoiceAttr block,
                          tile::MmaChoiceAttr mma) {
  return {block.getRowLoop() < 0 && usesFma(mma) ? 1 : block.getRows(),
          block.getColumnLoop() < 0 && usesFma(mma) ? 1 : block.getColumns()};
}

llvm::Expected<tile::MmaShape> Contraction::getStepShape() const {
  return getStepShape(tile::getChoice<tile::MmaChoiceAttr>(op));
}

llvm::Expected<tile::MmaShape>
Contraction::getStepShape(tile::MmaChoiceAttr mma) const {
  auto grid = op->getParentOfType<scf::ForallOp>();
  auto block = grid ? tile::getChoice<tile::BlockChoiceAttr>(grid) : nullptr;
  if (!block)
    return refuse("this contraction is not in a block's tile yet; apply "
                  "transform.heddle.tile_to_blocks first");

  // Multiply-adds on global memory can take K in any steps.
  bool readsInPlace =
      usesFma(mma) && llvm::none_of(op.getDpsInputs(), [](Value input) {
        return input.getDefiningOp<bufferization::AllocTensorOp>() != nullptr;
      });
  std::optional<int64_t> k = op.getStaticLoopRanges()[reductionLoop];
  if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()))
    k = getConstantIntValue(loop.getStep());
  else if (ShapedType::isDynamic(*k) && readsInPlace)
    k = kImplicitStep;
  if (!k || ShapedType::isDynamic(*k))
    return refuse("the size of a step along K is not constant; apply "
                  "transform.heddle.tile_k first");

  auto typeOf = [&](unsigned operand) {
    return getElementTypeOrSelf(op->getOperand(operand));
  };
  auto [rows, columns] = getBlockShape(block, mma);
  return tile::MmaShape{rows, columns, *k, typeOf(0), typeOf(1), typeOf(2)};
}

} // namespace heddle
