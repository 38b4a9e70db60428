// TileBuilder: contractions and their K loops.

#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = SmallVector<Value>;

Value TileBuilder::buildKLoop(scf::ForOp loop, const Element &result,
                              Frame frame) {
  AffineExpr extent = program.getSizes().getIndex(loop.getUpperBound());
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (!extent || !step || !isZeroInteger(loop.getLowerBound()) ||
      !llvm::all_equal(loop.getResultTypes()))
    return refuseTiling(loop.getLoc());
  // Siblings have their tiles in the same place.
  auto buildAll = [&](ValueRange tensors) -> FailureOr<Values> {
    Values tiles;
    for (Value tensor : tensors)
      if (!tiles.emplace_back(build({tensor, result.at}, frame)))
        return failure();
    return tiles;
  };
  auto remember = [&](ValueRange tensors, ValueRange tiles) {
    for (auto [tensor, tile] : llvm::zip(tensors, tiles))
      built.push_back({{tensor, result.at}, frame, tile});
  };
  FailureOr<Values> inits = buildAll(loop.getInitArgs());
  if (failed(inits))
    return {};

  FailureOr<scf::ForOp> made =
      buildLoop(loop.getLoc(), {extent, *step, {}}, loop.getInductionVar(),
                *inits, [&](unsigned, ValueRange carried) {
                  remember(loop.getRegionIterArgs(), carried);
                  FailureOr<Values> next = buildAll(loop.getYieldedValues());
                  // All copies come before the first product.
                  Block *body = b.getInsertionBlock();
                  for (MmaOp mma : llvm::to_vector(body->getOps<MmaOp>()))
                    if (mma->use_empty())
                      mma->moveBefore(body, body->end());
                  return next;
                });
  if (failed(made))
    return {};
  copyChoices(loop, *made);
  remember(loop.getResults(), made->getResults());
  return made->getResult(cast<OpResult>(result.tensor).getResultNumber());
}

/// Whether the first input is a slice that starts at `counter` along K.
static bool isSlicedAlongK(const Contraction &contraction, Value counter) {
  linalg::LinalgOp op = contraction.op;
  Value input;
  unsigned dim = 0;
  if (failed(op.mapIterationSpaceDimToOperandDim(contraction.reductionLoop,
                                                 input, dim)))
    return false;
  if (auto promoted = input.getDefiningOp<bufferization::AllocTensorOp>();
      promoted && promoted.getCopy())
    input = promoted.getCopy();
  auto slice = input.getDefiningOp<OffsetSizeAndStrideOpInterface>();
  return slice && slice.getMixedOffsets()[dim] == OpFoldResult(counter);
}

Value TileBuilder::buildProduct(const Contraction &contraction,
                                const Element &result, Frame frame) {
  linalg::LinalgOp op = contraction.op;
  Location loc = op.getLoc();
  llvm::Expected<MmaShape> shape = contraction.getStepShape();
  if (failed(report(loc, shape.takeError())))
    return {};
  Coordinates loops = *getLoopIndices(result);
  for (auto [loop, axis] : llvm::zip(contraction.tileLoops, frame))
    if (loop >= 0 && loops[loop] != space.getPositionInTile(axis))
      return refuseTiling(loc);

  Value zero = arith::ConstantIndexOp::create(b, loc, 0);
  auto choice = getChoice<MmaChoiceAttr>(op);
  auto multiply = [&](unsigned k, AffineExpr index,
                      Value accumulator) -> Value {
    loops[contraction.reductionLoop] = index;
    Value lhs = buildOperand(getOperandElement(op->getOpOperand(0), loops),
                             {frame[kRows], k}, kColumns, choice);
    if (!lhs)
      return {};
    Value rhs = buildOperand(getOperandElement(op->getOpOperand(1), loops),
                             {k, frame[kColumns]}, kRows, choice);
    if (!rhs)
      return {};
    return MmaOp::create(b, loc, lhs, zero, rhs, zero, accumulator, choice,
                         contraction.isUnsigned, /*async=*/false);
  };
  Value init = build({op.getDpsInits()[0], result.at}, frame);
  if (!init)
    return {};

  int64_t length = op.getStaticLoopRanges()[contraction.reductionLoop];
  if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp())) {
    unsigned k = *space.findAxis(loop.getInductionVar());
    // Elsewhere the offsets show that the loop is along K.
    if (space[k].hasOneStep() && space[k].extent != length &&
        !isSlicedAlongK(contraction, loop.getInductionVar()))
      return refuseTiling(loc);
    return multiply(k, space.getPositionInTile(k), init);
  }
  if (ShapedType::isStatic(length)) {
    unsigned k = space.addAxis({b.getAffineConstantExpr(length), length, zero});
    return multiply(k, space.getPosition(k), init);
  }

  // A tile's size is constant, so a dynamic K needs a loop in any case.
  Coordinates extents =
      program.getSizes().getExtents(op, contraction.reductionLoop);
  if (extents.empty())
    return refuseTiling(loc);
  FailureOr<scf::ForOp> steps =
      buildLoop(loc, {extents.front(), shape->k, {}}, {}, init,
                [&](unsigned k, ValueRange carried) -> FailureOr<Values> {
                  if (Value sum = multiply(k, space.getPosition(k), carried[0]))
                    return Values{sum};
                  return failure();
                });
  return succeeded(steps) ? steps->getResult(0) : Value();
}

} // namespace heddle
