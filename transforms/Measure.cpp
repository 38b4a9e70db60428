// transform.heddle.measure

#include "transforms/Step.h"

using namespace mlir;

namespace heddle {

LogicalResult MeasureOp::verify() {
  if (llvm::is_contained({"rows", "columns", "terms"}, getSize()))
    return success();
  return emitOpError() << "knows no size '" << getSize()
                       << "'; use rows, columns or terms";
}

static llvm::Expected<int64_t> measure(Operation *any, StringRef size) {
  auto op = dyn_cast<linalg::LinalgOp>(any);
  SmallVector<unsigned> loops;
  if (op && size == "terms") {
    op.getReductionDims(loops);
  } else {
    llvm::Expected<Contraction> contraction = Contraction::analyze(any);
    if (!contraction)
      return contraction.takeError();
    if (int loop = contraction->tileLoops[size == "columns"]; loop >= 0)
      loops.push_back(loop);
  }
  uint64_t count = 1;
  for (unsigned loop : loops) {
    int64_t range = op.getStaticLoopRanges()[loop];
    if (ShapedType::isDynamic(range))
      return refuse("this op's number of {0} is dynamic", size);
    count = llvm::SaturatingMultiply<uint64_t>(count, range);
  }
  return int64_t(std::min<uint64_t>(count, uint64_t{1} << 62));
}

StepResult MeasureOp::apply(transform::TransformRewriter &rewriter,
                            transform::TransformResults &results,
                            transform::TransformState &state) {
  SmallVector<Attribute> counts;
  for (Operation *op : state.getPayloadOps(getTarget())) {
    llvm::Expected<int64_t> count = measure(op, getSize());
    if (!count)
      return refuseStep(*this, op, count.takeError());
    counts.push_back(rewriter.getI64IntegerAttr(
        int64_t(llvm::alignTo(*count, getMultiple().value_or(1)))));
  }
  results.setParams(cast<OpResult>(getCount()), counts);
  return StepResult::success();
}

} // namespace heddle
