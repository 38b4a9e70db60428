// What a view says about neighbouring elements.

#include "gpu/ir/Tile.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

LogicalResult ViewAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t, Type, AffineMap sizes,
                               AffineMap strides, AffineMap offset,
                               AffineMap plus, AffineMap bounds) {
  unsigned rank = sizes.getNumResults();
  if (rank < 2 || strides.getNumResults() != rank ||
      offset.getNumResults() != 1 || sizes.getNumDims() ||
      strides.getNumDims() || offset.getNumDims())
    return emitError() << "a view has two or more sizes, a stride for each, "
                          "and one offset, all of launch values";
  if (plus && (plus.getNumDims() != rank || plus.getNumResults() != 1))
    return emitError() << "a view's 'plus' is one function of a position";
  if (bounds && (bounds.getNumDims() != rank || bounds.getNumResults() % 2))
    return emitError()
           << "a view's bounds are pairs of functions of a position";
  return success();
}

AffineExpr ViewAttr::getAddress() const {
  AffineExpr sum = getPlus() ? getPlus().getResult(0)
                             : getAffineConstantExpr(0, getContext());
  for (auto [dim, stride] : llvm::enumerate(getStrides().getResults()))
    sum = sum + getAffineDimExpr(dim, getContext()) * stride;
  return sum;
}

AffineExpr ViewAttr::getTileSize(int dim) const {
  return getSizes().getResult(getRank() - 2 + dim);
}

AffineExpr ViewAttr::getTileStride(int dim) const {
  unsigned position = getRank() - 2 + dim;
  AffineExpr stride = getStrides().getResult(position);
  return getPlus() ? stride + getSlope(getPlus().getResult(0), position)
                   : stride;
}

int ViewAttr::getMinorDim() const {
  return getTileStride(kRows) == 1 && getTileStride(kColumns) != 1 ? kRows
                                                                   : kColumns;
}

namespace {

/// Along a run of elements, an expression starts at a multiple of `divisor`,
/// and rises by `slope` with each.
struct Progression {
  int64_t divisor, slope;

  /// Whether it counts up from a multiple of `length`, and so passes no other.
  bool countsUp(int64_t length) const {
    return slope == 1 && divisor % length == 0;
  }
};

} // namespace

/// For a run of `length` positions along `dim`, from a multiple of `length`.
/// Nothing if the expression may not rise evenly.
static std::optional<Progression> follow(AffineExpr expr, unsigned dim,
                                         int64_t length) {
  if (!expr.isFunctionOfDim(dim))
    return Progression{std::gcd(expr.getLargestKnownDivisor(), length), 0};
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return Progression{length, 1};
  AffineExpr right = binary.getRHS();
  auto lhs = follow(binary.getLHS(), dim, length),
       rhs = follow(right, dim, length);
  if (!lhs || !rhs)
    return std::nullopt;
  int64_t common = std::gcd(lhs->divisor, rhs->divisor);
  if (expr.getKind() == AffineExprKind::Add)
    return Progression{common, lhs->slope + rhs->slope};
  if (expr.getKind() == AffineExprKind::Mul) {
    if (rhs->slope || (lhs->slope && !getConstant(right)))
      return std::nullopt;
    return Progression{std::gcd(lhs->divisor * rhs->divisor, length),
                       lhs->slope * getConstant(right).value_or(0)};
  }
  if (lhs->slope && (!lhs->countsUp(length) || common % length ||
                     expr.getKind() == AffineExprKind::CeilDiv))
    return std::nullopt;
  return expr.getKind() == AffineExprKind::Mod ? Progression{common, lhs->slope}
                                               : Progression{1, 0};
}

static bool hasRunsOf(ViewAttr view, int64_t length) {
  unsigned dim = view.getRank() - 2 + view.getMinorDim();
  auto address =
      follow(view.getAddress() + view.getOffset().getResult(0), dim, length);
  if (!address || !address->countsUp(length))
    return false;
  AffineMap bounds = view.getBounds();
  for (unsigned i = 0; bounds && i < bounds.getNumResults(); i += 2) {
    auto index = follow(bounds.getResult(i), dim, length);
    auto limit = follow(bounds.getResult(i + 1), dim, length);
    if (!index || !limit || limit->slope ||
        (index->slope && (!index->countsUp(length) || limit->divisor % length)))
      return false;
  }
  return true;
}

int64_t ViewAttr::getRunAlignment() const {
  int64_t length = kChunkBytes / getElementBytes(getElementType());
  while (length > 1 && !hasRunsOf(*this, length))
    length /= 2;
  return length;
}

} // namespace heddle::tile
