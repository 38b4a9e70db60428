// The simulator's machine code, which a later process may use again.

#ifndef HEDDLE_VERIFY_SIMULATOR_HOSTCODE_H
#define HEDDLE_VERIFY_SIMULATOR_HOSTCODE_H

#include "verify/simulator/Simulator.h"

namespace heddle::simulator {

/// Kernels, compiled for a CPU. They hold no address of the process that
/// compiled them, but only the same build of Heddle can run them.
struct HostCode {
  /// The CPU's name and features. Empty if nothing is compiled yet.
  std::string cpu;
  /// An object file.
  std::string object;
  /// The frames of all its functions together.
  int64_t stackBytes = 0;
};

/// As the `load` of Simulator.h. `code` is empty, or from an earlier call with
/// the same module. It is compiled, in place, unless it is for this CPU.
std::unique_ptr<Simulator> load(mlir::ModuleOp threads, runtime::Bundle bundle,
                                const Options &options, HostCode &code);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_HOSTCODE_H
