#include "tools/explain/Variants.h"

#include "runtime/bundle/Executor.h"
#include "runtime/bundle/Image.h"
#include "support/Error.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace heddle::explain {

using namespace runtime;

/// For a guard such as `K == G * 128`: the least other sizes that make K as
/// large as it is.
static void satisfy(const Expr &guard, Bindings &sizes) {
  const Expr::Operation *test = guard.getOperation();
  if (!test || test->op != Expr::Op::Equal ||
      guard.getNames().contains(std::string(kMultiprocessors)) ||
      guard.evaluate(sizes))
    return;
  auto [name, whole] = test->lhs.getName()
                           ? std::pair(test->lhs.getName(), test->rhs)
                           : std::pair(test->rhs.getName(), test->lhs);
  if (!name)
    return;
  for (int64_t value = 1, wanted = sizes[*name]; value <= wanted; ++value) {
    for (const std::string &other : whole.getNames())
      sizes[other] = value;
    sizes[*name] = whole.evaluate(sizes);
    if (sizes[*name] >= wanted)
      return;
  }
}

Bindings fillSizes(const Manifest &manifest, int64_t value) {
  Bindings sizes;
  for (int input : manifest.getInputs())
    for (const Expr &size : manifest.buffers[input].shape)
      if (std::optional<std::string> name = size.getName())
        sizes[*name] = value;
  if (value > 0 && !manifest.variants.empty())
    for (const Expr &guard : manifest.variants.back().guards)
      satisfy(guard, sizes);
  return sizes;
}

Bindings bindLaunch(const Manifest &manifest, const Bindings &sizes,
                    int64_t multiprocessors) {
  std::vector<std::vector<int64_t>> shapes;
  for (int input : manifest.getInputs())
    shapes.push_back(evaluate(manifest.buffers[input].shape, sizes));
  Bindings bindings = bindSizes(manifest, shapes);
  bindings.emplace(kMultiprocessors, multiprocessors);
  return bindings;
}

/// The constant of a guard such as `M <= 16`.
static std::optional<int64_t> getBound(const Expr &guard) {
  const Expr::Operation *test = guard.getOperation();
  return test && test->op == Expr::Op::AtMost ? test->rhs.getConstant()
                                              : std::nullopt;
}

std::vector<Expr> listConditions(const Manifest &manifest,
                                 const Variant &variant) {
  constexpr int64_t kHardwareLimit = 1 << 30;
  std::vector<Expr> conditions;
  for (const Expr &guard : variant.guards) {
    auto isAmong = [&](const std::vector<Expr> &guards) {
      return std::ranges::count(guards, guard) != 0;
    };
    if (getBound(guard).value_or(0) < kHardwareLimit && !isAmong(conditions) &&
        !std::ranges::all_of(manifest.variants, isAmong, &Variant::guards))
      conditions.push_back(guard);
  }
  return conditions;
}

/// A variant is scheduled for its bound, and the last for sizes well past every
/// bound, so those come first. Then the nearest values, aligned or not.
static std::vector<int64_t> listAlternatives(const Manifest &manifest,
                                             const std::string &name,
                                             int64_t size, Aim aim) {
  constexpr int64_t kAligned = 64, kLargest = 1 << 20, kWellPast = 4;
  std::set<int64_t> bounds;
  for (const Variant &variant : manifest.variants)
    for (const Expr &condition : listConditions(manifest, variant))
      if (getBound(condition) && condition.getNames().contains(name))
        bounds.insert(*getBound(condition));
  if (!bounds.empty())
    bounds.insert(kWellPast * *bounds.rbegin());

  std::vector<int64_t> values = {size + 1, (size / kAligned + 1) * kAligned};
  for (int64_t power = 1; power <= kLargest; power *= 2)
    values.push_back(power);
  if (aim == Aim::Nearest)
    for (int64_t bound : std::exchange(bounds, {}))
      values.insert(values.end(),
                    {bound - 1, bound, bound + 1, bound + kAligned});
  std::erase_if(values, [](int64_t value) { return value < 0; });
  std::ranges::sort(values, {}, [&](int64_t value) {
    return std::pair(std::abs(value - size), value);
  });
  for (int64_t bound : bounds)
    values.insert(values.begin(), {bound, std::max<int64_t>(bound - 1, 0)});
  return values;
}

std::vector<std::optional<Bindings>>
findSizesOfVariants(const Manifest &manifest, const Bindings &wanted,
                    int64_t multiprocessors, Aim aim) {
  constexpr size_t kMostTries = 20000;
  std::vector<std::optional<Bindings>> found(manifest.variants.size());
  // Breadth first. Each entry may still change the sizes from a position on.
  std::deque<std::pair<Bindings, size_t>> queue = {{wanted, 0}};
  for (size_t tries = 1;
       !queue.empty() && std::ranges::any_of(found, std::logical_not());
       queue.pop_front()) {
    const auto &[sizes, first] = queue.front();
    try {
      auto &entry = found[&manifest.selectVariant(
                              bindLaunch(manifest, sizes, multiprocessors)) -
                          manifest.variants.data()];
      if (!entry)
        entry = sizes;
    } catch (const Error &) {
      if (sizes == wanted)
        throw;
    }
    for (size_t at = first; at < sizes.size() && tries < kMostTries; ++at) {
      const auto &[name, size] = *std::next(sizes.begin(), at);
      for (int64_t value : listAlternatives(manifest, name, size, aim)) {
        queue.emplace_back(sizes, at + 1).first[name] = value;
        ++tries;
      }
    }
  }
  return found;
}

} // namespace heddle::explain
