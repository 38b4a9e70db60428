// TileBuilder: the reduced loops of a linalg op that is no contraction.
//
// If the result's tile has a side to spare, the reduced loops go along it, and
// a `tile.reduce` ends them. A row that is longer than the tile is combined
// element by element first. If it has none, as in a pool, or the body's order
// is fixed, each thread goes through the loops by itself.

#include "gpu/builder/TileBuilder.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// This many turns take no loop, and the loads of several are in flight at a
/// time.
static constexpr int64_t kMostUnrolledTurns = 144, kTurnsInFlight = 16;
static constexpr int64_t kMostUnrolledElements = kMostUnrolledTurns * 1024;

/// The tile in which a reduction goes that no step has tiled.
static constexpr int64_t kUntiledElements = 4096;

static SmallVector<unsigned> getOpenLoops(const Instance &instance) {
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(instance.loops.size()),
      [&](unsigned loop) { return !instance.loops[loop]; });
}

/// Gives the open loops their indices, at a position along all of them
/// together.
static Instance atPosition(const Space &space, Instance instance,
                           AffineExpr position, ArrayRef<AffineExpr> extents) {
  for (auto [loop, index] :
       llvm::zip(getOpenLoops(instance), space.split(position, extents)))
    instance.loops[loop] = index;
  return instance;
}

int64_t TileBuilder::countUnrolledTurns(linalg::LinalgOp op) {
  SmallVector<unsigned> reduced;
  op.getReductionDims(reduced);
  uint64_t turns = 1;
  // As an unsigned number, a dynamic size is large.
  for (unsigned loop : reduced)
    turns = llvm::SaturatingMultiply<uint64_t>(turns,
                                               op.getStaticLoopRanges()[loop]);
  return turns <= kMostUnrolledTurns && !reducesRows(op) ? int64_t(turns) : 0;
}

FailureOr<Values> TileBuilder::reduce(const Instance &instance,
                                      ValueRange inits) {
  linalg::LinalgOp op = instance.op;
  SmallVector<unsigned> open = getOpenLoops(instance);
  if (open.empty())
    return evaluate(instance, op.getBlock()->getTerminator()->getOperands(),
                    inits);

  // Those of a step of `tile_k` are not whole.
  Coordinates extents;
  for (unsigned loop : open) {
    Coordinates limits = space.getLimits(op, loop);
    if (limits.empty())
      return emitError(op.getLoc())
             << "the length of this reduction is not known at launch";
    if (limits.size() == 1 && limits[0].isSymbolicOrConstant())
      extents.push_back(limits[0]);
  }
  auto online = getChoice<OnlineChoiceAttr>(op->getParentOp());
  bool areWhole = extents.size() == open.size() && !online,
       isTiled = isInGrid(op->getResult(0));
  std::optional<Reduction> reduction =
      llvm::expectedToOptional(Reduction::analyze(op));
  int dim = instance.frame[kColumns] == kNoAxis ? kColumns : kRows;
  bool goesAlongTile = reduction && instance.frame[dim] == kNoAxis;

  Coord size = space.getShape(instance.frame);
  int64_t turns = areWhole && open.size() == op.getNumReductionLoops()
                      ? countUnrolledTurns(op)
                      : 0;
  if (turns && turns * size[kRows] * size[kColumns] <= kMostUnrolledElements &&
      !(goesAlongTile && isTiled))
    return reduceUnrolled(instance, extents, inits);
  if (goesAlongTile && areWhole)
    return reduceAlongTile(*reduction, instance, dim, extents, inits);

  Coordinates limits = space.getLimits(op, open[0]);
  AffineExpr *longest =
      llvm::find_if(limits, llvm::IsaPred<AffineConstantExpr>);
  if (goesAlongTile && open.size() == 1 && longest != limits.end()) {
    Step step =
        *findStep(instance, open[0],
                  online ? online.getLength()
                         : int64_t(llvm::PowerOf2Ceil(*getConstant(*longest))));
    Instance inner = instance;
    inner.loops[open[0]] = step.index;
    inner.frame[dim] = step.axis;
    FailureOr<Values> terms = buildTerms(*reduction, inner, dim, step.bounds);
    return failed(terms) ? terms
                         : foldTerms(*reduction, inner.frame, dim, step.bounds,
                                     *terms, inits);
  }

  FailureOr<scf::ForOp> loop =
      buildLoop(op.getLoc(), b.getAffineConstantExpr(0), limits, 1, inits,
                [&](AffineExpr counter, ValueRange carried) {
                  Instance inner = instance;
                  inner.loops[open[0]] = counter;
                  return reduce(inner, carried);
                });
  if (failed(loop))
    return failure();
  return Values(loop->getResults());
}

