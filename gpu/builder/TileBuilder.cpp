// TileBuilder: the walk over the payload, loads and stores.

#include "gpu/builder/TileBuilder.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// Deeper than this, what is read at a computed place is stored first.
static constexpr int kMostIndirections = 2;

void copyChoices(Operation *from, Operation *to) {
  for (NamedAttribute choice : from->getDiscardableAttrs())
    if (isa_and_present<TileDialect>(choice.getNameDialect()))
      to->setAttr(choice.getName(), choice.getValue());
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

Value Point::get(AffineExpr expr) const {
  std::map<int, Value> positions = indices;
  for (int dim : {kRows, kColumns}) {
    if (frame[dim] == kNoAxis || !expr.isFunctionOfDim(frame[dim]))
      continue;
    int64_t unit = showsAlignment ? space[frame[dim]].step : 1;
    positions[frame[dim]] = materialize(
        b, loc,
        b.getAffineDimExpr(0).floorDiv(unit) * unit + b.getAffineDimExpr(1),
        {space.getOrigin(b, loc, frame[dim]), place[dim]});
  }
  return space.materialize(b, loc, expr, positions);
}

Value Point::isInside(ArrayRef<int> dims, const Bounds &bounds) const {
  Value all = arith::ConstantIntOp::create(b, loc, 1, /*width=*/1);
  auto require = [&](arith::CmpIPredicate predicate, Value index, Value limit) {
    all = b.createOrFold<arith::AndIOp>(
        loc, all, arith::CmpIOp::create(b, loc, predicate, index, limit));
  };
  // Tiles that divide an axis lie wholly inside it, or wholly past it.
  for (int dim : dims)
    if (int axis = frame[dim]; axis != kNoAxis)
      require(
          arith::CmpIPredicate::slt,
          space[axis].isRagged() ? place[dim]
                                 : arith::ConstantIndexOp::create(b, loc, 0),
          materialize(outside, loc, space[axis].extent - b.getAffineDimExpr(0),
                      space.getOrigin(outside, loc, axis)));
  // As an unsigned number, a negative index is too large.
  for (const Bound &bound : bounds) {
    Value index = get(bound.index);
    require(arith::CmpIPredicate::ult, index, get(bound.limit));
  }
  return all;
}

Values TileBuilder::createMap(Location loc, Frame frame, TypeRange elementTypes,
                              ValueRange inputs, ArrayRef<AffineExpr> exprs,
                              MapFn body) {
  Coord size = space.getShape(frame);
  auto indexed = llvm::filter_to_vector(Space::getAxes(exprs), [&](int axis) {
    return bool(space[axis].indices);
  });
  Values tiles(inputs);
  for (int axis : indexed)
    tiles.push_back(space[axis].indices);
  for (Value &tile : tiles)
    tile = broadcast(b, tile, size);
  auto types = llvm::map_to_vector(elementTypes, [&](Type type) -> Type {
    return RankedTensorType::get(size, type);
  });
  OpBuilder outside = b;
  bool showsAlignment = isUnpacking(frame);
  return MapOp::create(b, loc, types, tiles,
                       [&](ValueRange place, ValueRange elements) {
                         Point point = {space, b,     outside, loc,
                                        frame, place, {},      showsAlignment};
                         for (auto [axis, index] : llvm::zip(
                                  indexed, elements.drop_front(inputs.size())))
                           point.indices[axis] = index;
                         return body(point, elements.take_front(inputs.size()));
                       })
      .getResults();
}

Value TileBuilder::splat(Location loc, TypedAttr value, Frame frame) {
  return createMap(loc, frame, value.getType(), {}, {},
                   [&](const Point &, ValueRange) -> Values {
                     return {arith::ConstantOp::create(b, loc, value)};
                   })[0];
}

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

TileBuilder::TileBuilder(Program &program, Space &space, OpBuilder &b,
                         Coord shape, bool multiplies,
                         ArrayRef<linalg::LinalgOp> reductions)
    : program(program), space(space), b(b), shape(shape),
      multiplies(multiplies), reductions(reductions),
      top(arith::ConstantIndexOp::create(b, b.getUnknownLoc(), 0)) {
  space.setImporter([this](Value offset, AffineExpr limit) {
    return importOffset(offset, limit);
  });
}

bool TileBuilder::isComputed(Value tensor) const {
  if (indirections > kMostIndirections && !isInGrid(tensor) &&
      isa_and_present<linalg::GenericOp, tensor::PadOp, tensor::ConcatOp>(
          tensor.getDefiningOp()))
    return false;
  return !program.isLoaded(tensor) ||
         llvm::is_contained(reductions,
                            tensor.getDefiningOp<linalg::LinalgOp>());
}

void TileBuilder::remember(ValueRange tensors, const Element &like, Frame frame,
                           ValueRange tiles) {
  for (auto [tensor, tile] : llvm::zip(tensors, tiles))
    built.push_back({{tensor, like.at, like.bounds}, frame, tile});
}

Value TileBuilder::build(const Element &element, Frame frame) {
  Value tile = buildNarrow(element, frame);
  return tile ? broadcast(b, tile, space.getShape(frame)) : tile;
}

Value TileBuilder::buildNarrow(const Element &element, Frame frame) {
  Element source = space.dropIdleBounds(space.traceBack(element));
  frame = space.narrow(frame, source, /*keepsSingle=*/isInGrid(source.tensor));
  for (const Built &earlier : llvm::reverse(built))
    if (earlier.element == source && earlier.frame == frame)
      return earlier.tile;
  Value tile =
      isComputed(source.tensor) ? compute(source, frame) : load(source, frame);
  if (!tile || hasFailedImport)
    return {};
  built.push_back({source, frame, tile});
  return tile;
}

Value TileBuilder::buildIndirect(const Element &element, Frame frame) {
  llvm::SaveAndRestore deeper(indirections, indirections + 1);
  return buildNarrow(element, frame);
}

/// Whether nothing is left of the op's destination.
static bool replacesAll(const Space &space, tensor::InsertSliceOp op) {
  // Tiling made it, and so it starts at 0 only along what was not cut.
  return op.hasUnitStride() && op.getDroppedDims().none() &&
         llvm::all_of(op.getMixedOffsets(),
                      [&](OpFoldResult offset) {
                        AffineExpr start = space.translate(offset);
                        return start && start == 0;
                      }) &&
         llvm::all_of(
             llvm::seq<unsigned>(op.getType().getRank()), [&](unsigned dim) {
               // Once a loop is unrolled, its first piece starts at 0 too, and
               // is shorter.
               Coordinates part = space.getLimits(op.getSource(), dim),
                           whole = space.getLimits(op.getDest(), dim);
               return !part.empty() &&
                      llvm::all_of(part, [&](AffineExpr limit) {
                        return !getConstant(limit) ||
                               llvm::any_of(whole, [&](AffineExpr other) {
                                 return space.isAtMost(other,
                                                       *getConstant(limit));
                               });
                      });
             });
}

/// For an op that no kernel can compute.
static void refuseValue(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  // What a loop carries, or writes a part of, is the loop's fault.
  Operation *loop = isa_and_present<LoopLikeOpInterface>(op)
                        ? op
                        : tensor.getParentBlock()->getParentOp();
  if (op == loop && !isInGrid(tensor) && getMakingStep(op))
    emitError(blame(op))
        << "no kernel runs this loop; tile to blocks first, and then along K";
  else if (!isInGrid(tensor))
    emitError(tensor.getLoc())
        << "cannot compile " << op->getName() << " for a GPU";
  else if (op == loop || isa_and_present<tensor::InsertSliceOp>(op) || !op)
    emitError(blame(loop))
        << "inside a block's tile, a loop may only step along what is reduced; "
           "transform.heddle.map_to_fma and map_to_mma divide the rows and "
           "columns";
  else
    (emitError(blame(loop))
     << "the loop made here now holds a " << op->getName()
     << ", which no kernel can compute in a block's tile"
     << (isa<linalg::SoftmaxOp>(op)
             ? "; give it to transform.heddle.tile_to_blocks instead"
             : ""))
            .attachNote(op->getLoc())
        << "it comes from this op";
}

Value TileBuilder::compute(const Element &element, Frame frame) {
  Value tensor = element.tensor;
  if (std::optional<Element> source = space.stepBack(element))
    return build(*source, frame);
  if (isUndefined(tensor))
    return splat(tensor.getLoc(), b.getZeroAttr(getElementTypeOrSelf(tensor)),
                 frame);
  if (SplatElementsAttr value; matchPattern(tensor, m_Constant(&value)))
    return splat(tensor.getLoc(), value.getSplatValue<TypedAttr>(), frame);

  Operation *op = tensor.getDefiningOp();
  if (Contraction::matches(op))
    return buildProduct(llvm::cantFail(Contraction::analyze(op)), element,
                        frame);
  if (auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op))
    return buildLinalg(linalgOp, element, frame);
  if (auto pad = dyn_cast_if_present<tensor::PadOp>(op))
    return buildPadding(pad, element, frame);
  if (auto concat = dyn_cast_if_present<tensor::ConcatOp>(op))
    return buildConcatenation(concat, element, frame);
  if (op && isInGrid(tensor)) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return buildPayloadLoop(loop, element, frame);
    // A step along K writes its whole accumulator back.
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op);
        insert && replacesAll(space, insert))
      return build({insert.getSource(), element.at, element.bounds}, frame);
  }
  refuseValue(tensor);
  return {};
}

Value TileBuilder::load(const Element &element, Frame frame) {
  Location loc = element.tensor.getLoc();
  FailureOr<Storage> storage = program.getStorage(element.tensor);
  if (failed(storage))
    return {};
  if (Value tile = isUnpacking(frame) ? loadPacked(*storage, element,
                                                   space.narrow(frame, element))
                                      : Value())
    return broadcast(b, tile, space.getShape(frame));
  Window window =
      space.getWindow(b, *storage, element, space.narrow(frame, element));
  Value tile = LoadOp::create(
      b, loc, RankedTensorType::get(window.shape, storage->elementType),
      window.create(b, loc),
      /*origin=*/ValueRange(), window.indices);
  return broadcast(b, tile, space.getShape(frame));
}

LogicalResult TileBuilder::store(Value tile, const Storage &storage,
                                 const Coordinates &at, Frame frame) {
  Location loc = top->getParentOp()->getLoc();
  StoreOp::create(b, loc, tile,
                  space.getWindow(b, storage, {{}, at}, frame).create(b, loc));
  return failure(hasFailedImport);
}

} // namespace heddle
