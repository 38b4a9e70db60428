// Which elements of a large output to compare.

#include "verify/reference/Samples.h"

#include "runtime/bundle/Array.h"

#include <algorithm>
#include <random>
#include <unordered_set>

namespace heddle::reference {

std::vector<int64_t> chooseSamples(const std::vector<int64_t> &shape,
                                   int64_t count) {
  count = std::min(count, runtime::countElements(shape));
  std::vector<int64_t> sizes = shape, samples;
  std::erase(sizes, 1);
  std::unordered_set<int64_t> seen;
  auto add = [&](auto getCoordinate) {
    int64_t index = 0;
    for (size_t dimension = 0; dimension < sizes.size(); ++dimension)
      index =
          index * sizes[dimension] + getCoordinate(dimension, sizes[dimension]);
    if (std::ssize(samples) < count && seen.insert(index).second)
      samples.push_back(index);
  };
  if (count <= 0)
    return samples;

  // Each corner, then the one opposite. In many dimensions they would crowd out
  // everything else.
  int64_t corners = std::min(int64_t{1} << sizes.size(), count / 2 + 2);
  for (int64_t corner = 0; corner < corners; ++corner)
    add([&](size_t dimension, int64_t size) {
      return ((corner / 2 >> dimension) + corner) % 2 * (size - 1);
    });

  // The standard fixes this engine's numbers, but not those of a distribution.
  std::mt19937_64 random(count);
  for (int64_t draw = 0; std::ssize(samples) < count; ++draw) {
    size_t pinned = draw % 4 == 3 ? draw / 8 % sizes.size() : sizes.size();
    add([&](size_t dimension, int64_t size) -> int64_t {
      return dimension == pinned ? draw / 4 % 2 * (size - 1) : random() % size;
    });
  }
  return samples;
}

} // namespace heddle::reference
