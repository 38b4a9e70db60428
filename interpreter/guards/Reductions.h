// What a reduction's body allows: another order of its terms, or more terms.

#ifndef HEDDLE_INTERPRETER_GUARDS_REDUCTIONS_H
#define HEDDLE_INTERPRETER_GUARDS_REDUCTIONS_H

#include "interpreter/Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::interpreter {

/// Suspects the step unless each result is a sum, a maximum or the like. Drops
/// its claim not to overflow, which holds only for the order that the payload
/// gave.
mlir::LogicalResult prepareToReorder(const Step &step,
                                     mlir::linalg::LinalgOp op);

/// Whether `loop` may take more turns, in which each operand that it indexes
/// holds its entry of `padding`. That is zero where the list has none.
mlir::LogicalResult checkCanExtend(const Step &step, mlir::linalg::LinalgOp op,
                                   unsigned loop,
                                   llvm::ArrayRef<mlir::Attribute> padding);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_REDUCTIONS_H
