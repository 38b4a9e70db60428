// Exact integer arithmetic on launch expressions (gpu/ir/Launch.h).
//
// Sums, products and divisions by a positive constant are affine already. Any
// other result becomes a *derived* symbol, which the launcher computes from
// earlier ones and passes like them. `x[1:]` of s1 rows has
//
//     s1 - s2     rows, where s2 = min(s1, 1)
//
// A comparison is 1 or 0. What can be proved makes no symbol: no argument's
// size is negative, so `max(s1, 0)` is s1, and `0 <= s1 - s2` is 1.

#ifndef HEDDLE_GPU_ANALYSIS_SIZEALGEBRA_H
#define HEDDLE_GPU_ANALYSIS_SIZEALGEBRA_H

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/Operation.h"

namespace heddle {

class SizeAlgebra {
public:
  using Expr = mlir::AffineExpr;

  /// As in runtime::Expr.
  enum class Op { Add, FloorDiv, CeilDiv, Mod, Min, Max, Equal, AtMost };

  struct Definition {
    Op op;
    Expr lhs, rhs;
  };

  /// Derived symbols follow the first `given`. If `holder` has a record, the
  /// symbols in it keep their numbers.
  SizeAlgebra(unsigned given, mlir::Operation *holder);
  /// Puts the definitions into an attribute, if there are any.
  void record(mlir::Operation *holder) const;

  llvm::ArrayRef<Definition> getDefinitions() const { return definitions; }
  /// Null unless `expr` is a derived symbol.
  const Definition *getDefinition(Expr expr) const;
  /// How many operands `expr` has when its derived symbols are written out.
  int64_t countOperands(Expr expr) const;

  Expr get(int64_t constant) const;
  Expr apply(Op op, Expr lhs, Expr rhs);
  Expr min(Expr lhs, Expr rhs) { return apply(Op::Min, lhs, rhs); }
  Expr max(Expr lhs, Expr rhs) { return apply(Op::Max, lhs, rhs); }
  Expr equal(Expr lhs, Expr rhs) { return apply(Op::Equal, lhs, rhs); }
  Expr atMost(Expr lhs, Expr rhs) { return apply(Op::AtMost, lhs, rhs); }
  Expr less(Expr lhs, Expr rhs) { return negate(atMost(rhs, lhs)); }
  static Expr negate(Expr condition);
  Expr select(Expr condition, Expr ifTrue, Expr ifFalse);

  /// The value of any affine expression, given those of its dimensions and
  /// symbols. Where `get` gives null, a derived symbol is computed anew from
  /// its definition, and any other stays.
  Expr evaluate(Expr expr, llvm::function_ref<Expr(Expr)> get);

  /// False where it cannot be proved.
  bool isAtMost(Expr lhs, Expr rhs) const;
  bool isNonNegative(Expr expr) const { return isAtMost(get(0), expr); }

private:
  class Prover;

  /// Null if the result needs a symbol.
  Expr fold(Op op, Expr lhs, Expr rhs) const;
  Expr derive(Op op, Expr lhs, Expr rhs);

  mlir::MLIRContext *context;
  unsigned given;
  llvm::SmallVector<Definition> definitions;
  llvm::SmallVector<int64_t> operandCounts;
};

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_SIZEALGEBRA_H
