// TileBuilder: how a contraction's inputs reach it, from where they lie or from
// a repacked copy, and through shared memory or not.

#include "gpu/builder/TileBuilder.h"

#include "gpu/builder/Overlay.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = SmallVector<Value>;

/// Reads past a view's end give zeros. So where zeros pad the end of a
/// dimension that runs along the tile, a window of the pad's source serves as
/// well. Its axis there spans the whole dimension, all parts of a split K
/// together.
FailureOr<std::optional<Window>>
TileBuilder::findUnpaddedWindow(const Element &element, Frame frame) {
  std::optional<Window> window;
  std::optional<ZeroPadding> padding = ZeroPadding::match(element.tensor);
  if (!padding)
    return window;
  Location loc = element.tensor.getLoc();
  AffineExpr index = element.at[padding->dim];

  for (int dim : {kRows, kColumns}) {
    Axis axis = space[frame[dim]];
    AffineExpr position = space.getPosition(frame[dim]);
    AffineExpr start = index.replace(position, b.getAffineConstantExpr(0));
    if (start + position != index || !isMultiple(start, axis.step) ||
        axis.isRagged() || !space.areAbsolute(index) ||
        start.isFunctionOfDim(
            cast<AffineDimExpr>(space.getPosition(frame[1 - dim]))
                .getPosition()))
      continue;
    Value zero = arith::ConstantIndexOp::create(b, loc, 0);
    axis.origin = space.materialize(b, loc, index, frame, {zero, zero});
    axis.extent = program.getSizes().getShape(padding->source)[padding->dim];
    Space whole = space;
    frame[dim] = whole.addAxis(axis);
    Element source = {padding->source, element.at};
    source.at[padding->dim] = whole.getPosition(frame[dim]);
    source = whole.traceBack(source);
    FailureOr<Storage> storage = program.getStorage(source.tensor);
    if (failed(storage))
      return failure();
    window = whole.getWindow(b, *storage, source.at, frame);
    if (window)
      window->inBounds[dim] = false;
    break;
  }
  return window;
}

/// The window of `source` in its own storage if that is accepted, and has its
/// runs along `minor`. Otherwise in a repacked copy.
FailureOr<Window>
TileBuilder::findWindow(const Element &source, Frame frame,
                        std::optional<int> minor,
                        function_ref<bool(ViewAttr)> accepts) {
  auto suits = [&](const std::optional<Window> &window) {
    return window && accepts(window->view) &&
           (!minor || window->view.getMinorDim() == *minor);
  };
  Element element = space.traceBack(source);
  FailureOr<std::optional<Window>> unpadded =
      findUnpaddedWindow(element, frame);
  if (failed(unpadded))
    return failure();
  const std::optional<Window> &direct = *unpadded;
  if (direct && suits(direct))
    return *direct;
  if (direct) {
    minor = minor.value_or(direct->view.getMinorDim());
  } else if (program.isLoaded(element.tensor)) {
    FailureOr<Storage> storage = program.getStorage(element.tensor);
    if (failed(storage))
      return failure();
    std::optional<Window> window =
        space.getWindow(b, *storage, element.at, frame);
    if (suits(window))
      return *window;
    if (window && !minor)
      minor = window->view.getMinorDim();
  }

  // The tensor that the grid slices has just the dimensions of the operand.
  element = source;
  while (isInGrid(element.tensor)) {
    std::optional<Element> earlier = space.stepBack(element);
    if (!earlier)
      return emitError(element.tensor.getLoc())
             << "an operand that is computed inside a block's tile must be "
                "promoted, and copied with 'vector'";
    element = *earlier;
  }
  const AffineExpr *along = llvm::find(
      element.at, space.getPosition(frame[minor.value_or(kColumns)]));
  // A vector's runs go along K.
  if (along == element.at.end())
    minor.reset();
  FailureOr<Storage> storage = program.repack(
      element.tensor,
      std::min<size_t>(along - element.at.begin(), element.at.size() - 1));
  if (failed(storage))
    return failure();
  std::optional<Window> window =
      space.getWindow(b, *storage, element.at, frame);
  if (!suits(window))
    return emitError(source.tensor.getLoc())
           << "the copy engine cannot read this operand; use 'vector'";
  return *window;
}

/// A load fills with zeros, but what is computed from them may be anything.
Value TileBuilder::zeroPastEnd(Value tile, Frame frame, int dim) {
  const Axis &axis = space[frame[dim]];
  if (!axis.isRagged())
    return tile;
  Location loc = tile.getLoc();
  auto body = [&](ValueRange place, ValueRange elements) -> Values {
    auto get = [&](AffineExpr expr) {
      return space.materialize(b, loc, expr, frame, place);
    };
    Value isInside = arith::CmpIOp::create(b, loc, arith::CmpIPredicate::slt,
                                           get(space.getPosition(frame[dim])),
                                           get(axis.extent));
    Value zero =
        arith::ConstantOp::create(b, loc, b.getZeroAttr(elements[0].getType()));
    return {arith::SelectOp::create(b, loc, isInside, elements[0], zero)};
  };
  return MapOp::create(b, loc, tile.getType(), tile, body).getResult(0);
}

