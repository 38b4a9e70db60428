// For the passes that move work from one turn of a block's loop to another.

#ifndef HEDDLE_GPU_BLOCKS_LOOPS_H
#define HEDDLE_GPU_BLOCKS_LOOPS_H

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::tile {

/// Emits `if (lhs < rhs)`, and returns a builder inside it.
inline mlir::ImplicitLocOpBuilder ifLess(mlir::ImplicitLocOpBuilder &b,
                                         mlir::Value lhs, mlir::Value rhs) {
  auto branch = mlir::scf::IfOp::create(
      b, mlir::arith::CmpIOp::create(b, mlir::arith::CmpIPredicate::slt, lhs,
                                     rhs));
  return mlir::ImplicitLocOpBuilder::atBlockBegin(b.getLoc(),
                                                  branch.thenBlock());
}

/// The loop's ops that are `wanted`, after all in the loop that they depend on.
inline llvm::SetVector<mlir::Operation *>
getSlice(mlir::scf::ForOp loop,
         llvm::function_ref<bool(mlir::Operation *)> wanted) {
  mlir::BackwardSliceOptions options(
      [&](mlir::Operation *op) { return op->getParentOp() == loop; });
  options.inclusive = options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  llvm::SetVector<mlir::Operation *> slice;
  for (mlir::Operation &op : *loop.getBody())
    if (wanted(&op))
      (void)mlir::getBackwardSlice(&op, &slice, options);
  return slice;
}

/// Erases a slice that has been copied, but for what other ops still use.
inline void eraseSlice(const llvm::SetVector<mlir::Operation *> &slice) {
  for (mlir::Operation *op : llvm::reverse(slice))
    if (op->use_empty())
      op->erase();
}

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_LOOPS_H
