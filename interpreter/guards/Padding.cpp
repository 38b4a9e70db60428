// Guards on the steps that pad, pack or copy an op's operands.

#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/Reductions.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"

using namespace mlir;
using namespace mlir::transform;
using linalg::LinalgOp;

namespace heddle::interpreter {

/// Checks each loop that is rounded up to its multiple, unless that is 0.
static LogicalResult checkRoundingUp(const Step &step, LinalgOp op,
                                     ArrayRef<int64_t> multiples,
                                     ArrayRef<Attribute> padding) {
  if (failed(checkIsOnTensors(step, op)) ||
      failed(checkHasPlainIndices(step, op)))
    return failure();
  for (auto [loop, multiple, extent] : llvm::zip(
           llvm::seq(op.getNumLoops()), multiples, op.getStaticLoopRanges()))
    if (multiple != 0 &&
        (ShapedType::isDynamic(multiple) || ShapedType::isDynamic(extent) ||
         extent % multiple != 0) &&
        failed(checkCanExtend(step, op, loop, padding)))
      return failure();
  return success();
}

static LogicalResult guardPad(PadOp pad, const Step &step) {
  Numbers loops = getNumbers(pad.getPaddingDimensions());
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    FailureOr<Numbers> given = getNumbers(step, "pad_to_multiple_of value",
                                          pad.getMixedPadToMultipleOf(), op);
    if (failed(given) ||
        failed(checkSizes(step, "pad_to_multiple_of value", *given, 1)) ||
        failed(checkPositions(step, "padding dimension", loops, op,
                              op.getNumLoops())))
      return failure();
    Numbers multiples(op.getNumLoops(), 0);
    for (auto [position, loop] : llvm::enumerate(loops))
      multiples[loop] = position < given->size() ? (*given)[position] : 1;
    return checkRoundingUp(step, op, multiples,
                           pad.getPaddingValues().getValue());
  });
}

static LogicalResult guardPadInterface(PadTilingInterfaceOp pad,
                                       const Step &step) {
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "padding size", pad.getMixedPaddingSizes(), op);
    if (failed(sizes) || failed(checkSizes(step, "padding size", *sizes, 0)) ||
        failed(checkCount(step, "padding size", sizes->size(), op,
                          op.getNumLoops(), /*allowsFewer=*/true)))
      return failure();
    for (auto [loop, size] : llvm::enumerate(*sizes))
      if (size != 0 && !pad.getPadToMultipleOf() &&
          failed(checkCoversLoop(step, "padding size", size, op, loop)))
        return failure();
    // Padding to a size that the extent divides is padding all the same.
    if (!pad.getPadToMultipleOf())
      for (auto [size, extent] : llvm::zip(*sizes, op.getStaticLoopRanges()))
        size = size == 0 || size == extent ? 0 : ShapedType::kDynamic;
    return checkRoundingUp(step, op, *sizes, pad.getPaddingValues().getValue());
  });
}

template <typename Op>
static LogicalResult guardHoistPad(Op hoist, const Step &step) {
  return forEachTarget<tensor::PadOp>(step, [&](tensor::PadOp pad) {
    return checkPermutation(step, "transpose", hoist.getTranspose(), pad,
                            pad.getResultType().getRank(), "dimension");
  });
}

static LogicalResult checkCanPack(const Step &step, LinalgOp op,
                                  ArrayRef<int64_t> sizes) {
  if (op.hasIndexSemantics())
    step.suspect(op) << "packing does not keep the meaning of "
                     << "linalg.index; tile this op instead";
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return step.emitError(op) << "this " << op->getName() << " has a scalar "
                              << "operand, which cannot be packed; tile it";
  if (failed(checkRoundingUp(step, op, sizes, /*padding=*/{})))
    return failure();
  return op.getNumReductionLoops() > 1 ? prepareToReorder(step, op) : success();
}

static LogicalResult guardPack(PackOp pack, const Step &step) {
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "packed size", pack.getMixedPackedSizes(), op);
    return failure(failed(sizes) ||
                   failed(checkSizes(step, "packed size", *sizes, 0)) ||
                   failed(checkCount(step, "packed size", sizes->size(), op,
                                     op.getNumLoops())) ||
                   failed(checkCanPack(step, op, *sizes)));
  });
}

static LogicalResult guardPackGreedily(PackGreedilyOp pack, const Step &step) {
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    FailureOr<Numbers> sizes =
        getNumbers(step, "packed size", pack.getMixedMatmulPackedSizes(), op);
    return failure(
        failed(sizes) || failed(checkSizes(step, "packed size", *sizes, 0)) ||
        failed(checkSizes(step, "padded multiple",
                          pack.getMatmulPaddedSizesNextMultipleOf(), 0)) ||
        failed(checkCanPack(step, op,
                            Numbers(op.getNumLoops(), ShapedType::kDynamic))));
  });
}

/// A full tile is filled up with zeros, and the op runs on all of it.
static LogicalResult checkFullTiles(PromoteOp promote, const Step &step,
                                    LinalgOp op) {
  Numbers promoted = getNumbers(promote.getOperandsToPromote());
  ArrayAttr flags = promote.getUseFullTileBuffers();
  size_t count = 0, buffers = 0;
  for (OpOperand &operand : op->getOpOperands()) {
    int64_t position = operand.getOperandNumber();
    if (op.isScalar(&operand))
      continue;
    ++buffers;
    count += (size_t(position) < flags.size()
                  ? cast<BoolAttr>(flags[position]).getValue()
                  : promote.getUseFullTilesByDefault()) &&
             (promoted.empty() || llvm::is_contained(promoted, position));
  }
  if (count == 0 || !op.hasDynamicShape())
    return success();
  if (count != buffers)
    return step.suspect(op)
           << "this tile may be partial, so operands in full tiles would not "
           << "match the others; use full tiles for all of them, or for none";
  for (auto [loop, extent] : llvm::enumerate(op.getStaticLoopRanges()))
    if (ShapedType::isDynamic(extent) &&
        failed(checkCanExtend(step, op, loop, /*padding=*/{})))
      return failure();
  return success();
}

static LogicalResult guardPromote(PromoteOp promote, const Step &step) {
  if (auto bytes = promote.getAlignment();
      bytes && (!llvm::isPowerOf2_64(*bytes) || *bytes > 4096))
    return step.emitError() << "alignment " << int64_t(*bytes)
                            << " is not a power of two up to 4096; use 16";
  return forEachTarget<LinalgOp>(step, [&](LinalgOp op) {
    return failure(
        failed(checkIsOnBuffers(step, op)) ||
        failed(checkPositions(step, "operand",
                              getNumbers(promote.getOperandsToPromote()), op,
                              op->getNumOperands(), "operand")) ||
        failed(checkFullTiles(promote, step, op)));
  });
}

static LogicalResult guardPromoteTensor(PromoteTensorOp promote,
                                        const Step &step) {
  for (Value value : step.state.getPayloadValues(promote.getTensor()))
    if (!isa<RankedTensorType>(value.getType()))
      return step.emitError()
             << "promote_tensor needs a tensor, but found " << value.getType()
             << "; apply it to a tensor operand, before bufferization";
  return success();
}

void addPaddingGuards(Guards &guards) {
  guards.add(guardPad);
  guards.add(guardPadInterface);
  guards.add(guardHoistPad<HoistPadOp>);
  guards.add(guardHoistPad<HoistPadBuildPackingLoopNestOp>);
  guards.add(guardPack);
  guards.add(guardPackGreedily);
  guards.add(guardPromote);
  guards.add(guardPromoteTensor);
}

} // namespace heddle::interpreter
