// Between a function's IR and its manifest.

#ifndef HEDDLE_GPU_ABI_LAUNCHES_H
#define HEDDLE_GPU_ABI_LAUNCHES_H

#include "gpu/analysis/SizeAlgebra.h"
#include "runtime/bundle/Bundle.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// A launch expression in the manifest's terms, given those of its symbols.
runtime::Expr translate(mlir::AffineExpr expr,
                        llvm::ArrayRef<runtime::Expr> symbols);

/// The symbols that are given, and then those that `algebra` derives from them.
llvm::SmallVector<runtime::Expr>
withDerivedSymbols(llvm::ArrayRef<runtime::Expr> given,
                   const SizeAlgebra &algebra);

/// Adds the kernels and the buffers of per-thread IR to a bundle that describes
/// the function's signature.
mlir::LogicalResult addLaunches(mlir::ModuleOp threads,
                                llvm::ArrayRef<runtime::Expr> symbols,
                                runtime::Bundle &bundle);

} // namespace heddle

#endif // HEDDLE_GPU_ABI_LAUNCHES_H
