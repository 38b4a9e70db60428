#include "gpu/ir/Launch.h"

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace heddle::tile {

AffineMap getLaunchMap(ArrayRef<AffineExpr> results) {
  return AffineMap::inferFromExprList({results}, results[0].getContext())[0];
}

AffineMap getLaunchMap(unsigned dims, ArrayRef<AffineExpr> results) {
  return AffineMap::get(dims, getLaunchMap(results).getNumSymbols(), results,
                        results[0].getContext());
}

AffineExpr getSlope(AffineExpr expr, unsigned dim) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary || !expr.isFunctionOfDim(dim))
    return getAffineConstantExpr(expr.isFunctionOfDim(dim), expr.getContext());
  AffineExpr lhs = getSlope(binary.getLHS(), dim),
             rhs = getSlope(binary.getRHS(), dim);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * binary.getRHS() + rhs * binary.getLHS();
  case AffineExprKind::Mod:
    return lhs;
  default:
    return rhs;
  }
}

Value materialize(OpBuilder &b, Location loc, AffineExpr expr,
                  ValueRange dims) {
  unsigned symbols = getLaunchMap(expr).getNumSymbols();
  SmallVector<OpFoldResult> operands = getAsOpFoldResult(dims);
  for (unsigned position = 0; position < symbols; ++position) {
    operands.push_back(b.getIndexAttr(0));
    if (expr.isFunctionOfSymbol(position))
      operands.back() = ParameterOp::create(b, loc, b.getIndexType(),
                                            b.getAttr<SymbolAttr>(position))
                            .getResult();
  }
  return getValueOrCreateConstantIndexOp(
      b, loc,
      affine::makeComposedFoldedAffineApply(
          b, loc, AffineMap::get(dims.size(), symbols, expr), operands));
}

std::optional<int64_t> getConstant(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  return std::nullopt;
}

SmallVector<int64_t> tabulate(AffineExpr expr, int64_t count) {
  AffineMap map = getLaunchMap(expr);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t value) {
    SmallVector<AffineExpr> dims(
        map.getNumDims(), getAffineConstantExpr(value, expr.getContext()));
    return getConstant(expr.replaceDims(dims)).value_or(-1);
  });
}

bool isMultiple(AffineExpr expr, int64_t factor) {
  return expr.getLargestKnownDivisor() % factor == 0;
}

} // namespace heddle::tile
