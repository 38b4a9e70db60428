// For `flatten`: products whose bodies do more than multiply and add.
//
//     c[m, n] += a[m, k] * (q[n, k] * s[n])
//
//     w[n, k]  = q[n, k] * s[n]
//     c[m, n] += a[m, k] * w[n, k]

#ifndef HEDDLE_TRANSFORMS_QUANTIZED_SEPARATEINPUTS_H
#define HEDDLE_TRANSFORMS_QUANTIZED_SEPARATEINPUTS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

/// Each of these replaces the op, and returns the plain product among those
/// that stand for it. Each returns null, and changes nothing, for any other
/// kind.

/// Leaves to an elementwise producer what each input computes by itself.
mlir::linalg::LinalgOp separateInputs(mlir::RewriterBase &rewriter,
                                      mlir::linalg::LinalgOp op);

/// Multiplies bytes as they are, and corrects for their zero points afterwards.
mlir::linalg::LinalgOp separateZeroPoints(mlir::RewriterBase &rewriter,
                                          mlir::linalg::LinalgOp op);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_QUANTIZED_SEPARATEINPUTS_H
