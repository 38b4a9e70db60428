// The scalar half of `widenSums`: which values in the body of a linalg op are
// sums, and how the body computes once some of its operands have become f32.
//
//     ^bb0(%x: f16, %y: f16, %sum: f16):     ^bb0(%x: f16, %y: f16, %sum: f32):
//       %e = math.exp %x : f16                 %e = math.exp %x : f16
//       %p = arith.mulf %e, %y : f16           %p = extf(%e) * extf(%y) : f32
//       %s = arith.addf %p, %sum : f16         %s = arith.addf %p, %sum : f32
//
// Whatever depends on a wide value is wide too, and so is a product that is
// added to one. All else is rounded as it was.

#ifndef HEDDLE_INTERPRETER_NORMALIZE_WIDEBODY_H
#define HEDDLE_INTERPRETER_NORMALIZE_WIDEBODY_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::interpreter {

/// Whether the op reduces into this init operand, with an addition on the way
/// from its old value to its new one.
bool isSum(mlir::linalg::LinalgOp op, mlir::OpOperand &init);

/// Whether a scalar is a product of two floats, or the square of one.
bool isProduct(mlir::Value value);

/// Whether the body only adds this input to a sum.
bool isTerm(mlir::linalg::LinalgOp op, mlir::OpOperand &input);

/// Makes the body suit the op's operands, of which some have changed from a
/// narrow float to f32.
void widenBody(mlir::linalg::LinalgOp op);

/// Whether the body would give this result unrounded, were that operand f32.
bool passesOn(mlir::linalg::LinalgOp op, mlir::OpOperand &operand,
              mlir::OpOperand &init);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_NORMALIZE_WIDEBODY_H
