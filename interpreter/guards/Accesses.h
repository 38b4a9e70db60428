// Which ops read and write which buffers, for the guards of steps that reorder
// them. On tensors there is nothing to ask: every dependence is an operand.
//
// The answers err on the side of a dependence. Different arguments of a
// function are taken to be different buffers.

#ifndef HEDDLE_INTERPRETER_GUARDS_ACCESSES_H
#define HEDDLE_INTERPRETER_GUARDS_ACCESSES_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle::interpreter {

struct Access {
  /// What `view` is a view of.
  mlir::Value getBuffer() const;

  /// Whether their order may matter.
  bool conflictsWith(const Access &other) const;
  /// The same, where they belong to different turns of `loop`.
  bool conflictsAcrossTurns(const Access &other, mlir::scf::ForOp loop) const;

  mlir::Operation *op;
  /// Null if the op may touch anything.
  mlir::Value view;
  bool isWrite;
};

/// Those of `root` and of the ops inside it, in order. An op's reads come
/// before its writes.
llvm::SmallVector<Access> getAccesses(mlir::Operation *root);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_ACCESSES_H
