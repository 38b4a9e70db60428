// The buffers of a function's signature, and the guards that every launch must
// pass.

#ifndef HEDDLE_GPU_ABI_SIGNATURE_H
#define HEDDLE_GPU_ABI_SIGNATURE_H

#include "gpu/Target.h"
#include "runtime/bundle/Manifest.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// The ABI of a function, from its *unscheduled* form: a manifest with a name,
/// a target, buffers and, if a vendor library has the like, the problem.
mlir::FailureOr<runtime::Manifest> describeFunction(mlir::func::FuncOp function,
                                                    const Target &target);

} // namespace heddle

#endif // HEDDLE_GPU_ABI_SIGNATURE_H
