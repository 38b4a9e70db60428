#include "gpu/ir/Launch.h"

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace heddle::tile {

AffineMap getLaunchMap(ArrayRef<AffineExpr> results) {
  return AffineMap::inferFromExprList({results}, results[0].getContext())[0];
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

bool isMultiple(AffineExpr expr, int64_t factor) {
  return expr.getLargestKnownDivisor() % factor == 0;
}

} // namespace heddle::tile
