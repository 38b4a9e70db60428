#include "gpu/ir/Launch.h"

#include "gpu/ir/Tile.h"

using namespace mlir;

namespace heddle::tile {

AffineMap getLaunchMap(ArrayRef<AffineExpr> results) {
  return AffineMap::inferFromExprList({results}, results[0].getContext())[0];
}

OpFoldResult materialize(OpBuilder &b, Location loc, AffineExpr launchExpr) {
  AffineMap map = getLaunchMap(launchExpr);
  SmallVector<OpFoldResult> symbols(map.getNumSymbols(), b.getIndexAttr(0));
  for (unsigned position = 0; position < symbols.size(); ++position)
    if (map.isFunctionOfSymbol(position))
      symbols[position] = ParameterOp::create(b, loc, b.getIndexType(),
                                              b.getAttr<SymbolAttr>(position))
                              .getResult();
  return affine::makeComposedFoldedAffineApply(b, loc, map, symbols);
}

std::optional<int64_t> getConstant(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  return std::nullopt;
}

} // namespace heddle::tile
