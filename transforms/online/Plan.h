// How the ops between some producers and a sum would share the sum's loop. To
// make a plan changes nothing.
//
// The sum is a contraction, whose first input the producers lead to, or another
// reduction. It may be tiled already, and then reads slices of that input.

#ifndef HEDDLE_TRANSFORMS_ONLINE_PLAN_H
#define HEDDLE_TRANSFORMS_ONLINE_PLAN_H

#include "transforms/online/Repair.h"
#include "transforms/online/Tracer.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

namespace heddle::online {

class Plan {
public:
  /// Whether the op could be a plan's sum.
  static llvm::Error checkSum(mlir::Operation *op);

  /// The producers are of one block.
  Plan(mlir::linalg::LinalgOp sum, llvm::ArrayRef<mlir::Operation *> producers);
  llvm::Error analyze();
  /// The same, as a step's failure with a note at the op that is in the way.
  mlir::DiagnosedSilenceableFailure analyzeFor(mlir::Operation *step);

  /// The slices by which an operand of the sum comes from a tensor before
  /// `top`, from the last to the first, and that tensor.
  llvm::SmallVector<mlir::Operation *> getSlices(mlir::Value operand) const;
  mlir::Value getWhole(mlir::Value operand) const;
  /// The extent of each loop, before `top`.
  llvm::SmallVector<mlir::OpFoldResult>
  createExtents(mlir::ImplicitLocOpBuilder &b) const;

  /// Whether the running value is the sum of a contraction.
  bool multiplies(const Running &each) const {
    return isProduct && &each == &running.back();
  }
  const Coordinates &getIndices(const Running &each) const {
    return multiplies(each) ? wide : narrow;
  }

  /// Erases the members and the masks that nothing needs any more.
  void eraseMembers(mlir::RewriterBase &rewriter) const;

  mutable mlir::linalg::LinalgOp sum;
  /// What holds the sum in the producers' block. It may be the sum itself.
  mlir::Operation *top;
  bool isProduct;
  /// The sum's loops along a contraction's tile, or -1.
  int rows = -1, columns = -1;
  /// The indices of a term, of the sum's result, and of a running value.
  Coordinates full, wide, narrow;

  Indices indices;
  Formulas formulas;
  std::deque<Running> running;
  /// The sum's result in terms of the running values, and of `start`. That is a
  /// constant, or stands for the sum's initial value.
  mlir::Value start, result;

  /// A tensor that other ops read, and that follows from the running values.
  struct Export {
    /// Its sizes still come from where they did, which may be earlier.
    void replaceWith(mlir::Value other) const;

    mlir::Value tensor, formula;
    Coordinates at;
  };
  /// Members, which lie in the order of `narrow`; and the slices of members
  /// that a block's epilogue takes.
  llvm::SmallVector<Export> exports, slices;
  /// A member that changes along the loop and that others need too, or null.
  /// It will be computed twice.
  mlir::Operation *kept = nullptr;

private:
  llvm::Error traceSum();
  llvm::Error checkLengths();
  void traceSlices();
  bool canExport() const;
  bool leadsToTop(mlir::Operation *op) const;
  void findExports();
  void dropUnneeded();

  llvm::SmallVector<mlir::Operation *> producers;
  Tracer tracer;
  std::optional<Repairer> repairer;
  /// The first input of a contraction, or the fold of another sum.
  mlir::Value term;
  llvm::DenseSet<mlir::OpOperand *> replaced;
};

/// Erases an op if it is needed only for the sizes of its results, which then
/// come from its operands.
bool eraseIfOnlyMeasured(mlir::RewriterBase &rewriter, mlir::Operation *op);

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_PLAN_H
