// A step of an online loop changes nothing if every score in it is -inf: no
// maximum rises, and every power is 0. Ranges.h can tell that of many steps at
// once, so a block finds its first and its last step by bisection.
//
//     for k from first to last:
//       x = if no element is masked then score else select(mask, score, -inf)

#include "gpu/blocks/ComposeMasks.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Ranges.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::tile {

using namespace arith;

static std::optional<double> getNumber(Value value) {
  FloatAttr number;
  if (matchPattern(Ranges::findScalar(value), m_Constant(&number)))
    return number.getValueAsDouble();
  return std::nullopt;
}

namespace {

/// Asks of the steps that a `Ranges` covers whether they are masked.
class Masks {
public:
  explicit Masks(Ranges &ranges) : ranges(ranges) {}

  Value changeNothing(scf::ForOp loop);

private:
  Value isNegativeInfinity(Value value);
  Value isZero(Value value);
  Value isNeutral(ReduceOp op);
  Value isEither(SelectOp select, function_ref<Value(Value)> holds);

  Ranges &ranges;
  DenseMap<Value, Value> infinite;
};

} // namespace

Value Masks::isEither(SelectOp select, function_ref<Value(Value)> holds) {
  Value first = holds(select.getTrueValue()),
        second = holds(select.getFalseValue());
  if (matchPattern(first, m_Zero()) && matchPattern(second, m_Zero()))
    return first;
  return ranges.both(
      ranges.either(first, ranges.isSurely(select.getCondition(), false)),
      ranges.either(second, ranges.isSurely(select.getCondition(), true)));
}

/// A score that -inf was added to counts, even if it was a NaN.
Value Masks::isNegativeInfinity(Value value) {
  value = Ranges::findScalar(value);
  if (std::optional<double> number = getNumber(value))
    return ranges.getBoolean(*number == -HUGE_VAL);
  if (Value known = infinite.lookup(value))
    return known;
  Operation *op = value.getDefiningOp();
  auto is = [&](unsigned operand) {
    return isNegativeInfinity(op->getOperand(operand));
  };
  auto isPositive = [&](unsigned operand) {
    return std::isfinite(getNumber(op->getOperand(operand)).value_or(NAN)) &&
           getNumber(op->getOperand(operand)) > 0.0;
  };
  Value answer;
  if (auto select = dyn_cast_if_present<SelectOp>(op))
    answer =
        isEither(select, [&](Value each) { return isNegativeInfinity(each); });
  else if (isa_and_present<AddFOp>(op))
    answer = ranges.either(is(0), is(1));
  else if (isa_and_present<SubFOp, ExtFOp>(op) ||
           (isa_and_present<TruncFOp>(op) &&
            getElementTypeOrSelf(value).getIntOrFloatBitWidth() > 8) ||
           (isa_and_present<MulFOp, DivFOp>(op) && isPositive(1)))
    answer = is(0);
  else if (isa_and_present<MulFOp>(op) && isPositive(0))
    answer = is(1);
  answer = answer ? answer : ranges.getBoolean(false);
  return infinite[value] = answer;
}

/// Only as a power of -inf: a plain 0 might yet meet a NaN.
Value Masks::isZero(Value value) {
  Operation *op = Ranges::findScalar(value).getDefiningOp();
  if (isa_and_present<math::ExpOp, math::Exp2Op>(op))
    return isNegativeInfinity(op->getOperand(0));
  if (isa_and_present<ExtFOp, TruncFOp>(op))
    return isZero(op->getOperand(0));
  if (isa_and_present<SelectOp>(op))
    for (unsigned side : {1, 2})
      if (getNumber(op->getOperand(side)) == 0.0)
        return isZero(op->getOperand(3 - side));
  // Any other factor might be infinite, as the score itself is.
  if (isa_and_present<MulFOp>(op) &&
      std::isfinite(getNumber(op->getOperand(1)).value_or(NAN)))
    return isZero(op->getOperand(0));
  return ranges.getBoolean(false);
}

Value Masks::isNeutral(ReduceOp op) {
  Operation *update = op.getBody()->back().getOperand(0).getDefiningOp();
  Value terms = op.getInputs()[0];
  if (op.getNumResults() > 1)
    return ranges.getBoolean(false);
  if (isa<MaximumFOp, MaxNumFOp>(update))
    return isNegativeInfinity(terms);
  if (isa<OrIOp>(update) && getElementTypeOrSelf(terms).isInteger(1))
    return ranges.isSurely(terms, false);
  return isa<AddFOp>(update) ? isZero(terms) : ranges.getBoolean(false);
}

/// The register tile that a product's first operand is, or was.
static Value findFactor(scf::ForOp loop, MmaOp mma) {
  for (StoreOp store : loop.getOps<StoreOp>())
    if (getBuffer(mma.getA()) &&
        getBuffer(store.getPlace()) == getBuffer(mma.getA()))
      return store.getValue();
  return mma.getA();
}

