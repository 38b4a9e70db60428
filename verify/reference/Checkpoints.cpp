#include "verify/reference/Checkpoints.h"

#include "runtime/bundle/Check.h"
#include "support/Message.h"
#include "verify/reference/Dataflow.h"
#include "verify/reference/Samples.h"
#include "verify/reference/Signature.h"

#include <bit>
#include <random>
#include <set>

using namespace mlir;
using heddle::runtime::Array;

namespace heddle::reference {
namespace {

/// How a tensor may lie in a buffer: row-major, but for one dimension that is
/// moved innermost, and whose runs may be padded.
struct Layout {
  static std::vector<Layout> listAll(PointRef shape, int64_t bufferSize) {
    constexpr int64_t kMostPadding = 128;
    int64_t count = runtime::countElements(shape.vec());
    std::vector<Layout> layouts;
    if (count == bufferSize)
      layouts.push_back({Point(shape), std::nullopt, 0});
    for (unsigned minor = shape.size(); count > 0 && minor-- > 0;) {
      int64_t runs = count / shape[minor], pitch = bufferSize / runs;
      bool isDense = pitch == shape[minor] &&
                     (minor + 1 == shape.size() || shape[minor] == 1);
      if (bufferSize % runs == 0 && pitch >= shape[minor] &&
          pitch < shape[minor] + kMostPadding && !isDense)
        layouts.push_back({Point(shape), minor, pitch});
    }
    return layouts;
  }

  int64_t getOffset(PointRef point) const {
    int64_t offset = 0;
    for (unsigned d = 0; d < shape.size(); ++d)
      if (d != minor)
        offset = offset * shape[d] + point[d];
    return minor ? offset * pitch + point[*minor] : offset;
  }

  /// Nothing in the padding.
  std::optional<Point> locate(int64_t offset) const {
    if (!minor)
      return getPoint(shape, offset);
    Point others = shape;
    others[*minor] = 1;
    Point point = getPoint(others, offset / pitch);
    point[*minor] = offset % pitch;
    return isInside(shape, point) ? std::optional(point) : std::nullopt;
  }

  Point shape;
  std::optional<unsigned> minor;
  int64_t pitch;
};

/// A guess at what a buffer holds, and how it has fared.
struct Guess {
  void test(const LazyTensor &bounds, const Array &buffer,
            ArrayRef<int64_t> offsets) {
    constexpr int kEnoughToTell = 32;
    for (int64_t offset : offsets) {
      std::optional<Point> point = layout.locate(offset);
      if (!point)
        continue;
      Interval bound = bounds.at(*point);
      if (runtime::isFloat(buffer.type))
        bound = roundTo(buffer.type, bound);
      double found = buffer.get(offset);
      if (!bound.isExact() && !bound.isFinite()) {
        isBounded = false;
      } else if (bound.contains(found) ||
                 (std::isnan(bound.low) && std::isnan(found))) {
        ++right;
        values.insert(std::bit_cast<int64_t>(found));
      } else if (wrong++ == 0 || offset < faultOffset) {
        faultOffset = offset;
        fault = runtime::concat(
            "at ", runtime::formatList(*point), ": wanted ",
            runtime::formatNumber(bound.low),
            bound.isExact() ? "" : " to " + runtime::formatNumber(bound.high),
            ", found ", runtime::formatNumber(found));
      }
      if (wrong > right + kEnoughToTell)
        return;
    }
  }

  bool holds() const { return wrong == 0 && right > 0; }

  /// Zeros agree with zeros in any layout, so agreement needs some variety.
  bool isNearlyRight() const { return right > 3 * wrong && values.size() > 8; }

