// The integers that a linalg op's body computes from its loops' indices alone.
//
//     %k    = linalg.index 1
//     %byte = arith.divui %k, %c2          k floordiv 2
//     %half = arith.andi %k, %c1           k mod 2

#ifndef HEDDLE_GPU_ANALYSIS_LOOPINDEX_H
#define HEDDLE_GPU_ANALYSIS_LOOPINDEX_H

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Value.h"

namespace heddle {

/// `value` in terms of `loops`, which stand for the op's indices. Null unless
/// it is a sum of those, scaled or divided by constants, that is never
/// negative.
mlir::AffineExpr translateLoopIndex(mlir::Value value,
                                    llvm::ArrayRef<mlir::AffineExpr> loops);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_LOOPINDEX_H
