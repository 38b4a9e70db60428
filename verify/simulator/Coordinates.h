// Where a thread is in its launch: what special registers hold.

#ifndef HEDDLE_VERIFY_SIMULATOR_COORDINATES_H
#define HEDDLE_VERIFY_SIMULATOR_COORDINATES_H

#include "verify/simulator/Instruction.h"

namespace heddle::simulator {

enum class Coordinates {
  ThreadInBlock,
  ThreadsPerBlock,
  BlockInGrid,
  BlocksPerGrid,
  BlockInCluster,
  BlocksPerCluster,
  ClusterInGrid,
  ClustersPerGrid,
};

/// Gives an integer of `resultBytes`. The axis is 0 for x.
Model modelCoordinate(Coordinates coordinates, int axis, int resultBytes = 4);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_COORDINATES_H
