// The walk over the payload, and loads.

#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = SmallVector<Value>;

void copyChoices(Operation *from, Operation *to) {
  for (NamedAttribute choice : from->getDiscardableAttrs())
    if (isa_and_present<TileDialect>(choice.getNameDialect()))
      to->setAttr(choice.getName(), choice.getValue());
}

Value TileBuilder::refuseTiling(Location loc) {
  emitError(loc) << "inside a block's tile, only K may be tiled further, and "
                    "once; use transform.heddle.tile_k";
  return {};
}

RankedTensorType TileBuilder::getType(Value tensor, Frame frame) const {
  return RankedTensorType::get(space.getShape(frame),
                               getElementTypeOrSelf(tensor));
}

Value TileBuilder::build(Element element, Frame frame) {
  element = space.traceBack(element);
  // Joining dimensions would have a kernel of its own store this source.
  if (auto collapse = element.tensor.getDefiningOp<tensor::CollapseShapeOp>();
      collapse && !program.isStored(collapse) &&
      !program.isLoaded(collapse.getSrc()) && !isInGrid(collapse))
    return build(space.splitIndices(collapse, element.at), frame);
  for (const Built &earlier : built)
    if (earlier.element == element && earlier.frame == frame)
      return earlier.tile;
  bool isComputed =
      !program.isLoaded(element.tensor) ||
      llvm::is_contained(reductions,
                         element.tensor.getDefiningOp<linalg::LinalgOp>());
  Value tile = isComputed ? compute(element, frame) : load(element, frame);
  if (tile)
    built.push_back({element, frame, tile});
  return tile;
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
  if (Contraction::matches(op) && !element.at.empty())
    return buildProduct(llvm::cantFail(Contraction::analyze(op)), element,
                        frame);
  if (auto linalgOp = dyn_cast_if_present<linalg::LinalgOp>(op))
    return buildLinalg(linalgOp, element, frame);
  if (op && isInGrid(tensor)) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return buildKLoop(loop, element, frame);
    // A step along K writes its whole accumulator back.
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op);
        insert && isa<scf::ForOp>(op->getParentOp()) &&
        llvm::all_of(insert.getMixedOffsets(), isZeroInteger) &&
        insert.hasUnitStride() && insert.getDroppedDims().none())
      return build({insert.getSource(), element.at}, frame);
  }
  InFlightDiagnostic error = emitError(tensor.getLoc());
  if (!op || isInGrid(tensor))
    error << "inside a block's tile, only K may be tiled further, and once; "
             "leave the rest to transform.heddle.map_to_fma or map_to_mma";
  else
    error << "cannot compile " << op->getName() << " for a GPU";
  if (op && isInGrid(tensor))
    error.attachNote() << "a step has made this " << op->getName();
  return {};
}

Value TileBuilder::splat(Location loc, TypedAttr value, Frame frame) {
  Type type = RankedTensorType::get(space.getShape(frame), value.getType());
  return MapOp::create(b, loc, type, ValueRange(),
                       [&](ValueRange, ValueRange) -> Values {
                         return {arith::ConstantOp::create(b, loc, value)};
                       })
      .getResult(0);
}

Value TileBuilder::load(const Element &element, Frame frame) {
  Location loc = element.tensor.getLoc();
  FailureOr<Storage> storage = program.getStorage(element.tensor);
  if (failed(storage))
    return {};
  Type type = getType(element.tensor, frame);
  if (std::optional<Window> window =
          space.getWindow(b, *storage, element.at, frame)) {
    // Along a broadcast, no element is out of bounds.
    for (int dim : {kRows, kColumns})
      window->inBounds[dim] |= window->view.getTileStride(dim) == 0;
    return LoadOp::create(b, loc, type, window->view, window->origin,
                          window->inBounds);
  }
  return MapOp::create(b, loc, type, ValueRange(),
                       [&](ValueRange place, ValueRange) -> Values {
                         Values indices;
                         for (AffineExpr index : element.at)
                           indices.push_back(
                               space.materialize(b, loc, index, frame, place));
                         return {gather(element.tensor, indices)};
                       })
      .getResult(0);
}

/// Indices are clamped, since those past a ragged tile's end may be anything.
Value TileBuilder::gather(Value tensor, ValueRange indices) {
  FailureOr<Storage> storage = program.getStorage(tensor);
  if (failed(storage))
    return {};
  Location loc = tensor.getLoc();
  auto get = [&](AffineExpr expr) { return materialize(b, loc, expr); };
  Value offset = get(storage->offset);
  for (auto [index, size, stride] :
       llvm::zip(indices, storage->sizes, storage->strides)) {
    Value clamped = arith::MinUIOp::create(b, loc, index, get(size - 1));
    offset = arith::AddIOp::create(
        b, loc, offset, arith::MulIOp::create(b, loc, clamped, get(stride)));
  }
  // In memory, an index has 64 bits.
  Type type = storage->elementType;
  Value element = GatherOp::create(
      b, loc, type.isIndex() ? b.getI64Type() : type, storage->buffer, offset);
  return type.isIndex() ? arith::IndexCastOp::create(b, loc, type, element)
                        : element;
}

FailureOr<scf::ForOp> TileBuilder::buildLoop(
    Location loc, Axis axis, Value counter, ValueRange inits,
    function_ref<FailureOr<Values>(unsigned, ValueRange)> body) {
  auto loop = scf::ForOp::create(
      b, loc, arith::ConstantIndexOp::create(b, loc, 0),
      materialize(b, loc, axis.extent),
      arith::ConstantIndexOp::create(b, loc, axis.step), inits);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  axis.origin = loop.getInductionVar();
  size_t outer = built.size();
  FailureOr<Values> next =
      body(space.addAxis(axis, counter), loop.getRegionIterArgs());
  if (failed(next))
    return failure();
  scf::YieldOp::create(b, loc, *next);
  built.truncate(outer);
  return loop;
}

} // namespace heddle
