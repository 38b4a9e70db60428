// TileBuilder: the payload's loops, and those that the builder adds.
//
// A loop gives the kernel nothing but a counter. Each op in it finds its own
// tile from the slices that it reads, so a loop may be nested, peeled or
// unrolled.

#include "gpu/analysis/Polynomial.h"
#include "gpu/builder/TileBuilder.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// A matrix instruction's tile is no narrower than this, unless the script says
/// so.
static constexpr int64_t kNarrowestProduct = 64;

/// The extent of a counter that no launch value bounds.
static constexpr int64_t kUnbounded = int64_t{1} << 40;

FailureOr<scf::ForOp> TileBuilder::buildLoop(
    Location loc, AffineExpr first, ArrayRef<AffineExpr> limits, int64_t step,
    ValueRange inits,
    function_ref<FailureOr<Values>(AffineExpr, ValueRange)> body) {
  Value begin = space.materialize(b, loc, first), end;
  AffineExpr extent = b.getAffineConstantExpr(kUnbounded);
  bool hasOneTurn = false;
  for (AffineExpr limit : limits) {
    Value bound = space.materialize(b, loc, limit);
    end = end ? arith::MinSIOp::create(b, loc, end, bound) : bound;
    extent = limit.isSymbolicOrConstant() ? limit : extent;
    hasOneTurn |= space.isAtMost(space.simplify(limit - first), step);
  }
  auto loop = scf::ForOp::create(
      b, loc, begin, end, arith::ConstantIndexOp::create(b, loc, step), inits,
      [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  AffineExpr counter =
      hasOneTurn
          ? first
          : space.getPosition(space.addAxis(
                {.extent = extent,
                 .origin = loop.getInductionVar(),
                 .counterDivisor = std::gcd(step, space.getDivisor(first))}));
  std::array outer = {built.size(), copied.size(), remainders.size()};
  for (AffineExpr limit : limits)
    remainders.push_back(space.simplify(limit - counter));
  FailureOr<Values> next = body(counter, loop.getRegionIterArgs());
  if (failed(next))
    return failure();
  scf::YieldOp::create(b, loc, *next);
  built.truncate(outer[0]);
  copied.truncate(outer[1]);
  remainders.truncate(outer[2]);
  return loop;
}

/// Each value that the loop carries has the shape of the widest, or a size of 1
/// in place of its columns, as a row's sum has.
FailureOr<SmallVector<TileBuilder::Built>>
TileBuilder::placeCarried(scf::ForOp loop, Element result, Frame frame) {
  auto getShape = [](Value value) {
    return cast<ShapedType>(value.getType()).getShape();
  };
  auto refuse = [&] {
    return emitError(blame(loop))
           << "a loop in a block's tile can carry only tiles of one shape, and "
              "single columns beside them";
  };
  if (!llvm::all_of(loop.getResults(), [&](Value value) {
        return isa<RankedTensorType>(value.getType()) &&
               getShape(value).size() == result.at.size();
      }))
    return refuse();
  Value widest =
      *llvm::min_element(loop.getResults(), [&](Value lhs, Value rhs) {
        return llvm::count(getShape(lhs), 1) < llvm::count(getShape(rhs), 1);
      });
  for (auto [dim, own, most] :
       llvm::enumerate(getShape(result.tensor), getShape(widest))) {
    if (own != 1 || most == 1)
      continue;
    Coordinates limits = space.getLimits(widest, dim);
    if (limits.size() != 1 || !space.isAtMost(limits[0], shape[kColumns]))
      return refuse();
    frame[kColumns] = kNoAxis;
    frame[kColumns] = space.getAxis(b.getAffineConstantExpr(0), limits[0],
                                    shape[kColumns], frame);
    result.at[dim] = space.getPosition(frame[kColumns]);
  }
  SmallVector<Built> places;
  for (Value value : loop.getResults()) {
    Built &place = places.emplace_back(Built{result, frame, {}});
    for (auto [index, own, most] :
         llvm::zip(place.element.at, getShape(value), getShape(widest))) {
      if (own == 1 && most != 1)
        index = b.getAffineConstantExpr(0);
      else if (failed(verifyCompatibleDims({own, most})))
        return refuse();
    }
    if (place.element.at != result.at) {
      place.element = space.dropIdleBounds(place.element);
      place.frame = space.narrow(frame, place.element, /*keepsSingle=*/true);
    }
  }
  return places;
}

Value TileBuilder::buildPayloadLoop(scf::ForOp loop, const Element &result,
                                    Frame frame) {
  AffineExpr first = space.translate(loop.getLowerBound());
  Coordinates limits = space.getLimits(loop.getUpperBound());
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (!first || limits.empty() || !step ||
      !loop.getInductionVar().getType().isIndex()) {
    emitError(blame(loop))
        << "a loop in a block's tile needs a constant step, and bounds that "
           "follow from sizes and outer loops";
    return {};
  }
  FailureOr<SmallVector<Built>> places = placeCarried(loop, result, frame);
  if (failed(places))
    return {};
  auto buildAll = [&](ValueRange tensors) -> FailureOr<Values> {
    Values tiles;
    for (auto [tensor, place] : llvm::zip(tensors, *places))
      if (!tiles.emplace_back(build(
              {tensor, place.element.at, place.element.bounds}, place.frame)))
        return failure();
    return tiles;
  };
  auto rememberAll = [&](ValueRange tensors, ValueRange tiles) {
    for (auto [tensor, tile, place] : llvm::zip(tensors, tiles, *places))
      remember(tensor, place.element, place.frame, tile);
  };
  FailureOr<Values> inits = buildAll(loop.getInitArgs());
  if (failed(inits))
    return {};

  auto body = [&](AffineExpr counter, ValueRange carried) {
    space.name(loop.getInductionVar(), counter);
    rememberAll(loop.getRegionIterArgs(), carried);
    FailureOr<Values> next = buildAll(loop.getYieldedValues());
    // All copies come before the first product.
    Block *block = b.getInsertionBlock();
    for (MmaOp mma : llvm::to_vector(block->getOps<MmaOp>()))
      if (mma->use_empty())
        mma->moveBefore(block, block->end());
    return next;
  };
  FailureOr<scf::ForOp> made =
      buildLoop(loop.getLoc(), first, limits, *step, *inits, body);
  if (failed(made))
    return {};
  copyChoices(loop, *made);
  rememberAll(loop.getResults(), made->getResults());
  return made->getResult(cast<OpResult>(result.tensor).getResultNumber());
}

/// Where a loop's slice of an input starts in the tensor that the grid has, and
/// that tensor's size. Nulls if no input shows it.
static std::pair<AffineExpr, AffineExpr>
findSlice(Space &space, const Sizes &sizes, Instance instance, unsigned loop) {
  AffineExpr zero = getAffineConstantExpr(0, instance.op.getContext());
  int probe = space.addAxis({zero + kUnbounded});
  for (AffineExpr &index : instance.loops)
    index = index ? index : zero;
  instance.loops[loop] = space.getPosition(probe);
  for (OpOperand *input : instance.op.getDpsInputOperands()) {
    Element element = space.getOperandElement(*input, instance.loops, {});
    while (isInGrid(element.tensor) &&
           isa<TensorType>(element.tensor.getType())) {
      std::optional<Element> earlier = space.stepBack(element);
      if (!earlier)
        break;
      element = *earlier;
    }
    for (auto [index, size] :
         llvm::zip(element.at, sizes.getShape(element.tensor))) {
      Terms terms = splitTerms(index);
      if (!size || !terms.contains(instance.loops[loop]) ||
          terms[instance.loops[loop]] != 1)
        continue;
      AffineExpr start = space.simplify(index - instance.loops[loop]);
      if (llvm::all_of(Space::getAxes(start),
                       [&](int axis) { return space[axis].counterDivisor; }))
        return {start, size};
    }
  }
  return {};
}

std::optional<TileBuilder::Step>
TileBuilder::findStep(const Instance &instance, unsigned loop, int64_t size) {
  Coordinates limits = space.getLimits(instance.op, loop);
  if (llvm::none_of(limits, [&](AffineExpr limit) {
        return space.isAtMost(limit, size);
      }))
    return std::nullopt;
  // A window starts at a multiple of its size. Any other start stays in the
  // indices.
  auto [start, extent] = findSlice(space, program.getSizes(), instance, loop);
  // The ops of an online loop read each other's tiles, and so share its steps.
  // Only a fused product has a K of its own.
  if (auto online = dyn_cast<scf::ForOp>(instance.op->getParentOp());
      online && getChoice<OnlineChoiceAttr>(online) &&
      !getChoice<OnlineChoiceAttr>(instance.op)) {
    start = space.translate(online.getInductionVar());
    extent = space.translate(online.getUpperBound());
  }
  if (!start || !extent || space.getDivisor(start) % size) {
    start = b.getAffineConstantExpr(0);
    extent = start + size;
  }
  auto isWholeStep = [&](AffineExpr limit) {
    return getConstant(limit)
               ? *getConstant(limit) >= size
               : llvm::is_contained(remainders, limit) &&
                     space.getDivisor(limit) % size == 0 &&
                     !space.simplify(start + limit).isSymbolicOrConstant();
  };
  llvm::erase_if(limits, isWholeStep);
  AffineExpr *last = llvm::find_if(limits, [&](AffineExpr limit) {
    return space.simplify(start + limit).isSymbolicOrConstant();
  });
  if (last != limits.end()) {
    extent = space.simplify(start + *last);
    limits.erase(last);
  }
  Step step;
  step.axis = space.getAxis(start, extent, size, instance.frame);
  step.index = space.simplify(space.getPositionInTile(step.axis));
  for (AffineExpr limit : limits)
    step.bounds.push_back({step.index, limit});
  return step;
}

int64_t TileBuilder::getWidth(AffineExpr extent, Frame frame, int dim) const {
  frame[dim] = kNoAxis;
  if (std::optional<int> whole = space.findWholeAxis(extent, frame))
    return space[*whole].step;
  int64_t enough = llvm::PowerOf2Ceil(getConstant(extent).value_or(shape[dim]));
  return std::min(shape[dim],
                  multiplies ? std::max(enough, kNarrowestProduct) : enough);
}

FailureOr<Values> TileBuilder::walk(Location loc, AffineExpr extent,
                                    int64_t step, Frame frame, int dim,
                                    ValueRange inits, StepFn body) {
  AffineExpr zero = b.getAffineConstantExpr(0);
  auto takeStep = [&](AffineExpr start, ValueRange carried) {
    if (dim < 0)
      return body(start, frame, carried);
    Frame along = frame;
    along[dim] = kNoAxis;
    along[dim] = space.getAxis(start, extent, step, along);
    return body(space.getPosition(along[dim]), along, carried);
  };
  FailureOr<Values> first = dim < 0 ? Values(inits) : takeStep(zero, inits);
  if (failed(first) || (dim >= 0 && space.isAtMost(extent, step)))
    return first;
  FailureOr<scf::ForOp> loop = buildLoop(loc, dim < 0 ? zero : zero + step,
                                         extent, step, *first, takeStep);
  if (failed(loop))
    return failure();
  return Values(loop->getResults());
}

} // namespace heddle
