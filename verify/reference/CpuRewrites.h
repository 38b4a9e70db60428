// What upstream's passes leave undone on the way to the CPU.

#ifndef HEDDLE_VERIFY_REFERENCE_CPUREWRITES_H
#define HEDDLE_VERIFY_REFERENCE_CPUREWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle::reference {

/// Removes what only a GPU cares for: memory spaces, barriers, where a tensor
/// is to be placed, and the attributes that record a schedule's choices.
void forgetHardware(mlir::ModuleOp module);

/// Turns scalar arguments and results into tensors of rank 0.
void boxScalars(mlir::func::FuncOp function);

/// Calls a function of the host, and declares it if need be.
mlir::func::CallOp callHost(mlir::OpBuilder &builder, mlir::Operation *place,
                            llvm::StringRef name, mlir::TypeRange results,
                            mlir::ValueRange arguments);

/// Turns every assertion into a call of `kFail`, and adds its message.
void lowerAssertions(mlir::ModuleOp module, std::vector<std::string> &messages);

/// Hands every buffer over to upstream's automatic deallocation.
void disownBuffers(mlir::ModuleOp module);

/// Turns copies into linalg ops, and moves a parallel loop of each reduction
/// innermost, where LLVM can vectorize it. No sum changes its order.
void orderLoops(mlir::ModuleOp module);

/// Moves stack slots out of loops, where each turn would take a new one.
void hoistStackSlots(mlir::ModuleOp module);

/// Computes on floats of up to 8 bits in f64, between calls of `kDecode` and
/// `kEncode`.
void emulateSmallFloats(mlir::ModuleOp module);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUREWRITES_H
