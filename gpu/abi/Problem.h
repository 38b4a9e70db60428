// Recognizes a function that a vendor library could compute in one call, so
// that a benchmark can time the two side by side.

#ifndef HEDDLE_GPU_ABI_PROBLEM_H
#define HEDDLE_GPU_ABI_PROBLEM_H

#include "runtime/bundle/Manifest.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// The manifest has the function's buffers.
std::optional<runtime::Problem> findProblem(mlir::func::FuncOp function,
                                            const runtime::Manifest &manifest);

} // namespace heddle

#endif // HEDDLE_GPU_ABI_PROBLEM_H
