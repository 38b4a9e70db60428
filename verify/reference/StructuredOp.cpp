// The results of a linalg op, straight from its indexing maps and its body.

#include "verify/reference/StructuredOp.h"

#include "support/Message.h"
#include "verify/reference/Online.h"
#include "verify/reference/ScalarOps.h"
#include "verify/reference/Scales.h"
#include "verify/reference/Signature.h"
#include "verify/reference/Sum.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace heddle::reference {
namespace {

using linalg::LinalgOp;

/// The loops of an op, as one of its results sees them.
struct LoopNest {
  LoopNest(PointRef sizes, AffineMap resultMap) : sizes(sizes) {
    for (unsigned loop = 0; loop < sizes.size(); ++loop)
      if (!resultMap.isFunctionOfDim(loop)) {
        reducing.push_back(loop);
        reducingSizes.push_back(sizes[loop]);
      }
    for (auto [dimension, expr] : llvm::enumerate(resultMap.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(expr))
        fixed.emplace_back(loop.getPosition(), dimension);
    turns = runtime::countElements(PointRef(reducingSizes).vec());
  }

  /// The loops' values at the given turn of an element's reduction.
  Point getLoops(PointRef element, int64_t turn = 0) const {
    Point loops(sizes.size());
    for (auto [loop, dimension] : fixed)
      loops[loop] = element[dimension];
    if (turn != 0)
      for (auto [loop, at] : llvm::zip(reducing, getPoint(reducingSizes, turn)))
        loops[loop] = at;
    return loops;
  }

  /// To the next turn.
  void advance(Point &loops) const {
    for (unsigned loop : llvm::reverse(reducing)) {
      if (++loops[loop] < sizes[loop])
        return;
      loops[loop] = 0;
    }
  }

  /// How many values the fixed loops among `used` can take.
  double countValues(const llvm::SmallBitVector &used) const {
    double count = 1;
    for (unsigned loop : llvm::make_first_range(fixed))
      count *= used[loop] ? sizes[loop] : 1;
    return count;
  }
  double countElements() const {
    return countValues(llvm::SmallBitVector(sizes.size(), true));
  }

  Point sizes, reducingSizes;
  /// Each loop that the result has, and the dimension that it is there.
  SmallVector<std::pair<unsigned, unsigned>> fixed;
  SmallVector<unsigned> reducing;
  int64_t turns;
};

/// One factor of a sum's terms. Elements that agree on the loops it depends on
/// share its values, as a row of a matmul's result shares a row of A.
class Factor {
public:
  /// Long sums are taken in pieces of this many terms.
  static constexpr int64_t kPiece = 1 << 16;

  /// With no formula, every value is 1.
  Factor(std::optional<Formula> formula, const LoopNest &nest,
         Precision precision, Work &work)
      : formula(std::move(formula)), nest(nest), precision(precision),
        work(work),
        used(this->formula ? this->formula->getLoops()
                           : llvm::SmallBitVector(nest.sizes.size())) {
    work.whole += nest.countValues(used) * nest.turns * Work::kBody;
    if (nest.countValues(used) == nest.countElements())
      capacity = 0;
  }

  /// The result lasts until the next call.
  const Factors &getPiece(PointRef element, int64_t firstTurn) {
    int64_t row = 0;
    for (auto [loop, dimension] : nest.fixed)
      if (used[loop])
        row = row * nest.sizes[loop] + element[dimension];
    std::pair key(row, firstTurn);
    if (auto known = pieces.find(key); known != pieces.end())
      return known->second;

    std::vector<Interval> values(std::min(kPiece, nest.turns - firstTurn), 1);
    work.done += values.size() * Work::kBody;
    if (formula) {
      Point loops = nest.getLoops(element, firstTurn);
      for (Interval &value : values) {
        value = formula->evaluate(loops);
        if (precision.allowsTf32)
          value = widenToTf32(value);
        nest.advance(loops);
      }
    }
    if (pieces.size() * values.size() >= capacity)
      pieces.clear();
    return pieces.try_emplace(key, values, precision).first->second;
  }

private:
  std::optional<Formula> formula;
  LoopNest nest;
  Precision precision;
  Work &work;
  llvm::SmallBitVector used;
  DenseMap<std::pair<int64_t, int64_t>, Factors> pieces;
  /// In values.
  size_t capacity = 1 << 24;
};

/// The factors of the term, one or two, if `yielded` adds it to `accumulator`.
SmallVector<Value> matchTerm(Value yielded, Value accumulator) {
  if (auto fma = yielded.getDefiningOp<math::FmaOp>();
      fma && fma.getC() == accumulator)
    return {fma.getA(), fma.getB()};
  Operation *add = yielded.getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), accumulator))
    return {};
  Value term = add->getOperand(add->getOperand(0) == accumulator ? 1 : 0);
  Operation *product = term.getDefiningOp();
  if (isa_and_present<arith::MulFOp, arith::MulIOp>(product) &&
      product->getBlock() == add->getBlock())
    return product->getOperands();
  return {term};
}

