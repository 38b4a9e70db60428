#include "transforms/Step.h"

#include "gpu/analysis/Sizes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle {

/// Far beyond any hardware, and small enough that products cannot overflow.
static constexpr int64_t kMaxSize = 1 << 16;

/// A mapping attribute exists for this many loops.
static constexpr unsigned kMaxGridLoops = 10;

/// A silenceable failure at the step, with a note at the payload op.
static StepResult refuseStep(Operation *step, Operation *payload,
                             llvm::Error reason) {
  StepResult failure = emitSilenceableFailure(step)
                       << llvm::toString(std::move(reason));
  if (payload)
    failure.attachNote(payload->getLoc()) << "when applied to this op";
  return failure;
}

static llvm::Error checkSize(int64_t size) {
  if (size >= 1 && size <= kMaxSize)
    return llvm::Error::success();
  return refuse("expected a size from 1 to {0}, but found {1}", kMaxSize, size);
}

LogicalResult verifySizes(Operation *step, ArrayRef<int64_t> staticSizes,
                          ValueRange params, size_t count) {
  if (staticSizes.size() != count)
    return step->emitOpError()
           << "takes " << (count == 1 ? "one size" : "sizes [rows, columns]")
           << ", but has " << staticSizes.size();
  if (size_t(llvm::count_if(staticSizes, ShapedType::isDynamic)) !=
      params.size())
    return step->emitOpError("needs one param for each size that is not given");
  for (int64_t size :
       llvm::make_filter_range(staticSizes, ShapedType::isStatic))
    if (failed(report(step->getLoc(), checkSize(size))))
      return failure();
  return success();
}

StepResult resolveSizes(Operation *step, ArrayRef<int64_t> staticSizes,
                        ValueRange params,
                        const transform::TransformState &state,
                        SmallVectorImpl<int64_t> &sizes) {
  auto param = params.begin();
  for (int64_t size : staticSizes) {
    if (ShapedType::isDynamic(size)) {
      ArrayRef<Attribute> values = state.getParams(*param++);
      auto value =
          values.size() == 1 ? dyn_cast<IntegerAttr>(values[0]) : nullptr;
      if (!value || !value.getValue().isSignedIntN(64))
        return emitSilenceableFailure(step)
               << "a size must be one integer, but its param holds [" << values
               << "]";
      size = value.getValue().getSExtValue();
    }
    if (llvm::Error reason = checkSize(size))
      return refuseStep(step, nullptr, std::move(reason));
    sizes.push_back(size);
  }
  return StepResult::success();
}

LogicalResult verifyEngine(Operation *step, StringRef name) {
  if (tile::lookupEngine(step->getContext(), name))
    return success();
  return step->emitOpError() << "knows no copy engine '" << name
                             << "'; use vector, cp_async or tma";
}

StepResult getContractions(Operation *step, Value handle,
                           const transform::TransformState &state,
                           function_ref<llvm::Error(const Contraction &)> check,
                           SmallVectorImpl<Contraction> &contractions) {
  for (Operation *op : state.getPayloadOps(handle)) {
    llvm::Expected<Contraction> contraction = Contraction::analyze(op);
    if (llvm::Error reason =
            contraction ? check(*contraction) : contraction.takeError())
      return refuseStep(step, op, std::move(reason));
    contractions.push_back(*contraction);
  }
  return StepResult::success();
}

/// Where the script made a choice.
static LocationAttr getStep(Attribute choice) {
  LocationAttr step;
  choice.walkImmediateSubElements(
      [&](Attribute part) {
        step = step ? step : dyn_cast<LocationAttr>(part);
      },
      [](Type) {});
  return step;
}

/// A step that a loop repeats undoes nothing, and nor does one that only adds a
/// hint for the cache.
static bool undoes(Attribute choice, Attribute earlier) {
  if (!earlier || getStep(earlier) == getStep(choice))
    return false;
  auto copy = dyn_cast<tile::CopyChoiceAttr>(choice);
  auto earlierCopy = dyn_cast<tile::CopyChoiceAttr>(earlier);
  return !copy || !earlierCopy || copy.getEngine() != earlierCopy.getEngine() ||
         earlierCopy.getEviction() || !copy.getEviction();
}

StepResult recordChoice(Operation *step, transform::TransformRewriter &rewriter,
                        const transform::TransformState &state, StringRef name,
                        Attribute choice, OpCheck checkOp,
                        TargetCheck checkTarget) {
  SmallVector<Operation *> ops;
  for (Value handle : step->getOperands())
    if (isa<transform::TransformHandleTypeInterface>(handle.getType()))
      llvm::append_range(ops, state.getPayloadOps(handle));
  for (Operation *op : ops) {
    if (llvm::Error reason = checkOp(op))
      return refuseStep(step, op, std::move(reason));
    if (const Target *target = Target::of(op); target && checkTarget)
      if (llvm::Error reason = checkTarget(op, *target))
        return refuseStep(step, op, std::move(reason));
  }
  auto *replaced = llvm::find_if(
      ops, [&](Operation *op) { return undoes(choice, op->getAttr(name)); });
  if (replaced != ops.end()) {
    InFlightDiagnostic warning = mlir::emitWarning(step->getLoc());
    warning << "this choice replaces an earlier one, which now has no effect; "
               "drop one of the two";
    warning.attachNote(getStep((*replaced)->getAttr(name))) << "made here";
  }
  for (Operation *op : ops)
    rewriter.modifyOpInPlace(op, [&] { op->setAttr(name, choice); });
  return StepResult::success();
}

llvm::Error checkIsNotEmpty(const Contraction &contraction) {
  if (llvm::is_contained(contraction.op.getStaticLoopRanges(), 0))
    return refuse(
        "this contraction has a size of 0, so there is nothing to tile");
  return llvm::Error::success();
}

llvm::Error checkIsUntiled(const Contraction &contraction) {
  if (!contraction.op.hasPureTensorSemantics() &&
      !contraction.op.hasPureBufferSemantics())
    return refuse("this contraction mixes tensors and buffers");
  if (!isAtTopLevel(contraction.op))
    return refuse("this contraction is already inside {0}; tile_to_blocks must "
                  "come first",
                  contraction.op->getParentOp()->getName().getStringRef());
  if (llvm::Error reason = checkIsNotEmpty(contraction))
    return reason;
  unsigned rank = contraction.op.getNumParallelLoops();
  if (rank == 0 || rank > kMaxGridLoops)
    return refuse("expected a result of rank 1 to {0}, but found rank {1}",
                  kMaxGridLoops, rank);
  return llvm::Error::success();
}

linalg::LinalgOp raiseToTensors(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (!op.hasPureBufferSemantics())
    return op;
  rewriter.setInsertionPoint(op);
  IRMapping tensors;
  SmallVector<Value> operands;
  for (Value buffer : op->getOperands()) {
    if (!tensors.contains(buffer))
      tensors.map(buffer,
                  bufferization::ToTensorOp::create(
                      rewriter, op.getLoc(),
                      memref::getTensorTypeFromMemRefType(buffer.getType()),
                      buffer, /*restrict=*/true)
                      .getResult());
    operands.push_back(tensors.lookup(buffer));
  }
  linalg::LinalgOp raised =
      clone(rewriter, op, operands.back().getType(), operands);
  bufferization::MaterializeInDestinationOp::create(
      rewriter, op.getLoc(), Type(), raised->getResult(0), op.getDpsInits()[0],
      /*restrict=*/false, /*writable=*/true);
  rewriter.eraseOp(op);
  return raised;
}

} // namespace heddle
