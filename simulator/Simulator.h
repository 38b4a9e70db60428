// Runs kernels on the CPU.

#ifndef HEDDLE_SIMULATOR_SIMULATOR_H
#define HEDDLE_SIMULATOR_SIMULATOR_H

#include "runtime/Executor.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle::simulator {

struct Options {
  /// Few, so that persistent blocks take several tiles even in small tests.
  int64_t multiprocessors = 4;
};

/// Compiles per-thread IR for the CPU, and leaves `threads` as it was. The
/// module has an `llvm.func` for each kernel of the bundle's manifest. Returns
/// null after a diagnostic if it holds an op that the simulator has no model
/// of.
///
/// A launch throws `runtime::Error` on an access out of bounds, a misaligned
/// access or a deadlock, and names the block, the thread and the place.
std::unique_ptr<runtime::Executor> load(mlir::ModuleOp threads,
                                        runtime::Bundle bundle,
                                        const Options &options = {});

} // namespace heddle::simulator

#endif // HEDDLE_SIMULATOR_SIMULATOR_H
