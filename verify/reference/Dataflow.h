// Where a payload's values come from, without running it.

#ifndef HEDDLE_VERIFY_REFERENCE_DATAFLOW_H
#define HEDDLE_VERIFY_REFERENCE_DATAFLOW_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::reference {

/// The values whose elements reach `value`, itself among them. The search goes
/// into and out of linalg bodies and calls, and past a value only if `passes`
/// accepts it. What only gives a size or a position is left out.
llvm::SetVector<mlir::Value>
findSources(mlir::Value value, llvm::function_ref<bool(mlir::Value)> passes);

/// Whether the op is a linalg op with a reduction loop.
bool isReduction(mlir::Operation *op);

/// Whether one reduction reads what another has computed.
bool chainsReductions(mlir::func::FuncOp function);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_DATAFLOW_H
