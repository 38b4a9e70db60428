// The part of a report that is about the finished kernels.

#ifndef HEDDLE_TOOLS_EXPLAIN_KERNELS_H
#define HEDDLE_TOOLS_EXPLAIN_KERNELS_H

#include "gpu/Target.h"
#include "runtime/bundle/Bundle.h"

#include "llvm/Support/JSON.h"

namespace heddle::explain {

struct Compiled {
  const Target &target;
  /// The payload after its schedule, and after its lowering. Neither changes.
  mlir::ModuleOp scheduled, threads;
  const runtime::Bundle &bundle;
  /// `GeneratedCode::report`.
  std::string assemblerReport;
};

/// Adds each variant, at these dynamic sizes or at others that select it.
/// Throws if the sizes suit none.
void addKernels(llvm::json::Object &report, const Compiled &compiled,
                const runtime::Bindings &sizes,
                std::optional<int64_t> multiprocessors);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_KERNELS_H
