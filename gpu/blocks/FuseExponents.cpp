// An online loop takes 2^((x - m) * k) of each score. One multiply-add would
// do:
//
//     2^fma(x, k, -m * k)
//
// But `m * k` is rounded, and for a finite fill such as -1e9 that error alone
// overflows. So a thread that meets a large maximum first subtracts it from its
// scores, in a branch, and then takes 0 for it. Below the limit the error is
// far less than that of the probabilities' own 16 bits.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {

using namespace arith;
using Values = SmallVector<Value>;

/// Of `m * k`, which is then within 2^-15 of the truth.
static constexpr double kLargestShift = 1024;

/// The input of the map that a value of its body is, if that has one use.
static OpOperand *getInput(Value element) {
  return element.hasOneUse() ? MapOp::findInput(element) : nullptr;
}

static void fuse(MapOp map, math::Exp2Op power) {
  auto product = power.getOperand().getDefiningOp<MulFOp>();
  auto difference =
      product ? product.getLhs().getDefiningOp<SubFOp>() : nullptr;
  FloatAttr factor;
  if (!difference || !difference->hasOneUse() ||
      !bitEnumContainsAll(power.getFastmath(), FastMathFlags::afn) ||
      !matchPattern(product.getRhs(), m_Constant(&factor)))
    return;
  OpOperand *scores = getInput(difference.getLhs()),
            *shifts = getInput(difference.getRhs());
  auto spread = shifts ? shifts->get().getDefiningOp<BroadcastOp>() : nullptr;
  if (!scores || !spread || scores->get().getDefiningOp<BroadcastOp>() ||
      getTileShape(spread.getSource())[kColumns] != 1)
    return;

  ImplicitLocOpBuilder b(power.getLoc(), map);
  auto getFloat = [&](double value) -> Value {
    return ConstantOp::create(b, b.getFloatAttr(factor.getType(), value));
  };
  RankedTensorType line = spread.getSource().getType();
  auto parts = MapOp::create(
      b, TypeRange{line.clone(b.getI1Type()), line, line},
      ValueRange(spread.getSource()), [&](ValueRange, ValueRange m) -> Values {
        Value zero = getFloat(0);
        Value scaled =
            MulFOp::create(b, m[0], getFloat(-factor.getValueAsDouble()));
        Value magnitude = math::AbsFOp::create(b, scaled);
        Value isLarge = CmpFOp::create(b, CmpFPredicate::OGT, magnitude,
                                       getFloat(kLargestShift));
        return {isLarge, SelectOp::create(b, isLarge, m[0], zero),
                SelectOp::create(b, isLarge, zero, scaled)};
      });
  Type tile = spread.getType();
  shifts->set(BroadcastOp::create(b, tile, parts.getResult(2)));
  auto branch = scf::IfOp::create(b, tile, AnyOp::create(b, parts.getResult(0)),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  Value large = BroadcastOp::create(b, tile, parts.getResult(1));
  auto centered = MapOp::create(b, tile, ValueRange{scores->get(), large},
                                [&](ValueRange, ValueRange x) -> Values {
                                  return {SubFOp::create(b, x[0], x[1])};
                                });
  scf::YieldOp::create(b, centered.getResults());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, scores->get());
  scores->set(branch.getResult(0));

  b.setInsertionPoint(power);
  power.setOperand(math::FmaOp::create(b, difference.getLhs(), product.getRhs(),
                                       difference.getRhs()));
}

LogicalResult fuseExponents(KernelOp kernel, const Target &) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel))
    if (getChoice<OnlineChoiceAttr>(loop) && !loop.getOps<MmaOp>().empty() &&
        llvm::all_of(loop.getOps<MmaOp>(),
                     [](MmaOp mma) { return getMmaShape(mma).a.isFloat(16); }))
      for (MapOp map : llvm::to_vector(loop.getOps<MapOp>()))
        for (math::Exp2Op power : collect<math::Exp2Op>(map))
          fuse(map, power);
  return success();
}

} // namespace heddle::tile
