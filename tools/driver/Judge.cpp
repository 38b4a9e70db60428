#include "tools/driver/Judge.h"

#include "gpu/Compiler.h"
#include "support/Error.h"
#include "support/Message.h"
#include "tools/driver/BlindSpots.h"
#include "verify/reference/CpuFunction.h"
#include "verify/reference/CpuSparsity.h"
#include "verify/reference/Signature.h"

#include <queue>

using namespace mlir;
using namespace heddle::runtime;
using heddle::reference::CpuFunction;

namespace heddle::driver {

using enum Verdict::Kind;

/// A sum would lose all but its largest term, and some flags let a step assume
/// that values are tame.
static bool suitsExtremes(func::FuncOp function) {
  WalkResult walk = function.walk([](Operation *op) {
    using enum arith::FastMathFlags;
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    auto flags = op->getAttrOfType<arith::FastMathFlagsAttr>("fastmath");
    auto wraps = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
    return WalkResult(failure(
        isa<linalg::SoftmaxOp>(op) ||
        (structured && structured.getNumReductionLoops() > 0) ||
        (flags && bitEnumContainsAny(flags.getValue(), nnan | ninf | nsz)) ||
        (wraps && (wraps.hasNoSignedWrap() || wraps.hasNoUnsignedWrap()))));
  });
  return !walk.wasInterrupted();
}

Judge::Judge(func::FuncOp unscheduled,
             std::unique_ptr<reference::Reference> reference,
             std::vector<Problem> ordinary)
    : unscheduled(unscheduled), reference(std::move(reference)),
      problems(std::move(ordinary)), ordinaryCount(problems.size()) {
  constexpr double kMostElements = 0x1p26;
  if (problems[0].size.elements <= kMostElements && suitsExtremes(unscheduled))
    problems.push_back(makeExtreme(problems[0]));
}

/// What the reference would have measured, for the loops of constant sizes.
static reference::Size estimateSize(func::FuncOp function) {
  reference::Size size = {};
  function.walk([&](linalg::LinalgOp op) {
    double points = 1;
    for (int64_t extent : op.getStaticLoopRanges())
      points *= double(std::max<int64_t>(extent, 1));
    (op.getNumReductionLoops() > 0 ? size.products : size.elements) += points;
  });
  return size;
}

std::unique_ptr<Judge> Judge::create(func::FuncOp unscheduled) {
  ScopedDiagnosticHandler silence(unscheduled.getContext(),
                                  [](Diagnostic &) {});
  if (failed(reference::verifySignature(unscheduled)))
    return nullptr;
  auto reference = reference::Reference::create(unscheduled);
  // Any target's manifest says which sizes must agree.
  FailureOr<Manifest> manifest =
      describeFunction(unscheduled, Target::getAll().front());
  std::vector<Problem> problems = inventProblems(
      reference.get(),
      succeeded(manifest) ? *manifest : describeInputs(unscheduled));
  if (problems.empty())
    return nullptr;
  if (!reference)
    for (Problem &problem : problems)
      problem.size = estimateSize(unscheduled);
  return std::make_unique<Judge>(unscheduled, std::move(reference),
                                 std::move(problems));
}

const reference::Expectation &Judge::getExpectation(size_t position) {
  if (!expectations.contains(position))
    expectations[position] = reference->expect(problems[position].inputs);
  return expectations[position];
}

bool Judge::isSlow() const {
  return llvm::any_of(problems,
                      [](const Problem &each) { return each.size.isLarge; });
}

/// In seconds, and a few GB. Only a linalg op skips the terms that are zero.
bool Judge::isAffordable(const Problem &problem, func::FuncOp scheduled) const {
  constexpr double kMostElements = 0x1p29, kMostProducts = 0x1p34,
                   kMostOfOtherBodies = 0x1p30;
  bool hasReduction = false, hasProduct = false;
  scheduled.walk([&](linalg::LinalgOp op) {
    hasReduction |= op.getNumReductionLoops() > 0;
    hasProduct |=
        op.getNumReductionLoops() > 0 && reference::isSumOfProducts(op);
  });
  bool isSparse = hasProduct && !problem.sparse.empty();
  double most =
      hasReduction && !hasProduct ? kMostOfOtherBodies : kMostProducts;
  if (problem.size.isLarge && problem.sparse.empty() &&
      llvm::any_of(problems, [&](const Problem &other) {
        return other.sizes == problem.sizes && !other.sparse.empty();
      }))
    return false;
  return problem.size.elements <= kMostElements &&
         (isSparse || problem.size.products <= most);
}

const std::vector<Array> *Judge::getBaseline(size_t position) {
  auto [entry, isNew] = baselines.try_emplace(position);
  if (isNew) {
    ScopedDiagnosticHandler silence(unscheduled.getContext(),
                                    [](Diagnostic &) {});
    const Problem &problem = problems[position];
    try {
      if (auto program = CpuFunction::compile(unscheduled, problem.sparse))
        entry->second = program->run(problem.inputs);
    } catch (const Error &) {
      return nullptr;
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

/// The indices at which two arrays differ most, from the worst.
static std::vector<int64_t> findSuspects(const Array &lhs, const Array &rhs) {
  constexpr size_t kMostSuspects = 128;
  using Entry = std::pair<double, int64_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> worst;
  int64_t size = lhs.bytes == rhs.bytes ? 0 : lhs.size();
  for (int64_t index = 0; index < size; ++index) {
    double x = lhs.get(index), y = rhs.get(index);
    if (x == y || (std::isnan(x) && std::isnan(y)))
      continue;
    double distance = std::isunordered(x, y) ? HUGE_VAL : std::fabs(x - y);
    if (worst.size() < kMostSuspects || distance > worst.top().first)
      worst.emplace(distance, index);
    if (worst.size() > kMostSuspects)
      worst.pop();
  }
  std::vector<int64_t> indices(worst.size());
  for (int64_t &index : llvm::reverse(indices)) {
    index = worst.top().second;
    worst.pop();
  }
  return indices;
}

Verdict Judge::compareExactly(size_t position, std::span<const Array> found) {
  const std::vector<Array> *baseline = getBaseline(position);
  if (!baseline)
    return {Unknown};
  for (auto [output, pair] : llvm::enumerate(llvm::zip(found, *baseline))) {
    auto [array, wanted] = pair;
    for (int64_t index : findSuspects(array, wanted))
      return {Wrong,
              concat("output ", output, " at ",
                     formatList(getCoordinates(array.shape, index)), " was ",
                     wanted.get(index), ", and is now ", array.get(index))};
  }
  return {Right, "no element differs from the unscheduled function's"};
}

bool Judge::isDefined(size_t position) try {
  const std::vector<Array> *baseline = getBaseline(position);
  return baseline &&
         (!reference || getExpectation(position).compare(*baseline).passed());
} catch (const Error &) {
  return false;
}

Verdict Judge::compare(size_t position, std::span<const Array> found) {
  if (!reference)
    return compareExactly(position, found);
  const reference::Expectation &wanted = getExpectation(position);
  // Bufferization may reuse an argument, which then counts as an output too.
  found = found.first(std::min(found.size(), wanted.outputs.size()));
  reference::Comparison comparison = wanted.compare(found);
  if (!comparison.passed())
    return {Wrong, comparison.str()};
  const Problem &problem = problems[position];
  BlindSpots blindSpots(wanted);
  bool isBlind = blindSpots.areMost();
  if (!problem.size.isLarge && !isBlind)
    return {Right, comparison.str()};

  const std::vector<Array> *baseline = getBaseline(position);
  if (!baseline)
    return {Unknown, comparison.str()};
  std::vector<std::vector<int64_t>> suspects;
  for (auto [lhs, rhs] : llvm::zip(found, *baseline))
    suspects.push_back(findSuspects(lhs, rhs));
  if (llvm::all_of(suspects, std::mem_fn(&std::vector<int64_t>::empty)))
    return {blindSpots.areMostNaN() ? Unknown : Right,
            comparison.str() + "; no element differs from the unscheduled "
                               "function's"};
  reference::Comparison worst =
      reference->expectAmong(problem.inputs, suspects).compare(found);
  if (!worst.passed())
    return {Wrong, worst.str()};
  return {isBlind ? Unknown : Right,
          comparison.str() + ", and so are those that differ most from the "
                             "unscheduled function's"};
}

Verdict Judge::examine(func::FuncOp scheduled) {
  // Once allowed, scales stay so: a later step may drop the mark.
  if (Losses now = {.onlineStep = findOnlineStep(scheduled),
                    .factorsScales =
                        losses.factorsScales || factorsScales(scheduled)};
      reference && now != losses) {
    reference = reference::Reference::create(
        unscheduled,
        {.onlineStep = now.onlineStep, .factorsScales = now.factorsScales});
    losses = now;
    expectations.clear();
  }
  std::unique_ptr<CpuFunction> program;
  Verdict verdict = {Unknown, "too large to run on the CPU"};
  for (auto [position, problem] : llvm::enumerate(problems)) {
    if (!isAffordable(problem, scheduled) ||
        (position >= ordinaryCount && !isDefined(position)))
      continue;
    if (!program || problem.size.isLarge)
      program = CpuFunction::compile(scheduled, problem.size.isLarge
                                                    ? problem.sparse
                                                    : std::vector<int>());
    if (!program)
      return {CannotRun};
    Verdict found;
    try {
      found = compare(position, program->run(problem.inputs));
    } catch (const Error &error) {
      // An assertion may fail on these inputs, with or without the schedule.
      found = {getBaseline(position) ? Wrong : Unknown,
               std::string("the payload now fails: ") + error.what()};
    }
    if (found.kind == Wrong)
      return found;
    if (verdict.kind == Unknown)
      verdict = found;
  }
  return verdict;
}

} // namespace heddle::driver
