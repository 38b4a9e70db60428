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

/// Moves an op above another in its block, with all there that it needs.
inline void hoist(mlir::Operation *op, mlir::Operation *above) {
  if (!op || op->getBlock() != above->getBlock() || op->isBeforeInBlock(above))
    return;
  for (mlir::Value operand : op->getOperands())
    hoist(operand.getDefiningOp(), above);
  op->moveBefore(above);
}

/// Work that a loop does some turns before the rest of a turn's.
struct EarlyWork {
  llvm::SetVector<mlir::Operation *> ops;
  int64_t turns;
  /// The op of the loop that each comes just before.
  std::function<mlir::Operation *(mlir::Operation *)> getSuccessor;
  /// Whether the last turns do the last of this work again, and so need no
  /// branch.
  bool isRepeatedAtEnd = false;
};

/// Software pipelining: the first turns' work goes before the loop, and each
/// turn does a later one's.
void runAhead(mlir::scf::ForOp loop, const EarlyWork &work, mlir::Location loc);

/// Erases a slice that has been copied, but for what other ops still use.
inline void eraseSlice(const llvm::SetVector<mlir::Operation *> &slice) {
  for (mlir::Operation *op : llvm::reverse(slice))
    if (op->use_empty())
      op->erase();
}

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_LOOPS_H