/// Remembers every element, or else just the last: that is enough where two
/// elementwise ops read the same value, and a third reads both.
LazyTensor::Rule remember(LazyTensor::Rule rule, PointRef shape, bool all) {
  if (all)
    return [rule = std::move(rule), shape = Point(shape),
            known = DenseMap<int64_t, Interval>()](PointRef point) mutable {
      int64_t index = getRowMajorIndex(shape, point);
      if (auto found = known.find(index); found != known.end())
        return found->second;
      return known.try_emplace(index, rule(point)).first->second;
    };
  return [rule = std::move(rule), shape = Point(shape), last = int64_t(-1),
          value = Interval()](PointRef point) mutable {
    if (int64_t index = getRowMajorIndex(shape, point); index != last) {
      value = rule(point);
      last = index;
    }
    return value;
  };
}

/// Makes the lazy tensor of one result.
class ResultBuilder {
public:
  ResultBuilder(LinalgOp op, unsigned position, PointRef sizes, Lookup lookup,
                Work &work)
      : op(op), position(position), lookup(lookup), work(work),
        nest(sizes, op.getMatchingIndexingMap(op.getDpsInitOperand(position))) {
  }

  LazyTensor build(Precision precision) {
    LazyTensor init = lookup(op.getDpsInits()[position]);
    if (nest.turns == 0)
      return init;
    LazyTensor::Rule rule;
    if (!nest.reducing.empty())
      rule = makeSum(init, precision);
    if (!rule)
      rule = makeFold();
    return {init.getShape(),
            remember(std::move(rule), init.getShape(), nest.turns > 1),
            sources};
  }

private:
  Value getYielded(unsigned result) {
    return op.getBlock()->getTerminator()->getOperand(result);
  }

  Formula makeFormula(Value value) {
    Formula formula(op, value, lookup);
    llvm::append_range(sources, formula.getSources());
    return formula;
  }

  /// Empty if the reduction is not a sum.
  LazyTensor::Rule makeSum(const LazyTensor &init, Precision precision) {
    Value accumulator =
        op.getMatchingBlockArgument(op.getDpsInitOperand(position));
    SmallVector<Value> factors = matchTerm(getYielded(position), accumulator);
    if (factors.empty())
      return {};
    std::optional<Formula> formulas[2];
    for (auto [formula, factor] : llvm::zip(formulas, factors))
      if (formula.emplace(makeFormula(factor)).getAccumulators().any())
        return {};

    // Beside the steps, the parts of a split merge, and a factor is applied.
    constexpr int64_t kFinalRescalings = 3;
    int64_t rescalings =
        precision.onlineStep && op->hasAttr(kIsRescaled)
            ? nest.turns / precision.onlineStep + kFinalRescalings
            : 0;
    Type type = accumulator.getType();
    if (!isa<FloatType>(type) || factors.size() != 2)
      precision = {};
    precision.allowsTf32 &= type.isF32();
    precision.isScaled = op->hasAttr(kIsScaled);
    auto floatType = isa<FloatType>(type) ? getBufferType(type) : std::nullopt;
    sources.push_back(init);
    double cost = Work::kBody + nest.turns;
    work.whole += nest.countElements() * cost;
    work.products += nest.countElements() * nest.turns;
    return [=, &work = work, turns = nest.turns, width = getIntegerWidth(type),
            lhs = Factor(formulas[0], nest, precision, work),
            rhs = Factor(formulas[1], nest, precision, work)](
               PointRef element) mutable {
      work.done += cost;
      Sum sum(init.at(element), precision);
      sum.allowRescaling(rescalings);
      for (int64_t turn = 0; turn < turns; turn += Factor::kPiece)
        sum.addProducts(lhs.getPiece(element, turn),
                        rhs.getPiece(element, turn));
      return floatType ? sum.getFloat(*floatType) : sum.getInteger(width);
    };
  }

