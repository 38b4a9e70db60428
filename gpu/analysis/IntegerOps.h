// What the integer ops of `arith` and `affine` give on launch expressions.
//
// An integer stands for its value as a signed number, but an i1 for 1 or 0.
// Narrow types wrap round. In 64 bits, an overflow is the launcher's to refuse.

#ifndef HEDDLE_GPU_ANALYSIS_INTEGEROPS_H
#define HEDDLE_GPU_ANALYSIS_INTEGEROPS_H

#include "gpu/analysis/SizeAlgebra.h"

namespace heddle {

/// Whether the op divides its first operand by its second.
bool isIntegerDivision(mlir::Operation *op);

/// The op's one result. Null for other ops, and for most that work on bits.
mlir::AffineExpr evaluateIntegerOp(mlir::Operation *op,
                                   llvm::ArrayRef<mlir::AffineExpr> operands,
                                   SizeAlgebra &algebra);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_INTEGEROPS_H
