// Values that are known only at launch.
//
// They are the symbols of the affine expressions in a kernel's attributes: s0
// is the number of multiprocessors, and the others are the function's dynamic
// sizes. So one expression can go into the manifest, for the launcher, and into
// the kernel, as an `affine.apply` of its parameters.

#ifndef HEDDLE_GPU_IR_LAUNCH_H
#define HEDDLE_GPU_IR_LAUNCH_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Builders.h"

namespace heddle::tile {

inline constexpr unsigned kMultiprocessorsSymbol = 0;

/// A map with these results, no dimensions, and the symbols that they need.
mlir::AffineMap getLaunchMap(llvm::ArrayRef<mlir::AffineExpr> results);

/// The same with that many dimensions.
mlir::AffineMap getLaunchMap(unsigned dims,
                             llvm::ArrayRef<mlir::AffineExpr> results);

/// How much an expression rises with a dimension, except where a quotient
/// steps.
mlir::AffineExpr getSlope(mlir::AffineExpr expr, unsigned dim);

/// An expression's value inside a kernel, given that of each dimension.
mlir::Value materialize(mlir::OpBuilder &b, mlir::Location loc,
                        mlir::AffineExpr expr, mlir::ValueRange dims = {});

std::optional<int64_t> getConstant(mlir::AffineExpr expr);

/// Whether `expr` is sure to be a multiple of `factor`. Use this, and not
/// `AffineExpr::isMultipleOf`, which takes `(8 * x) ceildiv 64` for one of 8.
bool isMultiple(mlir::AffineExpr expr, int64_t factor);

/// The values of an expression as its one dimension counts from 0. -1 stands
/// for a value that is not constant.
llvm::SmallVector<int64_t> tabulate(mlir::AffineExpr expr, int64_t count);

} // namespace heddle::tile

#endif // HEDDLE_GPU_IR_LAUNCH_H
