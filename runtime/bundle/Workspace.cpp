// Packs the buffers at typical sizes, and then stacks them in that order with
// symbolic sizes.

#include "runtime/bundle/Workspace.h"

#include "runtime/bundle/Image.h"
#include "support/Error.h"

#include <algorithm>
#include <numeric>

namespace heddle::runtime {
namespace {

using enum Expr::Op;

/// What each dynamic size is taken to be, unless a guard needs a smaller one.
constexpr int64_t kTypicalSize = 2048;
constexpr int64_t kTypicalMultiprocessors = 128;

/// An offset is the greatest of at most so many sums, so that it stays short.
constexpr size_t kMostSums = 6;

/// A number of pieces of `kAlignment` bytes: a multiplier for each *unit*, by
/// its position. A unit is 1, or an expression that is never negative, such as
/// `M` or `ceildiv(M * 2, 256)`.
using Sum = std::vector<int64_t>;

/// The greatest of these sums, of which none covers another.
using Height = std::vector<Sum>;

/// Whether it is at least the other, at every size.
bool covers(const Sum &sum, const Sum &other) {
  return std::ranges::equal(sum, other, std::greater_equal());
}

/// Nothing if it overflows, or divides by zero.
std::optional<int64_t> evaluateWithAll(const Expr &expr, int64_t size) try {
  Bindings bindings = {
      {std::string(kMultiprocessors), kTypicalMultiprocessors}};
  for (const std::string &name : expr.getNames())
    bindings.emplace(name, size);
  return expr.evaluate(bindings);
} catch (const Error &) {
  return std::nullopt;
}

int64_t pickTypicalSize(const Variant &variant) {
  for (int64_t size = kTypicalSize; size > 0; size /= 2)
    if (std::ranges::all_of(variant.guards, [&](const Expr &guard) {
          return evaluateWithAll(guard, size).value_or(0) != 0;
        }))
      return size;
  return kTypicalSize;
}

/// A launch refuses a negative dimension, so the names are not.
bool isNeverNegative(const Expr &expr) {
  const Expr::Operation *operation = expr.getOperation();
  if (!operation)
    return expr.getConstant().value_or(0) >= 0;
  bool left = isNeverNegative(operation->lhs);
  bool right = isNeverNegative(operation->rhs);
  return operation->op == Max   ? left || right
         : operation->op == Mod ? right
                                : left && right;
}

/// A product, as its constant factor and the rest.
std::pair<Expr, Expr> splitFactor(const Expr &expr) {
  if (expr.getConstant())
    return {expr, 1};
  const Expr::Operation *product = expr.getOperation();
  if (!product || product->op != Mul)
    return {1, expr};
  auto [leftFactor, left] = splitFactor(product->lhs);
  auto [rightFactor, right] = splitFactor(product->rhs);
  return {Expr(Mul, leftFactor, rightFactor), left == 1 ? right
                                              : right == 1
                                                  ? left
                                                  : Expr(Mul, left, right)};
}

struct Scratch {
  bool isLiveWith(const Scratch &other) const {
    return first <= other.last && other.first <= last;
  }

  int buffer;
  /// Positions of kernels.
  size_t first, last;
  /// Its size is `multiplier` times the unit.
  size_t unit = 0;
  int64_t multiplier = 0;
  double typicalSize = 0, typicalOffset = 0;
  /// Of its end.
  Height top = {};
};

std::vector<Scratch> findLifetimes(const Manifest &manifest,
                                   const Variant &variant) {
  std::vector<Scratch> all;
  std::map<int, size_t> positions;
  for (size_t kernel = 0; kernel < variant.kernels.size(); ++kernel)
    for (int buffer : variant.kernels[kernel].getBuffers()) {
      if (manifest.buffers[buffer].role != Buffer::Role::Scratch)
        continue;
      auto [position, isNew] = positions.emplace(buffer, all.size());
      if (isNew)
        all.push_back({buffer, kernel, kernel});
      all[position->second].last = kernel;
    }
  return all;
}

/// Gives each buffer, from the largest, the lowest gap that holds it. Leaves
/// them in the order of their offsets.
void pack(std::vector<Scratch> &all) {
  std::ranges::sort(all, {}, [](const Scratch &scratch) {
    return std::tuple(-scratch.typicalSize, scratch.first, scratch.buffer);
  });
  std::vector<Scratch> placed;
  for (Scratch &next : all) {
    for (const Scratch &other : placed)
      if (other.isLiveWith(next) &&
          other.typicalOffset < next.typicalOffset + next.typicalSize)
        next.typicalOffset = std::max(next.typicalOffset,
                                      other.typicalOffset + other.typicalSize);
    placed.insert(std::ranges::upper_bound(placed, next.typicalOffset, {},
                                           &Scratch::typicalOffset),
                  next);
  }
  all = std::move(placed);
}

/// The units of one workspace, and the arithmetic of its heights.
class Units {
public:
  explicit Units(int64_t typicalSize) : typicalSize(typicalSize) {}