  Operation *op;
  Value value;
  Layout layout;
  int64_t right = 0, wrong = 0, faultOffset = 0;
  bool isBounded = true;
  /// The bits of those that were right.
  std::set<int64_t> values = {};
  std::string fault = {};
};

/// Fills the buffer with a random choice of the elements that were written.
/// Floats are rounded away from zero, to a multiple of about their mean: signs
/// and sizes stay what later kernels expect, and their sums become exact.
void fillWithStandIns(Array &buffer, ArrayRef<int64_t> written) {
  constexpr int64_t kChoices = 4096;
  std::vector<double> values;
  double total = 0;
  for (int64_t position : chooseSamples({std::ssize(written)}, kChoices)) {
    double value = values.emplace_back(buffer.get(written[position]));
    total += std::isfinite(value) ? std::fabs(value) : 0;
  }
  double step = runtime::isFloat(buffer.type) && total > 0
                    ? std::ldexp(1, std::ilogb(total / values.size()))
                    : 1;
  Array choices(buffer.type, {std::ssize(values)});
  for (auto [index, value] : llvm::enumerate(values))
    choices.set(
        index, std::copysign(std::ceil(std::fabs(value) / step) * step, value));

  size_t width = runtime::getByteWidth(buffer.type);
  std::minstd_rand random(values.size());
  for (size_t at = 0; at < buffer.bytes.size(); at += width)
    std::copy_n(&choices.bytes[random() % values.size() * width], width,
                &buffer.bytes[at]);
}

/// The tensors that an op returns, or the buffers that it writes.
ValueRange getOutputs(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured && structured.hasPureBufferSemantics())
    return structured.getDpsInits();
  return op->getResults();
}

} // namespace

Checkpoints::Checkpoints(func::FuncOp function) {
  for (Operation &op : function.front().without_terminator())
    ops[op.getLoc()].push_back(&op);
}

bool Checkpoints::isNewlyReduced(Operation *op, Value value) const {
  auto isNew = [&](Value source) {
    return !known.contains(source.getDefiningOp());
  };
  return isReduction(op) ||
         llvm::any_of(findSources(value, isNew), [&](Value source) {
           return isNew(source) && isReduction(source.getDefiningOp());
         });
}

bool Checkpoints::add(PartialTrace &trace, Location place, Array &buffer,
                      ArrayRef<int64_t> written,
                      std::optional<int64_t> sampleCount) {
  std::vector<int64_t> offsets = written;
  if (sampleCount) {
    offsets = chooseSamples({std::ssize(written)}, *sampleCount);
    for (int64_t &offset : offsets)
      offset = written[offset];
  }

  // A bad guess is soon given up, and one wrong row must not look like that.
  llvm::shuffle(offsets.begin(), offsets.end(),
                std::minstd_rand(offsets.size()));

  std::optional<Guess> best;
  auto restoreEach = [&](Operation *op, Lookup, Rebind rebind) {
    restore(op, rebind);
  };
  auto makeGuesses = [&](Operation *op, Lookup lookup, Rebind) {
    for (Value value : getOutputs(op)) {
      // Another kernel may compute an elementwise tensor anew, and would not
      // come to its stand-ins.
      if (!isa<ShapedType>(value.getType()) ||
          getBufferType(value.getType()) != buffer.type ||
          (sampleCount && !isNewlyReduced(op, value)))
        continue;
      LazyTensor bounds = lookup(value);
      if (!sampleCount &&
          runtime::countElements(bounds.getShape().vec()) > std::ssize(written))
        continue;
      for (const Layout &layout :
           Layout::listAll(bounds.getShape(), buffer.size())) {
        Guess guess{op, value, layout};
        guess.test(bounds, buffer, offsets);
        if (guess.holds() || !best ||
            (!best->holds() && guess.right > best->right))
          best = guess;
        if (guess.holds())
          break;
      }
    }
  };
  // A kernel with several results has several places.
  place->walk([&](Location one) {
    for (Operation *op : ops.lookup(one))
      trace.runThrough(op, restoreEach, makeGuesses);
    return best && best->holds() ? WalkResult::interrupt()
                                 : WalkResult::advance();
  });
  if (best && !best->holds() && best->isNearlyRight())
    runtime::fail(locate(place, "a kernel computes this tensor wrongly: "),
                  best->wrong, " of ", best->wrong + best->right,
                  " elements compared are wrong; the first is ", best->fault);
  if (!best || !best->holds() || !best->isBounded)
    return false;

  if (sampleCount)
    fillWithStandIns(buffer, written);
  auto kept = std::make_shared<Array>(buffer);
  LazyTensor flat = viewBytes(kept->type, kept->size(), kept->bytes.data());
  known[best->op].emplace_back(
      best->value, LazyTensor(best->layout.shape,
                              [kept, flat, layout = best->layout](PointRef at) {
                                return flat.at(layout.getOffset(at));
                              }));
  trace.runThrough(best->op, restoreEach, restoreEach);
  return true;
}

void Checkpoints::restore(Operation *op, Rebind rebind) const {
  if (auto found = known.find(op); found != known.end())
    for (const auto &[value, elements] : found->second)
      rebind(value, elements);
}

} // namespace heddle::reference
