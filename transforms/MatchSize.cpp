// transform.heddle.match_size

#include "transforms/Step.h"
#include "transforms/Workload.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace heddle {

static std::optional<Workload::Size> lookUp(const Workload &work,
                                            StringRef name) {
  return llvm::StringSwitch<std::optional<Workload::Size>>(name)
      .Case("rows", work.rows)
      .Case("columns", work.columns)
      .Case("depth", work.depth)
      .Case("epilogue", Workload::Size{work.epilogue})
      .Case("lhs_alignment", Workload::Size{work.alignments[0]})
      .Case("rhs_alignment", Workload::Size{work.alignments[1]})
      .Default(std::nullopt);
}

LogicalResult MatchSizeOp::verify() {
  if (!lookUp({}, getSize()))
    return emitOpError()
           << "knows no size '" << getSize()
           << "'; use rows, columns, depth, epilogue, lhs_alignment or "
              "rhs_alignment";
  if (getLimit() ? getTest() == "at_most" || getTest() == "at_least"
                 : getTest() == "static" || getTest() == "dynamic")
    return success();
  return emitOpError("takes one of the tests 'at_most N', 'at_least N', "
                     "'static' and 'dynamic'");
}

StepResult MatchSizeOp::apply(transform::TransformRewriter &,
                              transform::TransformResults &,
                              transform::TransformState &state) {
  auto check = [&](const Contraction &contraction) -> llvm::Error {
    auto [value, isDynamic] = *lookUp(Workload::of(contraction), getSize());
    auto limit = int64_t(getLimit().value_or(0));
    if (llvm::StringSwitch<bool>(getTest())
            .Case("at_most", value <= limit)
            .Case("at_least", value >= limit)
            .Case("static", !isDynamic)
            .Default(isDynamic))
      return llvm::Error::success();
    return refuse("this contraction has {0} = {1}", getSize(),
                  isDynamic ? "?" : std::to_string(value));
  };
  SmallVector<Contraction> contractions;
  return getContractions(*this, getTarget(), state, check, contractions);
}

} // namespace heddle