  /// Sets the size of the buffer. All must have theirs before there is a `Sum`.
  void measure(Scratch &scratch, const Expr &bytes) {
    auto [factor, unit] = splitFactor(bytes);
    int64_t multiplier = factor.getConstant().value_or(-1);
    if (multiplier >= 0 &&
        (unit == 1 || multiplier % Workspace::kAlignment == 0)) {
      multiplier = *Expr(CeilDiv, factor, Workspace::kAlignment).getConstant();
    } else {
      unit = {CeilDiv, bytes, Workspace::kAlignment};
      multiplier = 1;
    }
    if (!isNeverNegative(unit))
      unit = {Max, unit, 0};

    scratch.unit = std::ranges::find(units, unit) - units.begin();
    if (scratch.unit == units.size()) {
      units.push_back(unit);
      typical.push_back(
          std::max<int64_t>(evaluateWithAll(unit, typicalSize).value_or(1), 1));
    }
    scratch.multiplier = multiplier;
    scratch.typicalSize = multiplier * typical[scratch.unit];
  }

  Height getZero() const { return {Sum(units.size())}; }

  /// Makes `height` at least `other`.
  void raise(Height &height, const Height &other) const {
    for (const Sum &sum : other)
      raise(height, sum);
  }

  Expr toBytes(const Height &height) const {
    Expr greatest = toBytes(height.front());
    for (size_t i = 1; i < height.size(); ++i)
      greatest = {Max, greatest, toBytes(height[i])};
    return greatest;
  }

private:
  void raise(Height &height, const Sum &sum) const {
    if (std::ranges::any_of(height,
                            [&](const Sum &own) { return covers(own, sum); }))
      return;
    std::erase_if(height, [&](const Sum &own) { return covers(sum, own); });
    height.push_back(sum);
    if (height.size() > kMostSums)
      raise(height, findLeastCover(height));
  }

  /// The sum that covers two of them, and is least at typical sizes.
  Sum findLeastCover(const Height &height) const {
    Height candidates;
    for (size_t i = 0; i < height.size(); ++i)
      for (size_t j = 0; j < i; ++j)
        std::ranges::transform(height[i], height[j],
                               candidates.emplace_back(units.size()).begin(),
                               std::ranges::max);
    return std::ranges::min(candidates, {}, [&](const Sum &sum) {
      return std::inner_product(sum.begin(), sum.end(), typical.begin(), 0.0);
    });
  }

  Expr toBytes(const Sum &sum) const {
    Expr total = 0;
    // Backwards, so that the constant comes last.
    for (size_t i = units.size(); i-- > 0;) {
      if (sum[i] == 0)
        continue;
      Expr term(Mul, units[i], Expr(Mul, sum[i], Workspace::kAlignment));
      total = total == 0 ? term : Expr(Add, total, term);
    }
    return total;
  }

  int64_t typicalSize;
  std::vector<Expr> units = {1};
  /// The value of each unit at typical sizes.
  std::vector<double> typical = {1};
};

} // namespace

Workspace::Workspace(const Manifest &manifest, const Variant &variant) {
  std::vector<Scratch> all = findLifetimes(manifest, variant);
  Units units(pickTypicalSize(variant));
  for (Scratch &scratch : all)
    units.measure(scratch, getImageBytes(manifest.buffers[scratch.buffer]));
  pack(all);

  // Each buffer starts above all that come before it and are live with it. That
  // alone keeps them apart; the order only decides how much room is lost.
  Height total = units.getZero();
  for (Scratch &scratch : all) {
    Height height = units.getZero();
    for (const Scratch &lower : std::span(all.data(), &scratch))
      if (lower.isLiveWith(scratch))
        units.raise(height, lower.top);
    offsets[scratch.buffer] = units.toBytes(height);
    // A multiplier that saturates overflows in `toBytes`, and so is refused.
    for (Sum &sum : height)
      sum[scratch.unit] +=
          std::min(scratch.multiplier, INT64_MAX - sum[scratch.unit]);
    units.raise(total, height);
    scratch.top = std::move(height);
  }
  bytes = units.toBytes(total);
}

} // namespace heddle::runtime
