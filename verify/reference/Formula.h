// A value in the body of a linalg op, as a function of the op's loops.

#ifndef HEDDLE_VERIFY_REFERENCE_FORMULA_H
#define HEDDLE_VERIFY_REFERENCE_FORMULA_H

#include "verify/reference/LazyTensor.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SmallBitVector.h"

namespace heddle::reference {

/// The present contents of a value from outside the body.
using Lookup = llvm::function_ref<LazyTensor(mlir::Value)>;

/// The element at coordinates that the payload computed. Throws
/// `runtime::Error`, at the place of `op`, if they are out of bounds.
Interval gather(mlir::Operation *op, const LazyTensor &source,
                llvm::ArrayRef<Interval> coordinates);

class Formula {
public:
  /// Whether a formula can hold an op of a body.
  static bool supports(mlir::Operation *op);

  /// Holds only the ops that `value` needs.
  Formula(mlir::linalg::LinalgOp op, mlir::Value value, Lookup lookup);

  /// `accumulators` has the present value of each init operand.
  Interval evaluate(PointRef loops, llvm::ArrayRef<Interval> accumulators = {});

  /// What the value depends on.
  const llvm::SmallBitVector &getLoops() const { return usedLoops; }
  const llvm::SmallBitVector &getAccumulators() const {
    return usedAccumulators;
  }
  llvm::ArrayRef<LazyTensor> getSources() const { return sources; }

private:
  struct Frame {
    PointRef loops;
    llvm::ArrayRef<Interval> accumulators, operands;
  };
  using Function = std::function<Interval(const Frame &)>;
  struct Step {
    Function function;
    /// Positions of earlier steps.
    llvm::SmallVector<unsigned, 3> operands;
  };

  unsigned addSteps(mlir::Value value, Lookup lookup);
  Function readOperand(mlir::OpOperand &operand, Lookup lookup);
  Step translate(mlir::OpResult result, Lookup lookup);

  mlir::linalg::LinalgOp op;
  std::vector<Step> steps;
  std::vector<Interval> results;
  llvm::DenseMap<mlir::Value, unsigned> positions;
  llvm::SmallBitVector usedLoops, usedAccumulators;
  llvm::SmallVector<LazyTensor> sources;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_FORMULA_H
