// Runs a lowered payload in the simulator, and compares it with the reference.

#ifndef HEDDLE_TOOLS_DRIVER_KERNELCHECKER_H
#define HEDDLE_TOOLS_DRIVER_KERNELCHECKER_H

#include "tools/driver/BlindSpots.h"
#include "tools/driver/Compilation.h"
#include "verify/simulator/Simulator.h"

namespace heddle::driver {

/// What a simulation has found.
struct KernelReport {
  reference::Comparison comparison;
  BlindSpots blindSpots;
  /// Such as "on 4 multiprocessors".
  std::string extent;
  /// How many tensors between kernels were compared too.
  int64_t adopted;
};

/// Runs all the blocks or, if `isSampled`, a few. Throws `Refused` if the
/// result is wrong, and `runtime::Error` if the simulator stops the kernel.
KernelReport checkKernels(Compilation &compilation,
                          simulator::Simulator &simulator,
                          std::span<const runtime::Array> inputs,
                          bool isSampled);

/// For a compilation whose kernels nothing else vouches for: they are a
/// script's own, or follow from a step that the CPU could not judge. Throws
/// `Refused` unless the simulator finds them right.
void vouchForKernels(Compilation &compilation, const runtime::Bundle &bundle);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_KERNELCHECKER_H
