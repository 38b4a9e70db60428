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

StepResult refuseStep(Operation *step, Operation *payload, llvm::Error reason) {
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
                        SmallVectorImpl<int64_t> &sizes, size_t position,
                        size_t count) {
  auto param = params.begin();
  for (int64_t size : staticSizes) {
    if (ShapedType::isDynamic(size)) {
      ArrayRef<Attribute> values = state.getParams(*param++);
      auto value = values.size() == 1 || values.size() == count
                       ? dyn_cast<IntegerAttr>(values[position % values.size()])
                       : nullptr;
      if (!value || !value.getValue().isSignedIntN(64))
        return emitSilenceableFailure(step)
               << "a size must be one integer"
               << (count > 1 ? ", or one for each op" : "")
               << ", but its param holds [" << values << "]";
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
                             << "'; use vector, cp_async, tma or direct";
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

StepResult
replaceContractions(Operation *step, transform::TransformResults &results,
                    const transform::TransformState &state,
                    function_ref<Operation *(const Contraction &)> replace) {
  SmallVector<Contraction> contractions;
  StepResult result = getContractions(step, step->getOperand(0), state,
                                      checkIsUntiled, contractions);
  if (result.succeeded())
    results.set(step->getResult(0), llvm::map_to_vector(contractions, replace));
  return result;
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

static StringRef getKind(Operation *op) {
  return Contraction::matches(op) ? "contraction" : "op";
}

llvm::Error checkIsNotEmpty(linalg::LinalgOp op) {
  if (llvm::is_contained(op.getStaticLoopRanges(), 0))
    return refuse("this {0} has a size of 0, so there is nothing to tile",
                  getKind(op));
  return llvm::Error::success();
}

llvm::Error checkCanTile(Operation *any) {
  auto op = dyn_cast<linalg::LinalgOp>(any);
  auto softmax = dyn_cast<linalg::SoftmaxOp>(any);
  if (!op && !(softmax && softmax.hasPureTensorSemantics()))
    return refuse("expected a linalg op, but found {0}",
                  any->getName().getStringRef());
  if (!isAtTopLevel(any))
    return refuse("this {0} is already inside {1}; this step takes an op that "
                  "is not tiled yet",
                  getKind(any), any->getParentOp()->getName().getStringRef());
  if (softmax)
    return llvm::Error::success();
  if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
    return refuse("this {0} mixes tensors and buffers", getKind(op));
  if (llvm::Error reason = checkIsNotEmpty(op))
    return reason;
  unsigned rank = op.getNumParallelLoops();
  if (rank > kMaxGridLoops)
    return refuse("expected a result of rank {0} at most, but found rank {1}",
                  kMaxGridLoops, rank);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  if (op.getNumDpsInits() == 0 ||
      !llvm::all_equal(ArrayRef(maps).take_back(op.getNumDpsInits())) ||
      !maps.back().isProjectedPermutation(/*allowZeroInResults=*/true) ||
      llvm::any_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return maps.back().isFunctionOfDim(loop) !=
                   llvm::is_contained(parallel, loop) &&
               op.getStaticLoopRanges()[loop] != 1;
      }))
    return refuse("each result of this op must have the same dimensions: one "
                  "for each parallel loop");
  return llvm::Error::success();
}

linalg::LinalgOp raiseToTensors(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (!op.hasPureBufferSemantics())
    return op;
  rewriter.setInsertionPoint(op);
  IRMapping tensors;
  SmallVector<Value> operands;
  for (Value buffer : op->getOperands()) {
    if (isa<MemRefType>(buffer.getType()) && !tensors.contains(buffer))
      tensors.map(buffer,
                  bufferization::ToTensorOp::create(
                      rewriter, op.getLoc(),
                      memref::getTensorTypeFromMemRefType(buffer.getType()),
                      buffer, /*restrict=*/true)
                      .getResult());
    operands.push_back(tensors.lookupOrDefault(buffer));
  }
  linalg::LinalgOp raised = clone(
      rewriter, op,
      ValueRange(operands).take_back(op.getNumDpsInits()).getTypes(), operands);
  for (auto [tensor, buffer] :
       llvm::zip(raised->getResults(), op.getDpsInits()))
    bufferization::MaterializeInDestinationOp::create(
        rewriter, op.getLoc(), Type(), tensor, buffer,
        /*restrict=*/false, /*writable=*/true);
  rewriter.eraseOp(op);
  return raised;
}

} // namespace heddle