  /// Runs the body turn by turn. One result may need another's accumulator, as
  /// the index of a maximum needs the maximum.
  LazyTensor::Rule makeFold() {
    SmallVector<std::pair<unsigned, Formula>, 1> updates;
    SmallVector<std::pair<unsigned, LazyTensor>, 1> inits;
    unsigned count = op.getNumDpsInits();
    llvm::SmallBitVector read(count), pending(count), updated(count);
    for (pending.set(position); pending.any();) {
      unsigned result = pending.find_first();
      updates.emplace_back(result, makeFormula(getYielded(result)));
      updated.set(result);
      read |= updates.back().second.getAccumulators();
      pending = read & ~updated;
    }
    for (unsigned result : read.set_bits())
      inits.emplace_back(
          result, sources.emplace_back(lookup(op.getDpsInits()[result])));

    double cost = Work::kBody * nest.turns;
    work.whole += nest.countElements() * cost;
    return [=, &work = work, nest = nest,
            position = position](PointRef element) mutable {
      work.done += cost;
      SmallVector<Interval, 2> accumulators(count), next(count);
      for (auto &[result, init] : inits)
        accumulators[result] = init.at(element);
      Point loops = nest.getLoops(element);
      for (int64_t turn = 0; turn < nest.turns; ++turn, nest.advance(loops)) {
        for (auto &[result, formula] : updates)
          next[result] = formula.evaluate(loops, accumulators);
        accumulators = next;
      }
      return accumulators[position];
    };
  }

  LinalgOp op;
  unsigned position;
  Lookup lookup;
  Work &work;
  LoopNest nest;
  SmallVector<LazyTensor> sources;
};

} // namespace

Point getLoopSizes(LinalgOp op, Lookup lookup) {
  Point sizes(op.getNumLoops(), -1);
  for (OpOperand &operand : op->getOpOperands()) {
    LazyTensor tensor = lookup(operand.get());
    for (auto [expr, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   tensor.getShape())) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      int64_t before =
          loop ? std::exchange(sizes[loop.getPosition()], size) : -1;
      if (before != -1 && before != size)
        runtime::fail(locate(op, kSizesDisagree), ": ", before, " and ", size);
    }
  }
  return sizes;
}

LogicalResult verifyStructuredOp(LinalgOp op) {
  // Assertions guard gathers, whose coordinates are checked anyway.
  for (Operation &inner : *op.getBlock())
    if (!Formula::supports(&inner) && !isa<cf::AssertOp>(inner))
      return inner.emitOpError("has no reference in the body of a linalg op");
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    // A reduction may keep its dimension, with a size of 1.
    AffineMap loops = map;
    for (unsigned d : llvm::reverse(llvm::seq(map.getNumResults())))
      if (map.getResult(d) == 0 && op.getShape(&init)[d] == 1)
        loops = loops.dropResult(d);
    if (!loops.isProjectedPermutation())
      return op.emitOpError("has no reference: each dimension of a result "
                            "must be a loop of its own, but the map is ")
             << AffineMapAttr::get(map);
    for (OpOperand &other : op.getDpsInitsMutable())
      if (op.getMatchingIndexingMap(&other) != map &&
          op.payloadUsesValueFromOperand(&other))
        return op.emitOpError("has no reference: it reads an init operand, and "
                              "its results have different maps; split it");
  }
  return success();
}

SmallVector<LazyTensor> evaluateStructuredOp(LinalgOp op, Lookup lookup,
                                             Precision precision, Work &work) {
  Point sizes = getLoopSizes(op, lookup);
  SmallVector<LazyTensor> results;
  for (unsigned position = 0; position < op.getNumDpsInits(); ++position)
    results.push_back(
        ResultBuilder(op, position, sizes, lookup, work).build(precision));
  return results;
}

} // namespace heddle::reference
