// The sorts of argument that many steps share, and what each must satisfy.
// Every failure here has been reported at the step. `what` names the argument
// in the singular, as in "tile size".

#ifndef HEDDLE_INTERPRETER_GUARDS_ARGUMENTS_H
#define HEDDLE_INTERPRETER_GUARDS_ARGUMENTS_H

#include "interpreter/Interpreter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

namespace heddle::interpreter {

using Numbers = llvm::SmallVector<int64_t>;

/// Calls `guard` with each op of the step's first handle that is an `Op`.
/// Upstream reports the others.
template <typename Op>
mlir::LogicalResult
forEachTarget(const Step &step,
              llvm::function_ref<mlir::LogicalResult(Op)> guard) {
  for (mlir::Operation *target :
       llvm::to_vector(step.state.getPayloadOps(step.op->getOperand(0))))
    if constexpr (std::is_pointer_v<Op>) {
      if (failed(guard(target)))
        return mlir::failure();
    } else if (auto op = mlir::dyn_cast<Op>(target); op && failed(guard(op))) {
      return mlir::failure();
    }
  return mlir::success();
}

/// How many ops, values or parameters a handle holds.
size_t countHeld(const Step &step, mlir::Value handle);

/// Whether the script goes on if this step fails.
bool canRecover(const Step &step);

/// The numbers that hold for one op of the step's first handle. Each is
/// written in the script, or held by a param, or computed by an op of the
/// payload; `ShapedType::kDynamic` stands for one that is not a constant.
mlir::FailureOr<Numbers> getNumbers(const Step &step, llvm::StringRef what,
                                    llvm::ArrayRef<mlir::OpFoldResult> list,
                                    mlir::Operation *target);
/// All that one handle holds.
mlir::FailureOr<Numbers> getNumbers(const Step &step, llvm::StringRef what,
                                    mlir::Value handle);
/// An array of integer attributes.
Numbers getNumbers(mlir::ArrayAttr list);

/// Each is at least `least`, which is 0 or 1, and at most `kMaxSize`.
mlir::LogicalResult checkSizes(const Step &step, llvm::StringRef what,
                               llvm::ArrayRef<int64_t> sizes, int64_t least);

mlir::LogicalResult checkNoneIsScalable(const Step &step,
                                        llvm::ArrayRef<bool> areScalable);

/// There is one for each of the op's `loops` or, if `allowsFewer`, no more.
mlir::LogicalResult checkCount(const Step &step, llvm::StringRef what,
                               size_t count, mlir::Operation *target,
                               size_t loops, bool allowsFewer = false);

/// Each is a different one of the op's `count` things, such as loops.
mlir::LogicalResult checkPositions(const Step &step, llvm::StringRef what,
                                   llvm::ArrayRef<int64_t> positions,
                                   mlir::Operation *target, size_t count,
                                   llvm::StringRef thing = "loop");

/// Empty, or an order of all `count` things.
mlir::LogicalResult checkPermutation(const Step &step, llvm::StringRef what,
                                     llvm::ArrayRef<int64_t> order,
                                     mlir::Operation *target, size_t count,
                                     llvm::StringRef thing = "loop");

/// The least or the most turns that a loop of the op can take, if that is
/// known.
std::optional<int64_t> getLoopBound(mlir::linalg::LinalgOp op, unsigned loop,
                                    mlir::presburger::BoundType side);

/// The loop never takes more than `size` turns.
mlir::LogicalResult checkCoversLoop(const Step &step, llvm::StringRef what,
                                    int64_t size, mlir::linalg::LinalgOp op,
                                    unsigned loop);

mlir::LogicalResult checkIsOnTensors(const Step &step,
                                     mlir::linalg::LinalgOp op);
mlir::LogicalResult checkIsOnBuffers(const Step &step,
                                     mlir::linalg::LinalgOp op);

/// Suspects the step if an operand has a compound index, such as `i + j`.
mlir::LogicalResult checkHasPlainIndices(const Step &step,
                                         mlir::linalg::LinalgOp op);

/// The step's name without its prefixes, such as "tile_using_for".
llvm::StringRef getShortName(mlir::Operation *step);

/// Such as "1 loop" or "3 loops".
std::string formatCount(size_t count, llvm::StringRef noun);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_ARGUMENTS_H
