// Rewrites per-thread IR into IR that a CPU can run.

#ifndef HEDDLE_VERIFY_SIMULATOR_INSTRUMENT_H
#define HEDDLE_VERIFY_SIMULATOR_INSTRUMENT_H

#include "verify/simulator/Decoder.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle::simulator {

/// The module's one way to the addresses of this process: an external variable
/// that is to point to the `table` of its `Instrumentation`.
inline constexpr llvm::StringLiteral kTableSymbol = "heddle.table";

/// What the rewritten module points to, and so must outlive its code. Equal
/// modules get tables in the same order.
struct Instrumentation {
  /// The simulator's functions that the code calls, and then the `sites`.
  std::vector<const void *> table;
  std::vector<std::shared_ptr<const Site>> sites;
  int64_t staticSharedBytes = 0;
};

/// Leaves nothing but the `llvm` dialect: the GPU's ops become calls to their
/// models, shared variables become addresses, and each load and store first has
/// its address checked and translated. Fails after a diagnostic for each op
/// that has no model.
mlir::FailureOr<Instrumentation> instrument(mlir::ModuleOp module,
                                            const Architecture &architecture);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_INSTRUMENT_H
