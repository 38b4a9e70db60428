// What the scalar ops of `arith`, `math` and `affine` do to intervals.

#ifndef HEDDLE_VERIFY_REFERENCE_SCALAROPS_H
#define HEDDLE_VERIFY_REFERENCE_SCALAROPS_H

#include "verify/reference/LazyTensor.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace heddle::reference {

/// From an op's operands to one of its results.
using ScalarFunction = std::function<Interval(llvm::ArrayRef<Interval>)>;

/// Empty if the op is not one of these. For an op on vectors, it gives one
/// element.
ScalarFunction getScalarFunction(mlir::Operation *op, unsigned position = 0);

/// Of an integer or index type, or of the elements of a shaped one.
int getIntegerWidth(mlir::Type type);

/// The value of an integer or a float attribute.
Interval getNumber(mlir::Attribute attribute);

/// `values` holds the dimensions, and from `firstSymbol` on the symbols. Throws
/// `runtime::Error` on a division by zero.
int64_t evaluateAffine(mlir::AffineExpr expr, PointRef values,
                       unsigned firstSymbol = 0);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_SCALAROPS_H
