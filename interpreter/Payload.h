// A file may hold both a payload and its script. They are taken apart first, so
// that no step ever matches the script itself.

#ifndef HEDDLE_INTERPRETER_PAYLOAD_H
#define HEDDLE_INTERPRETER_PAYLOAD_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Moves the named sequences of `file` into a new module, which may be empty,
/// and verifies the payload that is left. Null after a diagnostic.
mlir::OwningOpRef<mlir::ModuleOp>
separateScript(mlir::OwningOpRef<mlir::ModuleOp> &file);

/// The function called `name` or, if that is empty, the only public one. Null
/// after a diagnostic.
mlir::func::FuncOp findFunction(mlir::ModuleOp payload, llvm::StringRef name);

/// Erases every other function that `function` does not need.
void isolateFunction(mlir::func::FuncOp function);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_PAYLOAD_H
