#include "gpu/analysis/Polynomial.h"

#include "gpu/ir/Launch.h"

using namespace mlir;

namespace heddle {

static constexpr size_t kMaxTerms = 64;

bool Polynomial::precedes(AffineExpr lhs, AffineExpr rhs) {
  auto getKey = [](AffineExpr expr) {
    unsigned highest = 0, nodes = 0;
    expr.walk([&](AffineExpr part) {
      ++nodes;
      if (auto symbol = dyn_cast<AffineSymbolExpr>(part))
        highest = std::max(highest, symbol.getPosition());
    });
    auto dim = dyn_cast<AffineDimExpr>(expr);
    return std::tuple(highest, nodes, expr.getKind(), tile::getConstant(expr),
                      dim ? dim.getPosition() : 0);
  };
  auto leftKey = getKey(lhs), rightKey = getKey(rhs);
  auto left = dyn_cast<AffineBinaryOpExpr>(lhs);
  if (leftKey != rightKey || !left)
    return leftKey < rightKey;
  auto right = cast<AffineBinaryOpExpr>(rhs);
  return left.getLHS() == right.getLHS()
             ? precedes(left.getRHS(), right.getRHS())
             : precedes(left.getLHS(), right.getLHS());
}

/// Products of more atoms come first, and so the constant term is the last.
bool Polynomial::ProductOrder::operator()(const Product &lhs,
                                          const Product &rhs) const {
  if (lhs.size() != rhs.size())
    return lhs.size() > rhs.size();
  return std::ranges::lexicographical_compare(lhs, rhs, precedes);
}

bool Polynomial::add(const Product &product, int64_t coefficient,
                     int64_t factor) {
  int64_t &sum = terms[product];
  if (llvm::MulOverflow(coefficient, factor, coefficient) ||
      llvm::AddOverflow(sum, coefficient, sum))
    return false;
  if (sum == 0)
    terms.erase(product);
  return terms.size() <= kMaxTerms;
}

bool Polynomial::add(const Polynomial &lhs, const Polynomial &rhs,
                     int64_t factor) {
  for (const auto &[left, leftCoefficient] : lhs.terms)
    for (const auto &[right, rightCoefficient] : rhs.terms) {
      Product product;
      std::ranges::merge(left, right, std::back_inserter(product), precedes);
      int64_t coefficient = 0;
      if (llvm::MulOverflow(leftCoefficient, rightCoefficient, coefficient) ||
          !add(product, coefficient, factor))
        return false;
    }
  return true;
}

bool Polynomial::add(AffineExpr expr, int64_t factor) {
  if (std::optional<int64_t> constant = tile::getConstant(expr))
    return add(Product(), *constant, factor);
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return add(Product{expr}, 1, factor);
  AffineExpr lhs = binary.getLHS(), rhs = binary.getRHS();
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return add(lhs, factor) && add(rhs, factor);
  case AffineExprKind::Mul: {
    std::optional<Polynomial> left = of(lhs), right = of(rhs);
    return left && right && add(*left, *right, factor);
  }
  case AffineExprKind::CeilDiv:
    return add((lhs + rhs - 1).floorDiv(rhs), factor);
  case AffineExprKind::Mod:
    return add(lhs, factor) && add(lhs.floorDiv(rhs) * -rhs, factor);
  default:
    return add(Product{expr}, 1, factor);
  }
}

std::optional<Polynomial> Polynomial::of(AffineExpr expr) {
  Polynomial polynomial(expr.getContext());
  if (!polynomial.add(expr, 1))
    return std::nullopt;
  return polynomial;
}

AffineExpr Polynomial::normalize(AffineExpr expr) {
  std::optional<Polynomial> polynomial = of(expr);
  return polynomial ? polynomial->getExpr() : expr;
}

AffineExpr Polynomial::getExpr(AffineExpr atom, AffineExpr value) const {
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (const auto &[product, coefficient] : terms) {
    AffineExpr term = getAffineConstantExpr(1, context);
    for (AffineExpr factor : product)
      term = term * (factor == atom ? value : factor);
    sum = sum + term * coefficient;
  }
  return sum;
}

/// Long division: each step takes away the leading term of what is left.
std::optional<Polynomial>
Polynomial::divideExactly(const Polynomial &divisor) const {
  if (divisor.terms.empty())
    return std::nullopt;
  const auto &[by, byCoefficient] = *divisor.terms.begin();
  Polynomial quotient(context), rest = *this;
  while (!rest.terms.empty()) {
    const auto &[leading, coefficient] = *rest.terms.begin();
    if (!std::ranges::includes(leading, by, precedes) ||
        coefficient == INT64_MIN || coefficient % byCoefficient != 0)
      return std::nullopt;
    Product product;
    std::ranges::set_difference(leading, by, std::back_inserter(product),
                                precedes);
    Polynomial step(context);
    step.terms[product] = coefficient / byCoefficient;
    if (!quotient.add(product, step.terms[product], 1) ||
        !rest.add(step, divisor, -1))
      return std::nullopt;
  }
  return quotient;
}

static void addTerms(AffineExpr expr, AffineExpr factor, Terms &terms) {
  auto add = [&](AffineExpr atom, AffineExpr coefficient) {
    AffineExpr &sum = terms[atom];
    sum = sum ? sum + coefficient : coefficient;
  };
  if (expr.isSymbolicOrConstant())
    return add(getAffineConstantExpr(1, expr.getContext()), expr * factor);
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary || expr.getKind() == AffineExprKind::FloorDiv)
    return add(expr, factor);
  AffineExpr lhs = binary.getLHS(), rhs = binary.getRHS();
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    addTerms(lhs, factor, terms);
    return addTerms(rhs, factor, terms);
  case AffineExprKind::Mul:
    return rhs.isSymbolicOrConstant() ? addTerms(lhs, factor * rhs, terms)
                                      : addTerms(rhs, factor * lhs, terms);
  case AffineExprKind::Mod:
    addTerms(lhs, factor, terms);
    return addTerms(lhs.floorDiv(rhs), -factor * rhs, terms);
  default:
    return addTerms((lhs + rhs - 1).floorDiv(rhs), factor, terms);
  }
}

Terms splitTerms(AffineExpr expr) {
  Terms terms;
  addTerms(expr, getAffineConstantExpr(1, expr.getContext()), terms);
  for (AffineExpr &coefficient : llvm::make_second_range(terms))
    coefficient = Polynomial::normalize(coefficient);
  terms.remove_if([](const auto &term) { return term.second == 0; });
  return terms;
}

} // namespace heddle
