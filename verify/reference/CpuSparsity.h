// Lets the CPU compute every element of a large product, if one factor is
// mostly zeros. That factor's loops go outermost, and the others run only where
// it is not zero:
//
//     for m, for k:  if a[m, k] != 0:  for n:  c[m, n] += a[m, k] * b[k, n]

#ifndef HEDDLE_VERIFY_REFERENCE_CPUSPARSITY_H
#define HEDDLE_VERIFY_REFERENCE_CPUSPARSITY_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle::reference {

bool isSumOfProducts(mlir::linalg::LinalgOp op);

/// Turns into such loops each product that reads one of the `sparse` arguments,
/// or a buffer made from one. The function is bufferized.
void skipZeroTerms(mlir::func::FuncOp function, llvm::ArrayRef<int> sparse);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPUSPARSITY_H