Value Masks::changeNothing(scf::ForOp loop) {
  // Each value that the loop carries must be accounted for.
  Value all = ranges.getBoolean(true);
  size_t count = 0;
  for (ReduceOp op : loop.getOps<ReduceOp>()) {
    all = ranges.both(all, isNeutral(op));
    ++count;
  }
  for (Value next : loop.getYieldedValues()) {
    if (auto wait = next.getDefiningOp<MmaWaitOp>())
      next = wait.getAccumulator();
    if (auto mma = next.getDefiningOp<MmaOp>()) {
      all = ranges.both(all, isZero(findFactor(loop, mma)));
      ++count;
    }
  }
  return count == loop.getNumResults() && collect<cf::AssertOp>(loop).empty()
             ? all
             : ranges.getBoolean(false);
}

static Value i32(ImplicitLocOpBuilder &b, int64_t value) {
  return ConstantIntOp::create(b, value, /*width=*/32);
}

/// The largest number up to `most` that `holds`, where it holds for all smaller
/// ones. That is taken for granted of 0.
static Value bisect(ImplicitLocOpBuilder &b, Value most, int64_t bits,
                    function_ref<Value(ImplicitLocOpBuilder &, Value)> holds) {
  Value top = i32(b, int64_t{1} << (bits - 1)), zero = i32(b, 0);
  Value end = i32(b, bits);
  auto search = scf::ForOp::create(b, zero, end, i32(b, 1), zero);
  auto inner = ImplicitLocOpBuilder::atBlockBegin(b.getLoc(), search.getBody());
  Value found = search.getRegionIterArg(0);
  Value candidate = OrIOp::create(
      inner, found, ShRUIOp::create(inner, top, search.getInductionVar()));
  Value fits = CmpIOp::create(inner, CmpIPredicate::sle, candidate, most);
  Value isTaken = AndIOp::create(inner, fits, holds(inner, candidate));
  scf::YieldOp::create(
      inner, ValueRange(SelectOp::create(inner, isTaken, candidate, found)));
  return search.getResult(0);
}

namespace {

class Skipper {
public:
  Skipper(KernelOp kernel, scf::ForOp loop)
      : kernel(kernel), loop(loop), b(loop.getLoc(), loop),
        step(*getConstantIntValue(loop.getStep())) {}

  void run();

private:
  bool canSkip();
  void startWithLongest();
  std::array<Value, 2> findBounds();
  void unmaskInnerSteps();
  Value countSteps(ImplicitLocOpBuilder &at, Ranges &ranges);
  /// Whether the steps with the numbers from `first` to before `end` change
  /// nothing.
  Value areMasked(ImplicitLocOpBuilder &at, Ranges &ranges, Value first,
                  Value end);
  /// A builder that stays before all that is built at `at` from now on.
  static OpBuilder standBefore(ImplicitLocOpBuilder &at) {
    return OpBuilder(ConstantIndexOp::create(at, 0));
  }

  KernelOp kernel;
  scf::ForOp loop;
  ImplicitLocOpBuilder b;
  int64_t step;
};

} // namespace

Value Skipper::countSteps(ImplicitLocOpBuilder &at, Ranges &ranges) {
  return at.createOrFold<DivUIOp>(
      at.createOrFold<AddIOp>(ranges.getSmall(loop.getUpperBound()),
                              i32(at, step - 1)),
      i32(at, step));
}

Value Skipper::areMasked(ImplicitLocOpBuilder &at, Ranges &ranges, Value first,
                         Value end) {
  Value length = i32(at, step);
  Value from = at.createOrFold<MulIOp>(first, length);
  Value to =
      at.createOrFold<SubIOp>(at.createOrFold<MulIOp>(end, length), length);
  ranges.cover(at, from, to);
  return Masks(ranges).changeNothing(loop);
}

/// Tries it in a block that is thrown away.
bool Skipper::canSkip() {
  Block scratch;
  ImplicitLocOpBuilder at(loop.getLoc(), loop.getContext());
  at.setInsertionPointToEnd(&scratch);
  Ranges ranges(loop, standBefore(at));
  Value any =
      UnrealizedConversionCastOp::create(at, at.getI32Type(), ValueRange())
          .getResult(0);
  return !matchPattern(areMasked(at, ranges, any, any), m_Zero());
}

/// If a batch's first rows skip their last step, as under a causal mask, the
/// blocks take its rows from the last.
void Skipper::startWithLongest() {
  CoordsOp coords = *kernel.getOps<CoordsOp>().begin();
  Value row = coords.getCoords().drop_back().back();
  auto uses = llvm::to_vector(llvm::make_pointer_range(row.getUses()));
  ImplicitLocOpBuilder at(loop.getLoc(), coords->getNextNode());
  IRMapping top;
  top.map(row, ConstantIndexOp::create(at, 0));
  Ranges ranges(loop, standBefore(at), top);
  Value steps = countSteps(at, ranges);
  Value rises =
      areMasked(at, ranges, at.createOrFold<SubIOp>(steps, i32(at, 1)), steps);
  AffineExpr rows = coords.getCounts().getResults().drop_back().back();
  Value turned = SelectOp::create(
      at, rises,
      materialize(at, at.getLoc(), rows - 1 - at.getAffineDimExpr(0), row),
      row);
  for (OpOperand *use : uses)
    use->set(turned);
}

