#include "simulator/Launch.h"

#include "runtime/Message.h"
#include "simulator/Cluster.h"
#include "simulator/Memory.h"

namespace heddle::simulator {
namespace {

using runtime::fail;
using runtime::formatList;

/// For the models, and for throwing an exception from one.
constexpr int64_t kModelStackBytes = 128 << 10;

std::vector<uint64_t> evaluateArguments(const Launch &launch) {
  std::vector<uint64_t> arguments;
  for (const runtime::Parameter &parameter : launch.kernel.parameters) {
    if (auto *pointer = std::get_if<runtime::PointerParameter>(&parameter))
      arguments.push_back(getBufferAddress(launch, pointer->buffer));
    else if (auto *scalar = std::get_if<runtime::ScalarParameter>(&parameter))
      arguments.push_back(scalar->value.evaluate(launch.bindings));
    else
      arguments.push_back(getParameterAddress(arguments.size()));
  }
  return arguments;
}

} // namespace

Dim3 Launch::getGrid() const {
  return {kernel.grid[0].evaluate(bindings), kernel.grid[1].evaluate(bindings),
          kernel.grid[2].evaluate(bindings)};
}

void Launch::run() const {
  Dim3 grid = getGrid(), clusters;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] < 0 || grid[axis] % kernel.cluster[axis] != 0)
      fail("the grid of '", kernel.name, "' must be whole clusters of ",
           formatList(kernel.cluster), " blocks, but is ", formatList(grid));
    clusters[axis] = grid[axis] / kernel.cluster[axis];
  }
  if (getVolume(clusters) == 0)
    return;

  std::vector<uint64_t> arguments = evaluateArguments(*this);
  std::vector<void *> pointers;
  for (uint64_t &argument : arguments)
    pointers.push_back(&argument);

  std::vector<Fiber> fibers;
  while (std::ssize(fibers) <
         getVolume(kernel.cluster) * getVolume(kernel.block))
    fibers.emplace_back(code.stackBytes + kModelStackBytes,
                        [&] { code.function(pointers.data()); });

  for (int64_t index = 0; index < getVolume(clusters); ++index)
    Cluster(*this, delinearize(index, clusters), fibers).run();
}

} // namespace heddle::simulator
