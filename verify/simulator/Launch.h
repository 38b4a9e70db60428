// One run of one kernel.

#ifndef HEDDLE_VERIFY_SIMULATOR_LAUNCH_H
#define HEDDLE_VERIFY_SIMULATOR_LAUNCH_H

#include "runtime/bundle/Manifest.h"
#include "verify/simulator/History.h"
#include "verify/simulator/Touch.h"

#include <span>

namespace heddle::simulator {

/// x, y and z.
using Dim3 = std::array<int64_t, 3>;

inline int64_t getVolume(const Dim3 &size) {
  return size[0] * size[1] * size[2];
}

/// x varies fastest.
inline Dim3 delinearize(int64_t index, const Dim3 &size) {
  return {index % size[0], index / size[0] % size[1],
          index / size[0] / size[1]};
}

/// A kernel, compiled for the CPU.
struct HostKernel {
  /// Runs one thread, given a pointer to each argument.
  void (*function)(void **arguments) = nullptr;
  /// What the function needs for itself, without the models that it calls.
  int64_t stackBytes = 0;
  /// The dynamic shared memory follows these.
  int64_t staticSharedBytes = 0;
  int warpSize = 0;
};

struct Launch {
  /// Runs the grid, a cluster at a time. While one waits on global memory, the
  /// next starts, if there is a multiprocessor for each of its blocks. Throws
  /// at the first fault, and on a deadlock.
  void run() const;
  /// The same for the clusters at these positions alone.
  void run(std::span<const int64_t> positions) const;

  /// In blocks, and in clusters.
  Dim3 getGrid() const;
  Dim3 getClusters() const;
  /// Of the block of this rank, in the cluster at this position.
  Dim3 getBlockId(int64_t position, int rank) const;

  const runtime::Manifest &manifest;
  const runtime::Kernel &kernel;
  const HostKernel &code;
  const runtime::Bindings &bindings;
  std::span<const std::span<std::byte>> buffers;
  /// One for each buffer.
  std::span<History> histories;
  int64_t multiprocessors;
  /// If there is one, it hears of the accesses, and no history does.
  Watcher watcher = {};
  /// The message for the first read of what nobody wrote. It is held back until
  /// the launch ends, since a write may yet come that the read races with.
  mutable std::optional<std::string> unwrittenRead = {};
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_LAUNCH_H
