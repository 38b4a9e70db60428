// Lets reductions that need each other's results share one loop.
//
// A sum whose terms need a finished reduction is split into what changes along
// the loop, and a factor that does not. The factor waits until the loop has
// ended. An exponential splits too, but only about the running maximum `m` of
// its argument, which keeps it at most 1:
//
//     exp(x - r) / l  =  exp(x - m)  *  exp(m - r) / l
//
// Whenever `m` rises, the sum so far is *repaired* by `exp(before - after)`.
// While `m` is still -inf, 0 stands in for it, so that a row may start with
// masked elements. The factor then gives a wholly masked row the NaN that the
// payload does.
//
// After Zhao et al., "Neptune" (arXiv 2510.08726), which inverts the terms with
// a solver instead.

#ifndef HEDDLE_TRANSFORMS_ONLINE_REPAIR_H
#define HEDDLE_TRANSFORMS_ONLINE_REPAIR_H

#include "gpu/Refusal.h"
#include "transforms/online/Formulas.h"

namespace heddle::online {

/// A value that the loop carries. None of its formulas needs a finished fold.
struct Running {
  mlir::OperationName update;
  /// Inputs that stand for it, at the start of a step and at the end.
  mlir::Value before, after;
  /// A constant.
  mlir::Value start;
  mlir::Value term;
  /// What `before` is multiplied by. Null if it stays as it is.
  mlir::Value repair = {};
  /// The exponential in the term, which the repair is for.
  mlir::Value power = {};
};

class Repairer {
public:
  /// `mayBeEmpty` says that the loop may have no element, and `mayUnscale` that
  /// the scores need not be rounded as the payload rounds them.
  Repairer(Formulas &formulas, bool mayBeEmpty, bool mayUnscale)
      : f(formulas), mayBeEmpty(mayBeEmpty), mayUnscale(mayUnscale) {}

  /// The value in terms of `after` at the last step. It must not change along
  /// the loop. After a refusal, the builder of the formulas has the culprit's
  /// location.
  llvm::Expected<mlir::Value> finish(mlir::Value value);
  /// The same for a contraction that adds to `start` the products of `operand`
  /// with something else. This call comes last, and so does its sum in
  /// `running`.
  llvm::Expected<mlir::Value> finishProduct(mlir::Value operand,
                                            mlir::Value start);

  /// Each comes after those that its formulas need.
  std::deque<Running> running;

private:
  /// A term as `rest * factor`, or 0 unless `isKept`.
  struct Parts {
    /// The first changes along the loop. Each of the three may be null.
    mlir::Value rest = {}, factor = {}, isKept = {};
    mlir::Value repair = {}, power = {};
  };

  /// A maximum that is kept as that of `unscaled`, times `scale`.
  struct Maximum {
    mlir::Value of, unscaled;
    double scale;
    size_t position;
  };

  Running &carry(mlir::OperationName update, mlir::Value term);
  llvm::Error reject(mlir::Value value, llvm::StringRef reason);
  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs);

  llvm::Expected<mlir::Value> finishFold(mlir::Value value);
  Running &carrySum(const Parts &parts, mlir::Value term, mlir::Type type);
  mlir::Value finishSum(const Parts &parts, const Running &sum);
  const Fold *findMaximum(mlir::Value of) const;
  Maximum carryMaximum(const Fold &fold);
  mlir::Value finishMaximum(const Maximum &maximum);
  mlir::Value unscale(mlir::Value score, double &scale, bool isRounded);
  mlir::Value unscaleOp(mlir::Operation *op, double &scale, bool isRounded);

  llvm::Expected<Parts> split(mlir::Value term);
  llvm::Expected<Parts> splitSelection(mlir::arith::SelectOp op);
  llvm::Expected<Parts> splitPower(mlir::Operation *op);
  void normalize(Parts &parts);

  Formulas &f;
  bool mayBeEmpty, mayUnscale;
  llvm::DenseMap<mlir::Value, mlir::Value> finished;
  llvm::SmallVector<Maximum> maxima;
};

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_REPAIR_H
