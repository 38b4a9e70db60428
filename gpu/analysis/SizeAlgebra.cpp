#include "gpu/analysis/SizeAlgebra.h"

#include "gpu/analysis/Polynomial.h"
#include "gpu/ir/Launch.h"

using namespace mlir;

namespace heddle {

using tile::getConstant;
using Op = SizeAlgebra::Op;

//===----------------------------------------------------------------------===//
// Proofs
//===----------------------------------------------------------------------===//

/// Proves that an expression is not negative. It puts bounds in the place of
/// the atoms, from the last to the first, until no term can be negative.
class SizeAlgebra::Prover {
public:
  explicit Prover(const SizeAlgebra &algebra) : algebra(algebra) {}

  bool prove(Expr expr) {
    std::optional<Polynomial> polynomial = Polynomial::of(expr);
    if (!polynomial || --steps < 0)
      return false;
    Expr last;
    bool isPlain = true;
    for (const auto &[product, coefficient] : polynomial->getTerms()) {
      isPlain &= coefficient > 0;
      for (Expr atom : product)
        if (!isGiven(atom) && (!last || Polynomial::precedes(last, atom)))
          last = atom;
    }
    return last ? eliminate(*polynomial, last) : isPlain;
  }

private:
  bool isGiven(Expr atom) const {
    return isa<AffineSymbolExpr>(atom) && !algebra.getDefinition(atom);
  }

  /// 1 if the polynomial rises with the atom, -1 if it falls, 0 if in doubt.
  int getSlope(const Polynomial &polynomial, Expr atom) {
    std::optional<int> slope;
    for (const auto &[product, coefficient] : polynomial.getTerms()) {
      int64_t power = llvm::count(product, atom);
      int sign = coefficient > 0 ? 1 : -1;
      if (power == 0)
        continue;
      if (power > 1 || slope.value_or(sign) != sign ||
          !llvm::all_of(product, [&](Expr other) {
            return other == atom || prove(other);
          }))
        return 0;
      slope = sign;
    }
    return slope.value_or(0);
  }

  bool eliminate(const Polynomial &polynomial, Expr atom) {
    auto holdsAt = [&](Expr value) {
      return prove(polynomial.getExpr(atom, value));
    };
    Expr zero = algebra.get(0);
    int slope = getSlope(polynomial, atom);
    const Definition *definition = algebra.getDefinition(atom);
    if (!definition) {
      auto quotient = dyn_cast<AffineBinaryOpExpr>(atom);
      if (!quotient || slope == 0)
        return false;
      Expr x = quotient.getLHS(), c = quotient.getRHS();
      if (slope > 0 && prove(x) && holdsAt(zero))
        return true;
      // c * atom is from x - c + 1 to x, and an integer above -1 is at least 0.
      Expr rest = polynomial.getExpr(atom, zero);
      Expr factor = polynomial.getExpr(atom, zero + 1) - rest;
      return prove(rest * c + factor * (slope > 0 ? x - c + 1 : x) + c - 1);
    }

    auto [op, lhs, rhs] = *definition;
    switch (op) {
    case Op::Add:
      return holdsAt(lhs + rhs);
    case Op::Min:
    case Op::Max:
      return slope == (op == Op::Min ? -1 : 1) ? holdsAt(lhs) || holdsAt(rhs)
                                               : holdsAt(lhs) && holdsAt(rhs);
    case Op::Equal:
    case Op::AtMost:
      return holdsAt(zero) && holdsAt(zero + 1);
    case Op::Mod:
      return slope != 0 && prove(rhs) && holdsAt(slope > 0 ? zero : rhs - 1);
    case Op::FloorDiv:
    case Op::CeilDiv:
      return slope != 0 && prove(lhs) && prove(rhs) &&
             holdsAt(slope > 0 ? zero : lhs);
    }
    return false;
  }

