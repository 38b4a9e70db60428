// A product becomes a loop along K. In each turn a thread fetches a few columns
// of A at its own rows, and as many rows of B at its own columns, and adds
// their outer products to its accumulators.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

/// How far one turn goes along K: a wide access, if the runs go that way.
static constexpr int64_t kDepth = 4;

/// `depth` positions along K, from `k`, of an operand whose K is `kDim`.
static Value fetch(ImplicitLocOpBuilder &b, MmaOp mma, int kDim, Value k,
                   int64_t depth) {
  Value operand = kDim == kColumns ? mma.getA() : mma.getB();
  auto window = operand.getDefiningOp<WindowOp>();
  int minor = window ? window.getView().getMinorDim()
                     : int(operand.getDefiningOp<AllocOp>().getMinor());
  Type type = getRegisterType(
      getLayout(mma.getType()).replaceDim(kDim, depth, minor == kDim),
      getElementTypeOrSelf(operand));
  if (window) {
    Values origin = window.getOrigin();
    Value &moved = origin[origin.size() - 2 + kDim];
    moved = affine::AffineApplyOp::create(
        b, b.getAffineDimExpr(0) + b.getAffineDimExpr(1), ValueRange{moved, k});
    return LoadOp::create(b, type, window.getView(), origin,
                          window.getInBounds());
  }
  Values at(2, arith::ConstantIndexOp::create(b, 0));
  at[kDim] = k;
  return ReadOp::create(b, type, operand,
                        kDim == kColumns ? mma.getASlot() : mma.getBSlot(),
                        at[kRows], at[kColumns]);
}

static Value widen(ImplicitLocOpBuilder &b, MmaOp mma, Value tile) {
  Type wide = getElementTypeOrSelf(mma.getType());
  auto body = [&](ValueRange, ValueRange elements) -> Values {
    return {convertScalarToDtype(b, b.getLoc(), elements[0], wide,
                                 mma.getIsUnsigned())};
  };
  return MapOp::create(b, cast<ShapedType>(tile.getType()).clone(wide), tile,
                       body)
      .getResult(0);
}

static void expand(MmaOp mma) {
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  MmaShape shape = getMmaShape(mma);
  int64_t depth = std::gcd(shape.k, kDepth);
  auto index = [&](int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  };
  auto loop = scf::ForOp::create(b, index(0), index(shape.k), index(depth),
                                 ValueRange(mma.getAccumulator()));
  b.setInsertionPointToStart(loop.getBody());
  Value k = loop.getInductionVar(), sum = loop.getRegionIterArg(0);
  Value lhs = widen(b, mma, fetch(b, mma, kColumns, k, depth));
  Value rhs = widen(b, mma, fetch(b, mma, kRows, k, depth));

  auto multiplyAdd = [&](ValueRange, ValueRange x) -> Values {
    if (isa<FloatType>(shape.accumulator))
      return {math::FmaOp::create(b, x[0], x[1], x[2])};
    return {
        arith::AddIOp::create(b, arith::MulIOp::create(b, x[0], x[1]), x[2])};
  };
  for (int64_t i = 0; i < depth; ++i) {
    Value column =
        ExtractOp::create(b, mma.getType(), lhs, {0, i}, {shape.m, 1});
    Value row = ExtractOp::create(b, mma.getType(), rhs, {i, 0}, {1, shape.n});
    sum = MapOp::create(b, mma.getType(), ValueRange{column, row, sum},
                        multiplyAdd)
              .getResult(0);
  }
  scf::YieldOp::create(b, sum);
  mma.replaceAllUsesWith(loop.getResult(0));
  mma.erase();
}

LogicalResult expandFma(KernelOp kernel, const Target &) {
  for (MmaOp mma : collect<MmaOp>(kernel))
    if (usesFma(mma.getChoiceAttr()))
      expand(mma);
  return success();
}

} // namespace heddle::tile