FailureOr<Values> TileBuilder::reduceUnrolled(const Instance &instance,
                                              ArrayRef<AffineExpr> extents,
                                              ValueRange inits) {
  linalg::LinalgOp op = instance.op;
  auto getTurn = [&](int64_t turn) {
    return atPosition(space, instance, b.getAffineConstantExpr(turn), extents);
  };
  int64_t turns = countUnrolledTurns(op);
  FailureOr<Values> results = Values(inits);
  for (int64_t turn = 0; turn < turns && succeeded(results); ++turn) {
    int64_t ahead = turn % kTurnsInFlight ? 0 : kTurnsInFlight;
    for (int64_t next = turn; next < std::min(turn + ahead, turns); ++next)
      for (OpOperand *input : op.getDpsInputOperands())
        if (!op.isScalar(input) && op.payloadUsesValueFromOperand(input) &&
            !buildNarrow(space.getOperandElement(*input, getTurn(next).loops,
                                                 instance.bounds),
                         instance.frame))
          return failure();
    results = reduce(getTurn(turn), *results);
  }
  return results;
}

FailureOr<Values> TileBuilder::reduceAlongTile(const Reduction &reduction,
                                               const Instance &instance,
                                               int dim,
                                               ArrayRef<AffineExpr> extents,
                                               ValueRange inits) {
  linalg::LinalgOp op = instance.op;
  AffineExpr extent =
      space.simplify(llvm::product_of(extents, b.getAffineConstantExpr(1)));
  int64_t width = getWidth(extent, instance.frame, dim);
  if (!isInGrid(op->getResult(0)))
    width = std::max<int64_t>(
        std::min<int64_t>(
            llvm::PowerOf2Ceil(getConstant(extent).value_or(kUntiledElements)),
            llvm::bit_floor(uint64_t(kUntiledElements /
                                     space.getShape(instance.frame)[1 - dim]))),
        1);
  // A selection depends on the order of the steps, and so takes them one by
  // one.
  bool foldsEachStep = reduction.comparison;
  Frame last;
  auto takeStep = [&](AffineExpr position, Frame frame,
                      ValueRange carried) -> FailureOr<Values> {
    Instance inner = atPosition(space, instance, position, extents);
    inner.frame = last = frame;
    FailureOr<Values> terms = buildTerms(reduction, inner, dim, {});
    if (failed(terms) || carried.empty())
      return terms;
    return foldsEachStep ? foldTerms(reduction, frame, dim, {}, *terms, carried)
                         : combine(reduction, frame, carried, *terms);
  };
  FailureOr<Values> walked =
      walk(op.getLoc(), extent, width, instance.frame, dim,
           foldsEachStep ? inits : ValueRange(), takeStep);
  return failed(walked) || foldsEachStep
             ? walked
             : foldTerms(reduction, last, dim, {}, *walked, inits);
}

/// The constant that an online loop starts the op's running value from, or
/// null.
static TypedAttr findOnlineStart(linalg::LinalgOp op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  auto carried = dyn_cast<BlockArgument>(op.getDpsInits()[0]);
  OpOperand *init = loop && carried && getChoice<OnlineChoiceAttr>(loop)
                        ? loop.getTiedLoopInit(carried)
                        : nullptr;
  auto fill = init ? init->get().getDefiningOp<linalg::FillOp>() : nullptr;
  TypedAttr start;
  if (fill)
    matchPattern(fill.value(), m_Constant(&start));
  return start;
}

/// What each element contributes. Past the end, that is nothing.
FailureOr<Values> TileBuilder::buildTerms(const Reduction &reduction,
                                          const Instance &instance, int dim,
                                          const Bounds &ends) {
  Instance bounded = instance;
  bounded.bounds.append(ends);
  FailureOr<Values> terms = evaluate(
      bounded, llvm::map_to_vector(reduction.results,
                                   std::mem_fn(&Reduction::Result::term)));
  if (failed(terms))
    return failure();
  TypedAttr start = findOnlineStart(instance.op);
  auto number = dyn_cast_if_present<FloatAttr>(start);
  bool isMaximum = number && number.getValue().isNegInfinity();
  for (auto [tile, result] : llvm::zip(*terms, reduction.results))
    if (!result.isSelected())
      tile = mask(tile, isMaximum ? start : result.getNeutral(), instance.frame,
                  dim, ends, isMaximum);
  return terms;
}

static SmallVector<Type> getElementTypes(ValueRange tiles) {
  return llvm::map_to_vector(
      tiles, [](Value tile) { return getElementTypeOrSelf(tile); });
}