  const SizeAlgebra &algebra;
  /// Each bound may split the proof in two.
  int steps = 512;
};

bool SizeAlgebra::isAtMost(Expr lhs, Expr rhs) const {
  // Front ends end an open slice at the largest integer.
  if (lhs == INT64_MIN || rhs == INT64_MAX)
    return true;
  return Prover(*this).prove(rhs - lhs);
}

//===----------------------------------------------------------------------===//
// Symbols
//===----------------------------------------------------------------------===//

static constexpr StringLiteral kRecordName = "heddle.derived_sizes";
/// In the order of `Op`.
static constexpr StringLiteral kOpNames[] = {
    "add", "floordiv", "ceildiv", "mod", "min", "max", "equal", "at_most"};

/// An entry of the record is such as `{min = affine_map<()[s0, s1] -> (s1,
/// 1)>}`.
SizeAlgebra::SizeAlgebra(unsigned given, Operation *holder)
    : context(holder->getContext()), given(given) {
  auto record = holder->getAttrOfType<ArrayAttr>(kRecordName);
  for (Attribute entry : record ? record.getValue() : ArrayRef<Attribute>()) {
    auto fields = dyn_cast<DictionaryAttr>(entry);
    for (auto [op, name] : llvm::enumerate(kOpNames)) {
      auto attr = fields ? fields.getAs<AffineMapAttr>(name) : nullptr;
      AffineMap map = attr ? attr.getValue() : AffineMap();
      if (map && map.getNumResults() == 2 && map.getNumDims() == 0 &&
          map.getNumSymbols() <= given + definitions.size())
        derive(Op(op), map.getResult(0), map.getResult(1));
    }
  }
}

void SizeAlgebra::record(Operation *holder) const {
  Builder b(context);
  SmallVector<Attribute> entries;
  for (auto [op, lhs, rhs] : definitions)
    entries.push_back(b.getDictionaryAttr(
        b.getNamedAttr(kOpNames[int(op)],
                       AffineMapAttr::get(tile::getLaunchMap({lhs, rhs})))));
  if (!entries.empty())
    holder->setAttr(kRecordName, b.getArrayAttr(entries));
}

const SizeAlgebra::Definition *SizeAlgebra::getDefinition(Expr expr) const {
  auto symbol = dyn_cast<AffineSymbolExpr>(expr);
  return symbol && symbol.getPosition() >= given
             ? &definitions[symbol.getPosition() - given]
             : nullptr;
}

int64_t SizeAlgebra::countOperands(Expr expr) const {
  if (auto binary = dyn_cast<AffineBinaryOpExpr>(expr))
    return countOperands(binary.getLHS()) + countOperands(binary.getRHS());
  const Definition *definition = getDefinition(expr);
  return definition ? operandCounts[definition - definitions.data()] : 1;
}

AffineExpr SizeAlgebra::derive(Op op, Expr lhs, Expr rhs) {
  size_t index = llvm::find_if(definitions,
                               [&](const Definition &known) {
                                 return known.op == op && known.lhs == lhs &&
                                        known.rhs == rhs;
                               }) -
                 definitions.begin();
  if (index == definitions.size()) {
    operandCounts.push_back(countOperands(lhs) + countOperands(rhs));
    definitions.push_back({op, lhs, rhs});
  }
  return getAffineSymbolExpr(given + index, context);
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

AffineExpr SizeAlgebra::get(int64_t constant) const {
  return getAffineConstantExpr(constant, context);
}

AffineExpr SizeAlgebra::negate(Expr condition) {
  return Polynomial::normalize(1 - condition);
}

AffineExpr SizeAlgebra::fold(Op op, Expr lhs, Expr rhs) const {
  auto isLess = [&](Expr lhs, Expr rhs) {
    if (getConstant(lhs) && getConstant(rhs))
      return getConstant(lhs) < getConstant(rhs);
    return isAtMost(lhs + 1, rhs);
  };
  switch (op) {
  case Op::Add:
    return lhs == 0 ? rhs : rhs == 0 ? lhs : Expr();
  case Op::Min:
  case Op::Max:
    if (isAtMost(lhs, rhs) || isLess(lhs, rhs))
      return op == Op::Min ? lhs : rhs;
    if (isAtMost(rhs, lhs) || isLess(rhs, lhs))
      return op == Op::Min ? rhs : lhs;
    return {};
  case Op::Equal:
    if (isAtMost(lhs, rhs) && isAtMost(rhs, lhs))
      return get(1);
    return isLess(lhs, rhs) || isLess(rhs, lhs) ? get(0) : Expr();
  case Op::AtMost:
    return isAtMost(lhs, rhs) || isLess(lhs, rhs) ? get(1)
           : isLess(rhs, lhs)                     ? get(0)
                                                  : Expr();
  case Op::FloorDiv:
  case Op::CeilDiv:
  case Op::Mod:
    break;
  }

  std::optional<Polynomial> dividend = Polynomial::of(lhs);
  std::optional<Polynomial> divisor = Polynomial::of(rhs);
  if (dividend && divisor)
    if (std::optional<Polynomial> whole = dividend->divideExactly(*divisor))
      return op == Op::Mod ? get(0) : whole->getExpr();
  if (op != Op::CeilDiv && isNonNegative(lhs) && isLess(lhs, rhs))
    return op == Op::Mod ? lhs : get(0);
  int64_t constant = getConstant(rhs).value_or(0);
  if (constant < 0 && constant != INT64_MIN) {
    Expr flipped = fold(op, Polynomial::normalize(-lhs), get(-constant));
    return flipped && op == Op::Mod ? -flipped : flipped;
  }
  // MLIR multiplies divisors together with no regard for overflow.
  if (constant <= 0 || (constant > INT32_MAX && !getConstant(lhs)))
    return {};
  return op == Op::FloorDiv  ? lhs.floorDiv(rhs)
         : op == Op::CeilDiv ? lhs.ceilDiv(rhs)
                             : lhs % rhs;
}

AffineExpr SizeAlgebra::apply(Op op, Expr lhs, Expr rhs) {
  lhs = Polynomial::normalize(lhs);
  rhs = Polynomial::normalize(rhs);
  if (Expr folded = fold(op, lhs, rhs))
    return folded;
  if (llvm::is_contained({Op::Min, Op::Max, Op::Equal}, op) &&
      (getConstant(lhs) ||
       (!getConstant(rhs) && Polynomial::precedes(rhs, lhs))))
    std::swap(lhs, rhs);
  return derive(op, lhs, rhs);
}

AffineExpr SizeAlgebra::select(Expr condition, Expr ifTrue, Expr ifFalse) {
  if (getConstant(condition))
    return condition == 0 ? ifFalse : ifTrue;
  if (getDefinition(negate(condition)))
    return select(negate(condition), ifFalse, ifTrue);

  // Front ends write most minima and maxima as a comparison and a select.
  if (const Definition *test = getDefinition(condition)) {
    auto isMargin = [&, margin = test->rhs - test->lhs](Expr gap) {
      Expr excess = Polynomial::normalize(gap - margin);
      return excess == 0 || (excess == 1 && test->op == Op::AtMost);
    };
    bool picksLarger = isMargin(ifTrue - ifFalse);
    if (picksLarger || isMargin(ifFalse - ifTrue)) {
      if (test->op == Op::Equal)
        return ifFalse;
      if (test->op == Op::AtMost)
        return apply(picksLarger ? Op::Max : Op::Min, ifTrue, ifFalse);
    }
  }
  // The difference of the two might overflow.
  auto isHuge = [](Expr expr) {
    return !llvm::isInt<32>(getConstant(expr).value_or(0));
  };
  if (isHuge(ifTrue) || isHuge(ifFalse))
    return apply(Op::Add, condition * ifTrue,
                 equal(condition, get(0)) * ifFalse);
  return Polynomial::normalize(ifFalse + condition * (ifTrue - ifFalse));
}

AffineExpr SizeAlgebra::evaluate(Expr expr, function_ref<Expr(Expr)> get) {
  if (getConstant(expr))
    return expr;
  auto applyTo = [&](Op op, Expr lhs, Expr rhs) {
    lhs = evaluate(lhs, get);
    return apply(op, lhs, evaluate(rhs, get));
  };
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary) {
    if (Expr value = get(expr))
      return value;
    const Definition *known = getDefinition(expr);
    return known ? applyTo(known->op, known->lhs, known->rhs) : expr;
  }
  switch (expr.getKind()) {
  case AffineExprKind::FloorDiv:
    return applyTo(Op::FloorDiv, binary.getLHS(), binary.getRHS());
  case AffineExprKind::CeilDiv:
    return applyTo(Op::CeilDiv, binary.getLHS(), binary.getRHS());
  case AffineExprKind::Mod:
    return applyTo(Op::Mod, binary.getLHS(), binary.getRHS());
  default:
    Expr lhs = evaluate(binary.getLHS(), get);
    Expr rhs = evaluate(binary.getRHS(), get);
    return Polynomial::normalize(
        expr.getKind() == AffineExprKind::Add ? lhs + rhs : lhs * rhs);
  }
}

} // namespace heddle
