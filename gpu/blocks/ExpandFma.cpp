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
  Type type = getRegisterType(
      getLayout(mma.getType())
          .replaceDim(kDim, depth, getMinorDim(operand) == kDim),
      getElementTypeOrSelf(operand));
  Values origin(2, arith::ConstantIndexOp::create(b, 0));
  origin[kDim] = k;
  return LoadOp::create(b, type, operand, origin, /*indices=*/ValueRange());
}

/// The operand's elements at one position along K, for each of the
/// accumulator's.
static Value spread(ImplicitLocOpBuilder &b, MmaOp mma, Value operand, int kDim,
                    int64_t k) {
  Coord origin = {0, 0};
  origin[kDim] = k;
  Layout layout =
      getLayout(mma.getType()).replaceDim(kDim, 1, /*runsAlongDim=*/false);
  Value line = ExtractOp::create(
      b, getRegisterType(layout, getElementTypeOrSelf(operand)), operand,
      ArrayRef(origin));
  return BroadcastOp::create(b, mma.getType(), line);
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
    Value column = spread(b, mma, lhs, kColumns, i),
          row = spread(b, mma, rhs, kRows, i);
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
