#include "interpreter/guards/Arguments.h"

#include "interpreter/Limits.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;

namespace heddle::interpreter {

StringRef getShortName(Operation *step) {
  return step->getName().getStringRef().rsplit('.').second;
}

std::string formatCount(size_t count, StringRef noun) {
  return (Twine(count) + " " + noun + (count == 1 ? "" : "s")).str();
}

size_t countHeld(const Step &step, Value handle) {
  if (isa<transform::TransformParamTypeInterface>(handle.getType()))
    return step.state.getParams(handle).size();
  if (isa<transform::TransformValueHandleTypeInterface>(handle.getType()))
    return llvm::range_size(step.state.getPayloadValues(handle));
  return llvm::range_size(step.state.getPayloadOps(handle));
}

bool canRecover(const Step &step) {
  return step.isInMatcher || llvm::any_of(step.callers, [](Operation *caller) {
           return TypeSwitch<Operation *, bool>(caller)
               .Case<transform::IncludeOp, transform::SequenceOp>([](auto op) {
                 return op.getFailurePropagationMode() ==
                        transform::FailurePropagationMode::Suppress;
               })
               .Default(llvm::IsaPred<transform::AlternativesOp>);
         });
}

FailureOr<Numbers> getNumbers(const Step &step, StringRef what, Value handle) {
  Numbers numbers;
  if (isa<transform::TransformParamTypeInterface>(handle.getType())) {
    for (Attribute param : step.state.getParams(handle)) {
      auto integer = dyn_cast<IntegerAttr>(param);
      if (!integer || integer.getValue().getBitWidth() > 64 ||
          !integer.getType().isSignlessIntOrIndex() ||
          ShapedType::isDynamic(integer.getInt()))
        return step.emitError() << "a " << what << " must be an i64, but its "
                                << "param holds " << param;
      numbers.push_back(integer.getInt());
    }
    return numbers;
  }
  if (!isa<transform::TransformHandleTypeInterface>(handle.getType()))
    return step.emitError() << "a " << what << " must be a number, a param or "
                            << "a handle to an op, not " << handle.getType();
  for (Operation *op : step.state.getPayloadOps(handle)) {
    if (op->getNumResults() != 1 || !op->getResult(0).getType().isIndex())
      return step.emitError(op)
             << "the " << what << " handle must name an op with one index "
             << "result, not " << op->getName() << "; give a number or a param";
    numbers.push_back(
        getConstantIntValue(op->getResult(0)).value_or(ShapedType::kDynamic));
  }
  return numbers;
}

FailureOr<Numbers> getNumbers(const Step &step, StringRef what,
                              ArrayRef<OpFoldResult> list, Operation *target) {
  Numbers numbers;
  for (OpFoldResult entry : list) {
    if (auto constant = dyn_cast<Attribute>(entry)) {
      numbers.push_back(cast<IntegerAttr>(constant).getInt());
      continue;
    }
    FailureOr<Numbers> held = getNumbers(step, what, cast<Value>(entry));
    if (failed(held))
      return failure();
    if (held->size() == 1) {
      numbers.push_back(held->front());
      continue;
    }
    auto targets =
        llvm::to_vector(step.state.getPayloadOps(step.op->getOperand(0)));
    if (held->size() != targets.size())
      return step.emitError()
             << "a handle holds " << formatCount(held->size(), what) << " for "
             << formatCount(targets.size(), "op") << "; give one for each";
    numbers.push_back((*held)[llvm::find(targets, target) - targets.begin()]);
  }
  return numbers;
}

Numbers getNumbers(ArrayAttr list) {
  return extractFromIntegerArrayAttr<int64_t>(list);
}

LogicalResult checkSizes(const Step &step, StringRef what,
                         ArrayRef<int64_t> sizes, int64_t least) {
  for (int64_t size : llvm::make_filter_range(sizes, ShapedType::isStatic)) {
    if (size > kMaxSize)
      return step.emitError() << what << " " << size
                              << " is too large; use at most " << kMaxSize;
    if (size < least)
      return step.emitError()
             << what << " " << size
             << (least == 0 ? " is negative; use a positive number, or 0 to "
                              "leave a dimension whole"
                            : " must be positive; use 1 or more");
  }
  return success();
}

LogicalResult checkNoneIsScalable(const Step &step,
                                  ArrayRef<bool> areScalable) {
  if (!llvm::is_contained(areScalable, true))
    return success();
  return step.emitError() << "no GPU has scalable vectors; write each size "
                          << "without brackets of its own";
}

LogicalResult checkCount(const Step &step, StringRef what, size_t count,
                         Operation *target, size_t loops, bool allowsFewer) {
  if (count == loops || (allowsFewer && count < loops))
    return success();
  return step.emitError(target)
         << formatCount(count, what) << " given for a " << target->getName()
         << " with " << formatCount(loops, "loop") << "; give "
         << (allowsFewer ? "at most " : "") << "one for each";
}

LogicalResult checkPositions(const Step &step, StringRef what,
                             ArrayRef<int64_t> positions, Operation *target,
                             size_t count, StringRef thing) {
  for (int64_t position : positions) {
    if (position < 0 || size_t(position) >= count)
      return step.emitError(target)
             << what << " " << position << " does not exist on a "
             << target->getName() << " with " << formatCount(count, thing)
             << "; count from 0";
    if (llvm::count(positions, position) > 1)
      return step.emitError()
             << what << " " << position << " is repeated; name each once";
  }
  return success();
}

LogicalResult checkPermutation(const Step &step, StringRef what,
                               ArrayRef<int64_t> order, Operation *target,
                               size_t count, StringRef thing) {
  if (!order.empty() && order.size() != count)
    return step.emitError(target)
           << what << " has " << order.size()
           << (order.size() == 1 ? " entry for " : " entries for ")
           << formatCount(count, thing) << "; name each " << thing << " once";
  return checkPositions(step, (what + " entry").str(), order, target, count,
                        thing);
}

std::optional<int64_t> getLoopBound(linalg::LinalgOp op, unsigned loop,
                                    presburger::BoundType side) {
  if (int64_t extent = op.getStaticLoopRanges()[loop];
      ShapedType::isStatic(extent))
    return extent;
  SmallVector<std::pair<Value, unsigned>> dimensions;
  op.mapIterationSpaceDimToAllOperandDims(loop, dimensions);
  for (auto [operand, dimension] : dimensions) {
    // By default the search stops at the first bound, which may be loose.
    auto neverStop = [](auto &&...) { return false; };
    FailureOr<int64_t> bound = ValueBoundsConstraintSet::computeConstantBound(
        side, {operand, dimension}, neverStop, /*closedUB=*/true);
    if (succeeded(bound))
      return bound;
  }
  return std::nullopt;
}

LogicalResult checkCoversLoop(const Step &step, StringRef what, int64_t size,
                              linalg::LinalgOp op, unsigned loop) {
  std::optional<int64_t> most =
      getLoopBound(op, loop, presburger::BoundType::UB);
  if (most && *most <= size)
    return success();
  auto explain = [&](auto &&message) -> LogicalResult {
    if (!most || ShapedType::isDynamic(size))
      return message << "dimension " << loop << " may be longer than its "
                     << what << ", and the rest would be lost; tile it by a "
                     << "constant size first";
    return message << what << " " << size << " is smaller than dimension "
                   << loop << ", whose extent is up to " << *most
                   << "; use at least " << *most << ", or a smaller tile";
  };
  // A bound may be loose. A comparison can tell, if it knows the real sizes.
  auto function = op->getParentOfType<FunctionOpInterface>();
  bool isFixed =
      function && llvm::all_of(function.getArgumentTypes(), [](Type type) {
        auto shaped = dyn_cast<ShapedType>(type);
        return shaped ? shaped.hasStaticShape() : isa<FloatType>(type);
      });
  return isFixed && ShapedType::isDynamic(op.getStaticLoopRanges()[loop])
             ? explain(step.suspect(op))
             : explain(step.emitError(op));
}

LogicalResult checkIsOnTensors(const Step &step, linalg::LinalgOp op) {
  if (op.hasPureTensorSemantics())
    return success();
  return step.emitError(op)
         << getShortName(step.op) << " needs a " << op->getName()
         << " on tensors, but this one is on buffers; apply it before "
            "bufferization";
}

LogicalResult checkIsOnBuffers(const Step &step, linalg::LinalgOp op) {
  if (op.hasPureBufferSemantics())
    return success();
  return step.emitError(op)
         << getShortName(step.op) << " needs buffer operands, but this "
         << op->getName() << " is on tensors; bufferize first";
}

LogicalResult checkHasPlainIndices(const Step &step, linalg::LinalgOp op) {
  for (AffineMap map : op.getIndexingMapsArray())
    if (!map.isProjectedPermutation())
      return step.suspect(op)
             << getShortName(step.op) << " needs each index to be a loop of "
             << "its own, but an indexing map is " << AffineMapAttr::get(map)
             << "; leave this op out";
  return success();
}

} // namespace heddle::interpreter
