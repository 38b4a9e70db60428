// The one kind of branch that passes add to a block's loops.

#ifndef HEDDLE_GPU_BLOCKS_BRANCH_H
#define HEDDLE_GPU_BLOCKS_BRANCH_H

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

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_BRANCH_H
