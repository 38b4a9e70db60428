// From a scheduled payload to a bundle. Failures are reported as diagnostics.

#ifndef HEDDLE_GPU_COMPILER_H
#define HEDDLE_GPU_COMPILER_H

#include "gpu/GeneratedCode.h"
#include "gpu/Target.h"
#include "gpu/abi/Signature.h"
#include "runtime/bundle/Bundle.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

/// Whether the op is a copy of a function, which the schedule made for small
/// sizes.
bool isVariant(mlir::Operation *op);

/// What the instructions that a schedule has chosen lose, beyond f32's
/// rounding.
struct Losses {
  bool operator==(const Losses &) const = default;

  /// Whether f32 operands are rounded to TF32.
  bool usesTf32 = false;
  /// The most products of fp8 that are summed in 13 bits.
  int64_t fp8Step = 0;
  /// See `findOnlineStep`.
  int64_t onlineStep = 0;
  bool factorsScales = false;
};

/// Whether any contraction applies scales to its steps' sums.
bool factorsScales(mlir::Operation *scheduled);

/// The shortest step of any online reduction. 0 if no step has moved the
/// roundings of a sum.
int64_t findOnlineStep(mlir::Operation *scheduled);

Losses findLosses(mlir::ModuleOp scheduled, const Target &target);

/// What the arguments' symbols in tile IR will stand for, in the manifest's
/// terms.
llvm::SmallVector<runtime::Expr>
getLaunchSymbols(mlir::ModuleOp payload, const runtime::Manifest &manifest);

/// Those, and then the symbols that building tile IR has derived from them.
llvm::SmallVector<runtime::Expr>
addDerivedSymbols(llvm::ArrayRef<runtime::Expr> symbols,
                  mlir::ModuleOp lowered);

/// The stages of the lowering, in order. The last is the per-thread IR.
llvm::SmallVector<llvm::StringRef> getLoweringStages();

/// Lowers a scheduled payload in place, up to and including `stage`.
mlir::LogicalResult lowerToStage(mlir::ModuleOp payload, const Target &target,
                                 llvm::StringRef stage);

/// Lowers a scheduled payload in place to per-thread IR, in the `llvm` dialect
/// and the vendor's, and adds its kernels to the bundle's manifest. The
/// simulator runs this IR.
mlir::LogicalResult lowerToThreads(mlir::ModuleOp payload, const Target &target,
                                   runtime::Bundle &bundle);

/// Generates code up to `level`. Leaves `threads` as it was.
mlir::FailureOr<GeneratedCode>
generateCode(mlir::ModuleOp threads, const Target &target, CodeLevel level);

} // namespace heddle

#endif // HEDDLE_GPU_COMPILER_H
