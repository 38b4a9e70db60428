// What some linalg ops compute, as scalar formulas of one op's loops.
//
// The ops, their reshapes and their broadcasts are gone. A softmax of a matrix
// `x`, however it was written, is
//
//     %x = read x[i, j]
//     %m = fold maximumf %x from -inf
//     %p = math.exp (arith.subf %x, %m)
//     %l = fold addf %p from 0
//     arith.divf %p, %l
//
// The scalar ops are MLIR's own, in a block that is part of no module, and all
// else is an argument of that block. Equal formulas are one value.

#ifndef HEDDLE_TRANSFORMS_ONLINE_FORMULAS_H
#define HEDDLE_TRANSFORMS_ONLINE_FORMULAS_H

#include "gpu/analysis/IndexAlgebra.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <deque>
#include <variant>

namespace heddle::online {

/// An element of a tensor. With no coordinates, the payload's value itself.
struct Read {
  mlir::Value source;
  Coordinates at = {};

  bool operator==(const Read &) const = default;
};

/// The index along a loop.
struct Position {
  unsigned loop;

  bool operator==(const Position &) const = default;
};

/// How long the loop is that the folds go along.
struct Length {
  bool operator==(const Length &) const = default;
};

/// An element of a contraction. Only its second input changes along the folds'
/// loop, and `isSwapped` says that the op has that one first.
struct Product {
  mlir::Operation *op;
  std::array<Read, 2> inputs;
  bool isSwapped;
  mlir::Value start;

  bool operator==(const Product &) const = default;
};

/// The finished result of a reduction. `update` is such an op as `arith.addf`.
struct Fold {
  mlir::OperationName update;
  mlir::Value term, start;

  bool operator==(const Fold &) const = default;
};

/// A value that whoever emits the formula has a tensor for. No two are equal.
struct Given {
  bool operator==(const Given &) const { return false; }
};

using Input = std::variant<Read, Position, Length, Product, Fold, Given>;

class Formulas {
public:
  /// Folds go `along` that loop.
  Formulas(mlir::Location loc, unsigned along);

  mlir::Value add(const Input &input, mlir::Type type);
  /// Null unless the value is such an input.
  template <typename Kind>
  const Kind *get(mlir::Value value) const {
    auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
    return argument ? std::get_if<Kind>(&inputs[argument.getArgNumber()])
                    : nullptr;
  }
  mlir::ValueRange getInputs() { return block.getArguments(); }

  template <typename Op, typename... Arguments>
  mlir::Value make(Arguments &&...arguments) {
    return intern(Op::create(b, std::forward<Arguments>(arguments)...))[0];
  }
  mlir::Value getFloat(mlir::Type type, double value);
  /// Widens or rounds a float.
  mlir::Value convert(mlir::Value value, mlir::Type type);
  mlir::Value combine(mlir::OperationName update, mlir::Value lhs,
                      mlir::Value rhs);
  /// The results of the same op on other operands.
  llvm::SmallVector<mlir::Value> clone(mlir::Operation *op,
                                       mlir::ValueRange operands);
  /// The same formula, with what `replace` gives in place of any part for which
  /// that is not null.
  mlir::Value rewrite(mlir::Value value,
                      llvm::function_ref<mlir::Value(mlir::Value)> replace);

  /// Whether the value changes along the folds' loop.
  bool varies(mlir::Value value) const { return varying.contains(value); }
  bool needsFold(mlir::Value value) const { return folded.contains(value); }
  /// The inputs that it is computed from, without those of the folds.
  llvm::SmallVector<mlir::Value> findInputs(mlir::Value value) const;

  /// Its location is that of the next op.
  mlir::ImplicitLocOpBuilder b;
  const unsigned along;

private:
  llvm::SmallVector<mlir::Value> intern(mlir::Operation *op);

  mlir::Block block;
  std::deque<Input> inputs;
  llvm::DenseSet<mlir::Value> varying, folded;
};

/// The value of a float constant.
std::optional<double> matchFloat(mlir::Value value);

/// What a value was before it was widened.
mlir::Value skipExtensions(mlir::Value value);

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_FORMULAS_H
