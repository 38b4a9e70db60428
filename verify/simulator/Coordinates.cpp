#include "verify/simulator/Coordinates.h"

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

static int64_t read(const Thread &thread, Coordinates coordinates, int axis) {
  const Launch &launch = thread.cluster.launch;
  switch (coordinates) {
  case Coordinates::ThreadInBlock:
    return thread.getId()[axis];
  case Coordinates::ThreadsPerBlock:
    return launch.kernel.block[axis];
  case Coordinates::BlockInGrid:
    return thread.block.id[axis];
  case Coordinates::BlocksPerGrid:
    return launch.getGrid()[axis];
  case Coordinates::BlockInCluster:
    return thread.block.id[axis] % launch.kernel.cluster[axis];
  case Coordinates::BlocksPerCluster:
    return launch.kernel.cluster[axis];
  case Coordinates::ClusterInGrid:
    return thread.cluster.id[axis];
  case Coordinates::ClustersPerGrid:
    return launch.getGrid()[axis] / launch.kernel.cluster[axis];
  }
  __builtin_unreachable();
}

Model modelCoordinate(Coordinates coordinates, int axis, int resultBytes) {
  return [=](Thread &thread) {
    int64_t value = read(thread, coordinates, axis);
    std::memcpy(thread.getResultBytes(), &value, resultBytes);
  };
}

} // namespace heddle::simulator
