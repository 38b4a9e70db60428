#include "gpu/threads/Addresses.h"

#include "gpu/analysis/Polynomial.h"

using namespace mlir;

namespace heddle::tile {

/// A launch value by itself may be negative. One that scales a position is a
/// size.
static bool isNeverNegative(AffineExpr expr, bool isFactor = false) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return isa<AffineSymbolExpr>(expr) ? isFactor
                                       : getConstant(expr).value_or(0) >= 0;
  bool scales =
      expr.getKind() != AffineExprKind::Add && !expr.isSymbolicOrConstant();
  return isNeverNegative(binary.getLHS(), isFactor) &&
         isNeverNegative(binary.getRHS(), isFactor || scales);
}

/// With r = (2^w - 1) / d, the high word of r * x is x / d, or one less.
static Value divideByReciprocal(ThreadBuilder &b, Value dividend,
                                AffineExpr by) {
  KernelOp kernel = b.getKernel();
  Type word = b.getIntegerType(kernel.getIndexBits());
  ThreadBuilder top(&kernel.getBody()->front());
  Value divisor = arith::IndexCastOp::create(
      top, word, arith::MaxSIOp::create(top, top.apply(by), top.index(1)));
  Value reciprocal = arith::DivUIOp::create(
      top, arith::ConstantIntOp::create(top, word, -1), divisor);

  Value x = arith::IndexCastOp::create(b, word, dividend);
  Value guess = arith::MulUIExtendedOp::create(b, x, reciprocal).getHigh();
  Value rest =
      arith::SubIOp::create(b, x, arith::MulIOp::create(b, guess, divisor));
  Value isShort =
      arith::CmpIOp::create(b, arith::CmpIPredicate::uge, rest, divisor);
  return arith::IndexCastOp::create(
      b, b.getIndexType(),
      arith::AddIOp::create(b, guess,
                            arith::ExtUIOp::create(b, word, isShort)));
}

/// A dimension, or a quotient.
static Value evaluateAtom(ThreadBuilder &b, AffineExpr atom,
                          ValueRange position) {
  auto quotient = dyn_cast<AffineBinaryOpExpr>(atom);
  if (!quotient || atom.getKind() != AffineExprKind::FloorDiv ||
      !isNeverNegative(quotient.getLHS()))
    return b.apply(atom, position);
  Value dividend = evaluateSeparately(b, quotient.getLHS(), position);
  if (std::optional<int64_t> divisor = getConstant(quotient.getRHS()))
    return b.createOrFold<arith::DivUIOp>(dividend, b.index(*divisor));
  return divideByReciprocal(b, dividend, quotient.getRHS());
}

Value evaluateSeparately(ThreadBuilder &b, AffineExpr expr,
                         ValueRange position) {
  auto rows = unsigned(position.size() - 2);
  // What depends on neither, on the row, on the column, and on both.
  std::array<Value, 4> parts;
  llvm::fill(parts, b.index(0));
  for (auto [atom, coefficient] : splitTerms(expr)) {
    Value &part =
        parts[atom.isFunctionOfDim(rows) + 2 * atom.isFunctionOfDim(rows + 1)];
    Value value = evaluateAtom(b, atom, position);
    part = b.createOrFold<arith::AddIOp>(
        part, b.createOrFold<arith::MulIOp>(value, b.apply(coefficient)));
  }
  Value sum = parts[0];
  for (Value part : llvm::drop_begin(parts))
    sum = b.createOrFold<arith::AddIOp>(sum, part);
  return sum;
}

} // namespace heddle::tile