Value TileBuilder::buildOperand(const Element &operand, Frame frame, int kDim,
                                MmaChoiceAttr mma) {
  Location loc = operand.tensor.getLoc();
  Type type = getElementTypeOrSelf(operand.tensor);
  Element source = operand;
  while (std::optional<Element> earlier = space.stepBack(source)) {
    if (source.tensor != operand.tensor &&
        source.tensor.getDefiningOp<bufferization::AllocTensorOp>()) {
      emitError(source.tensor.getLoc())
          << "this operand was promoted before it was tiled; apply "
             "promote_operands after tile_to_blocks and tile_k";
      return {};
    }
    source = *earlier;
  }
  if (!space.areAbsolute(source.at) && program.isLoaded(source.tensor))
    return refuseTiling(loc);

  bool isFma = usesFma(mma);
  auto promoted = operand.tensor.getDefiningOp<bufferization::AllocTensorOp>();
  if (!promoted && !isFma) {
    emitError(mma.getStep()) << getHardwareName(mma.getInstruction())
                             << " reads both inputs from shared memory; apply "
                                "transform.heddle.promote_operands to [0, 1]";
    return {};
  }
  if (!promoted) {
    FailureOr<Window> window =
        findWindow(operand, frame, std::nullopt, [](ViewAttr) { return true; });
    if (failed(window))
      return {};
    return WindowOp::create(b, loc,
                            MemRefType::get(space.getShape(frame), type),
                            window->view, window->origin, window->inBounds);
  }

  std::optional<int> minor;
  if (!isFma) {
    auto instruction = getModel<MatrixInstruction>(mma.getInstruction());
    if (failed(report(mma.getStep(), instruction.takeError())))
      return {};
    if (instruction->needsRunsAlongK(type))
      minor = kDim;
  }
  auto copy = getChoice<CopyChoiceAttr>(promoted);
  if (!copy)
    copy = b.getAttr<CopyChoiceAttr>(b.getAttr<VectorAttr>(), loc);
  for (const Copied &earlier : copied)
    if (earlier.source.element == source && earlier.source.frame == frame &&
        earlier.minor == minor && earlier.engine == copy.getEngine())
      return earlier.source.tile;
  Value buffer = buildShared(operand, frame, kDim, minor, copy);
  copied.push_back({{source, frame, buffer}, minor, copy.getEngine()});
  return buffer;
}

Value TileBuilder::buildShared(const Element &operand, Frame frame, int kDim,
                               std::optional<int> minor, CopyChoiceAttr copy) {
  Location loc = operand.tensor.getLoc();
  Value slot = arith::ConstantIndexOp::create(b, loc, 0);
  auto allocate = [&](int natural) -> Value {
    OpBuilder top(&*getFirstWorkingOp(kernel));
    return AllocOp::create(top, loc,
                           getSharedType(space.getShape(frame),
                                         getElementTypeOrSelf(operand.tensor)),
                           minor.value_or(natural));
  };

  Element source = space.traceBack(operand);
  if (isAsynchronous(copy) || program.isLoaded(source.tensor) ||
      ZeroPadding::match(source.tensor)) {
    CopyEngine engine;
    if (isAsynchronous(copy) &&
        failed(report(copy.getStep(),
                      getModel<CopyEngine>(copy.getEngine()).moveInto(engine))))
      return {};
    // Threads can transpose, and copy from anywhere.
    FailureOr<Window> window = findWindow(
        operand, frame, engine ? minor : std::nullopt,
        [&](ViewAttr view) { return !engine || engine.canAccess(view); });
    if (failed(window))
      return {};
    Value buffer = allocate(window->view.getMinorDim());
    CopyInOp::create(b, loc, window->view, window->origin, window->inBounds,
                     buffer, slot, copy, MulticastAttr());
    return buffer;
  }

  // Elementwise producers are computed on the way, in the order of the first
  // tensor that they read.
  Value tile = build(source, frame);
  if (!tile)
    return {};
  Operation *first = slot.getDefiningOp();
  while (first && !isa<LoadOp>(first))
    first = first->getNextNode();
  Value buffer =
      allocate(first ? cast<LoadOp>(first).getView().getMinorDim() : kDim);
  WriteOp::create(b, loc, zeroPastEnd(tile, frame, kDim), buffer, slot);
  return buffer;
}

} // namespace heddle