Values TileBuilder::combine(const Reduction &reduction, Frame frame,
                            ValueRange lhs, ValueRange rhs) {
  return createMap(lhs[0].getLoc(), frame, getElementTypes(lhs),
                   llvm::to_vector(llvm::concat<Value>(lhs, rhs)), {},
                   [&](const Point &, ValueRange x) {
                     return reduction.update(b, x.take_front(lhs.size()),
                                             x.drop_front(lhs.size()));
                   });
}

/// Reduces a tile of terms, and takes the outcome as one more element. For a
/// selection, each term brings its key and its position, and a position of all
/// ones takes no part.
Values TileBuilder::foldTerms(const Reduction &reduction, Frame frame, int dim,
                              const Bounds &ends, Values terms,
                              ValueRange inits) {
  Location loc = terms[0].getLoc();
  Frame line = frame;
  line[dim] = kNoAxis;
  if (!reduction.comparison)
    return combine(reduction, line, inits,
                   ReduceOp::create(b, loc, terms, dim,
                                    [&](ValueRange lhs, ValueRange rhs) {
                                      return reduction.update(b, lhs, rhs);
                                    })
                       .getResults());

  using arith::CmpIPredicate;
  Type i32 = b.getI32Type();
  auto none = [&]() -> Value {
    return arith::ConstantIntOp::create(b, loc, i32, -1);
  };
  auto compare = [&](CmpIPredicate predicate, Value lhs, Value rhs) -> Value {
    return arith::CmpIOp::create(b, loc, predicate, lhs, rhs);
  };
  auto select = [&](Value condition, Value lhs, Value rhs) -> Value {
    return arith::SelectOp::create(b, loc, condition, lhs, rhs);
  };
  auto both = [&](Value lhs, Value rhs) -> Value {
    return arith::AndIOp::create(b, loc, lhs, rhs);
  };

  // The positions of the keys that are numbers, and of those that are not.
  Value key = terms[reduction.best];
  Values positions = createMap(
      loc, frame, {i32, i32}, key, listIndices({{}, {}, ends}),
      [&](const Point &point, ValueRange x) -> Values {
        Value own = select(
            point.isInside(dim, ends),
            arith::IndexCastOp::create(b, loc, i32, point.place[dim]), none());
        if (!isa<FloatType>(x[0].getType()))
          return {own, none()};
        Value isNaN = arith::CmpFOp::create(b, loc, arith::CmpFPredicate::UNO,
                                            x[0], x[0]);
        return {select(isNaN, none(), own), select(isNaN, own, none())};
      });
  if (reduction.stopsAtNaN) {
    Value stop = ReduceOp::create(
                     b, loc, positions[1], dim,
                     [&](ValueRange lhs, ValueRange rhs) -> Values {
                       return {arith::MinUIOp::create(b, loc, lhs[0], rhs[0])};
                     })
                     .getResult(0);
    positions[0] =
        createMap(loc, frame, i32, {positions[0], stop}, {},
                  [&](const Point &, ValueRange x) -> Values {
                    return {select(compare(CmpIPredicate::ult, x[0], x[1]),
                                   x[0], none())};
                  })[0];
  }

  size_t count = terms.size();
  terms.append({key, positions[0]});
  auto winners =
      ReduceOp::create(b, loc, terms, dim, [&](ValueRange lhs, ValueRange rhs) {
        Value leftKey = lhs[count], rightKey = rhs[count], left = lhs.back(),
              right = rhs.back();
        // The later of the two challenges the earlier.
        Value isChallenger = compare(CmpIPredicate::ugt, right, left);
        Value isTaken =
            reduction.isBetter(b, select(isChallenger, rightKey, leftKey),
                               select(isChallenger, leftKey, rightKey));
        Value succeeds =
            both(isTaken, compare(CmpIPredicate::ne,
                                  select(isChallenger, right, left), none()));
        Value wins = compare(CmpIPredicate::eq, isChallenger, succeeds);
        Values next = reduction.update(b, lhs, rhs, wins);
        next.append(
            {select(wins, rightKey, leftKey), select(wins, right, left)});
        return next;
      });
  return createMap(
      loc, line, getElementTypes(inits),
      llvm::to_vector(llvm::concat<Value>(inits, winners.getResults())), {},
      [&](const Point &, ValueRange x) {
        ValueRange before = x.take_front(count), winner = x.drop_front(count);
        Value isBetter =
            reduction.isBetter(b, winner[count], before[reduction.best]);
        return reduction.update(
            b, before, winner,
            both(isBetter, compare(CmpIPredicate::ne, winner.back(), none())));
      });
}

} // namespace heddle
