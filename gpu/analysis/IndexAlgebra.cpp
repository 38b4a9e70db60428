#include "gpu/analysis/IndexAlgebra.h"

#include "gpu/analysis/Polynomial.h"
#include "gpu/ir/Launch.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

static AffineExpr sumTerms(const Terms &terms, MLIRContext *context) {
  auto sorted = llvm::to_vector(terms);
  llvm::sort(sorted, [](const auto &lhs, const auto &rhs) {
    return lhs.first != 1 &&
           (rhs.first == 1 || Polynomial::precedes(lhs.first, rhs.first));
  });
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (auto [atom, coefficient] : sorted)
    sum = sum + atom * coefficient;
  return sum;
}

AffineExpr IndexAlgebra::simplify(AffineExpr expr) const {
  AffineExpr sum = getAffineConstantExpr(0, expr.getContext());
  for (auto [atom, coefficient] : splitTerms(expr)) {
    auto quotient = dyn_cast<AffineBinaryOpExpr>(atom);
    sum =
        sum + (quotient ? divide(simplify(quotient.getLHS()), quotient.getRHS())
                        : atom) *
                  coefficient;
  }
  return sumTerms(splitTerms(sum), expr.getContext());
}

AffineExpr IndexAlgebra::findLargest(AffineExpr expr) const {
  AffineExpr sum = getAffineConstantExpr(0, expr.getContext());
  for (auto [atom, coefficient] : splitTerms(expr)) {
    AffineExpr largest = atom;
    if (auto position = dyn_cast<AffineDimExpr>(atom)) {
      largest = getExtent(position.getPosition());
      largest = largest ? largest - 1 : largest;
    } else if (auto quotient = dyn_cast<AffineBinaryOpExpr>(atom)) {
      largest = quotient.getKind() == AffineExprKind::FloorDiv &&
                        getConstant(quotient.getRHS()) > 0
                    ? findLargest(quotient.getLHS())
                    : AffineExpr();
      largest = largest ? largest.floorDiv(quotient.getRHS()) : largest;
    }
    if (!largest || getConstant(coefficient).value_or(-1) < 0)
      return {};
    sum = sum + coefficient * largest;
  }
  return sum;
}

bool IndexAlgebra::isSurelyBelow(AffineExpr expr, AffineExpr limit) const {
  AffineExpr largest = findLargest(expr);
  return largest && getConstant(Polynomial::normalize(limit - largest)) > 0;
}

AffineExpr IndexAlgebra::divide(AffineExpr dividend, AffineExpr divisor) const {
  std::optional<Polynomial> by = Polynomial::of(divisor);
  AffineExpr whole = getAffineConstantExpr(0, divisor.getContext());
  Terms rest;
  for (auto [atom, coefficient] : splitTerms(dividend)) {
    std::optional<Polynomial> part = Polynomial::of(coefficient);
    if (part = part && by ? part->divideExactly(*by) : std::nullopt; part)
      whole = whole + atom * part->getExpr();
    else
      rest[atom] = coefficient;
  }
  AffineExpr left = sumTerms(rest, divisor.getContext());
  if (left == 0 || isSurelyBelow(left, divisor))
    return whole;
  // The low digits of the dividend do not count: (4 * x + y) floordiv 32 is
  // x floordiv 8, if y is below 4.
  for (AffineExpr coefficient : llvm::make_second_range(rest)) {
    int64_t unit = std::gcd(getConstant(divisor).value_or(1),
                            getConstant(coefficient).value_or(1));
    Terms high, low;
    for (auto [atom, own] : rest) {
      if (std::optional<int64_t> number = getConstant(own);
          number && *number % unit == 0)
        high[atom] =
            getAffineConstantExpr(*number / unit, divisor.getContext());
      else
        low[atom] = own;
    }
    if (unit > 1 &&
        isSurelyBelow(sumTerms(low, divisor.getContext()),
                      getAffineConstantExpr(unit, divisor.getContext())))
      return whole + divide(sumTerms(high, divisor.getContext()),
                            divisor.floorDiv(unit));
  }
  if (auto inner = dyn_cast<AffineBinaryOpExpr>(left);
      inner && left.getKind() == AffineExprKind::FloorDiv &&
      !left.isSymbolicOrConstant())
    return whole + divide(inner.getLHS(),
                          Polynomial::normalize(inner.getRHS() * divisor));
  return whole + left.floorDiv(divisor);
}

Coordinates IndexAlgebra::split(AffineExpr index,
                                ArrayRef<AffineExpr> shape) const {
  Coordinates at(shape.size(), index);
  for (size_t dim = shape.size(); dim-- > 1;) {
    at[dim - 1] = divide(at[dim], Polynomial::normalize(shape[dim]));
    at[dim] = simplify(at[dim] - at[dim - 1] * shape[dim]);
  }
  return at;
}

AffineExpr IndexAlgebra::join(ArrayRef<AffineExpr> at,
                              ArrayRef<AffineExpr> shape) const {
  AffineExpr index = at.front();
  for (auto [inner, size] : llvm::zip(at.drop_front(), shape.drop_front()))
    index = index * size + inner;
  return simplify(index);
}

Coordinates IndexAlgebra::splitGroups(ArrayRef<AffineExpr> at,
                                      ArrayRef<ReassociationIndices> groups,
                                      ArrayRef<AffineExpr> shape,
                                      MLIRContext *context) const {
  Coordinates parts(shape.size(), getAffineConstantExpr(0, context));
  for (auto [index, group] : llvm::zip(at, groups)) {
    // In a block's tile, the only dimension that is not 1 may have no known
    // size.
    auto dims = llvm::filter_to_vector(
        group, [&](int64_t dim) { return !shape[dim] || shape[dim] != 1; });
    auto sizes =
        llvm::map_to_vector(dims, [&](int64_t dim) { return shape[dim]; });
    for (auto [dim, part] : llvm::zip(dims, split(index, sizes)))
      parts[dim] = part;
  }
  return parts;
}

Coordinates IndexAlgebra::joinGroups(ArrayRef<AffineExpr> at,
                                     ArrayRef<ReassociationIndices> groups,
                                     ArrayRef<AffineExpr> shape) const {
  Coordinates joined;
  for (const ReassociationIndices &group : groups) {
    Coordinates parts, sizes;
    for (int64_t dim : group)
      if (!shape[dim] || shape[dim] != 1) {
        parts.push_back(at[dim]);
        sizes.push_back(shape[dim]);
      }
    joined.push_back(parts.empty()
                         ? getAffineConstantExpr(0, at[0].getContext())
                         : join(parts, sizes));
  }
  return joined;
}

bool canRegroup(ArrayRef<ReassociationIndices> groups,
                ArrayRef<AffineExpr> shape) {
  return llvm::all_of(groups, [&](const ReassociationIndices &group) {
    auto dims = llvm::filter_to_vector(
        group, [&](int64_t dim) { return !shape[dim] || shape[dim] != 1; });
    return dims.empty() ||
           llvm::all_of(llvm::drop_begin(dims),
                        [&](int64_t dim) { return bool(shape[dim]); });
  });
}

} // namespace heddle