/// The operand that a mask's `select` gives where nothing is masked. 0 if the
/// op is no mask.
static unsigned getUnmasked(SelectOp select) {
  auto isFill = [&](unsigned side) {
    Value value = select->getOperand(side);
    auto sum = value.getDefiningOp<AddFOp>();
    std::optional<double> own = getNumber(value),
                          other = getNumber(select->getOperand(3 - side));
    return sum ? getNumber(sum.getRhs()) == -HUGE_VAL
               : own && (!other || other == 0.0);
  };
  return isFill(2) ? 1 : isFill(1) ? 2 : 0;
}

void Skipper::unmaskInnerSteps() {
  Ranges ranges(loop, standBefore(b));
  // Maps are replaced only at the end, since the answers look into them.
  SmallVector<std::tuple<MapOp, Value, SmallVector<SelectOp>>> maps;
  auto at = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), loop.getBody());
  Value counter =
      IndexCastOp::create(at, at.getI32Type(), loop.getInductionVar());
  ranges.cover(at, counter, counter);
  for (MapOp map : loop.getOps<MapOp>()) {
    Value isClear = ranges.getBoolean(true);
    SmallVector<SelectOp> masks;
    for (SelectOp select : map.getOps<SelectOp>()) {
      unsigned side = getUnmasked(select);
      Value own =
          side ? ranges.isSurely(select.getCondition(), side == 1) : Value();
      if (own && !matchPattern(own, m_Zero())) {
        isClear = ranges.both(isClear, own);
        masks.push_back(select);
      }
    }
    if (!masks.empty())
      maps.emplace_back(map, isClear, masks);
  }
  for (auto &[map, isClear, masks] : maps) {
    at.setInsertionPoint(map);
    auto branch =
        scf::IfOp::create(at, map.getResultTypes(),
                          at.createOrFold<AndIOp>(isClear, ranges.areSmall()),
                          /*withElseRegion=*/true);
    map->replaceAllUsesWith(branch);
    at.setInsertionPointToStart(branch.thenBlock());
    IRMapping twins;
    scf::YieldOp::create(at, at.clone(*map, twins)->getResults());
    for (SelectOp select : masks) {
      Operation *twin = twins.lookup(select.getResult()).getDefiningOp();
      twin->getResult(0).replaceAllUsesWith(
          twin->getOperand(getUnmasked(select)));
    }
    at.setInsertionPointToStart(branch.elseBlock());
    map->moveBefore(scf::YieldOp::create(at, map.getResults()));
  }
}

/// One step is left even if all are masked, for the passes that peel one.
std::array<Value, 2> Skipper::findBounds() {
  Ranges ranges(loop, standBefore(b));
  Value steps = countSteps(b, ranges), zero = i32(b, 0), one = i32(b, 1);
  int64_t bits = llvm::Log2_64_Ceil(std::max<int64_t>(
      getConstantIntValue(steps).value_or((1 << 27) / step), 2));
  Value most = b.createOrFold<SubIOp>(steps, one);
  Value head =
      bisect(b, most, bits, [&](ImplicitLocOpBuilder &at, Value count) {
        return areMasked(at, ranges, zero, count);
      });
  Value tail = bisect(
      b, SubIOp::create(b, most, head), bits,
      [&](ImplicitLocOpBuilder &at, Value count) {
        return areMasked(at, ranges, SubIOp::create(at, steps, count), steps);
      });
  auto getLength = [&](Value count) -> Value {
    return IndexCastOp::create(
        b, b.getIndexType(),
        MulIOp::create(b, SelectOp::create(b, ranges.areSmall(), count, zero),
                       i32(b, step)));
  };
  return {getLength(head),
          SubIOp::create(b, loop.getUpperBound(), getLength(tail))};
}

void Skipper::run() {
  std::array<Value, 2> bounds = {loop.getLowerBound(), loop.getUpperBound()};
  std::optional<APInt> steps = loop.getStaticTripCount();
  bool skips = !(steps && steps->isOne()) && canSkip();
  if (skips) {
    startWithLongest();
    bounds = findBounds();
  }
  unmaskInnerSteps();
  loop.setLowerBound(bounds[0]);
  loop.setUpperBound(bounds[1]);
}

LogicalResult skipMasked(KernelOp kernel, const Target &) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    auto cluster = getChoice<ClusterChoiceAttr>(kernel);
    if (auto choice = takeChoice<SkipChoiceAttr>(loop)) {
      if (cluster && cluster.getRows() * cluster.getColumns() > 1)
        return emitError(choice.getStep())
               << "the blocks of a cluster must take the same steps; leave out "
                  "transform.heddle.cluster, or this step";
      Skipper(kernel, loop).run();
    }
    if (getChoice<OnlineChoiceAttr>(loop))
      composeMasks(loop);
  }
  return success();
}

} // namespace heddle::tile
