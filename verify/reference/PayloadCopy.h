// A private copy of a function, in fewer kinds of op.

#ifndef HEDDLE_VERIFY_REFERENCE_PAYLOADCOPY_H
#define HEDDLE_VERIFY_REFERENCE_PAYLOADCOPY_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

/// A module with the function and the symbols that it uses, and no schedule.
/// Ops that upstream defines in terms of others (softmax, pack, unpack,
/// arithmetic on whole tensors) are replaced by those.
struct PayloadCopy {
  explicit PayloadCopy(mlir::func::FuncOp original);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_PAYLOADCOPY_H
