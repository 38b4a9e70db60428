// One run of one kernel.

#ifndef HEDDLE_SIMULATOR_LAUNCH_H
#define HEDDLE_SIMULATOR_LAUNCH_H

#include "runtime/Manifest.h"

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

  /// In blocks.
  Dim3 getGrid() const;

  const runtime::Manifest &manifest;
  const runtime::Kernel &kernel;
  const HostKernel &code;
  const runtime::Bindings &bindings;
  std::span<const std::span<std::byte>> buffers;
  int64_t multiprocessors;
};

} // namespace heddle::simulator

#endif // HEDDLE_SIMULATOR_LAUNCH_H
