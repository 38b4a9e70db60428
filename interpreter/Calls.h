// Inlines a payload's calls, since a kernel makes none.
//
// That is done before the schedule, so that fusion sees through a call, unless
// the script has a use for functions or calls itself. Then it is done after.

#ifndef HEDDLE_INTERPRETER_CALLS_H
#define HEDDLE_INTERPRETER_CALLS_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Whether the script names `func.func`, `func.call`, a function that is called
/// or the `inline` pass, or has a `transform.func` step.
bool dependsOnCalls(mlir::ModuleOp script, mlir::ModuleOp payload);

/// Inlines into the function called `entry` or, if that is empty, into the
/// only public one, and erases the functions that were inlined. Does nothing if
/// there is no such function. Fails with a
/// diagnostic at a call that is recursive, or has no body to inline.
mlir::LogicalResult inlineCalls(mlir::ModuleOp payload, llvm::StringRef entry);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_CALLS_H
