// TileBuilder: contractions, their K loops and their operands.

#include "gpu/build/TileBuilder.h"

#include "gpu/build/Overlay.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = SmallVector<Value>;

static Value refuseTiling(Location loc) {
  emitError(loc) << "inside a block's tile, only K may be tiled further, and "
                    "once; use transform.heddle.tile_k";
  return {};
}

Value TileBuilder::buildKLoop(scf::ForOp loop, const Element &result,
                              Frame frame) {
  AffineExpr extent = program.getSizes().getIndex(loop.getUpperBound());
  std::optional<int64_t> step = getConstantIntValue(loop.getStep());
  if (!extent || !step || !isZeroInteger(loop.getLowerBound()) ||
      !llvm::all_equal(loop.getResultTypes()))
    return refuseTiling(loop.getLoc());
  // Siblings have their tiles in the same place.
  auto buildAll = [&](ValueRange tensors) -> FailureOr<Values> {
    Values tiles;
    for (Value tensor : tensors)
      if (!tiles.emplace_back(build({tensor, result.at}, frame)))
        return failure();
    return tiles;
  };
  auto remember = [&](ValueRange tensors, ValueRange tiles) {
    for (auto [tensor, tile] : llvm::zip(tensors, tiles))
      built.push_back({{tensor, result.at}, frame, tile});
  };
  FailureOr<Values> inits = buildAll(loop.getInitArgs());
  if (failed(inits))
    return {};

  FailureOr<scf::ForOp> made =
      buildLoop(loop.getLoc(), {extent, *step, {}}, loop.getInductionVar(),
                *inits, [&](unsigned, ValueRange carried) {
                  remember(loop.getRegionIterArgs(), carried);
                  FailureOr<Values> next = buildAll(loop.getYieldedValues());
                  // All copies come before the first product.
                  Block *body = b.getInsertionBlock();
                  for (MmaOp mma : llvm::to_vector(body->getOps<MmaOp>()))
                    if (mma->use_empty())
                      mma->moveBefore(body, body->end());
                  return next;
                });
  if (failed(made))
    return {};
  for (NamedAttribute choice : loop->getDiscardableAttrs())
    if (isa_and_present<TileDialect>(choice.getNameDialect()))
      (*made)->setAttr(choice.getName(), choice.getValue());
  remember(loop.getResults(), made->getResults());
  return made->getResult(cast<OpResult>(result.tensor).getResultNumber());
}

/// Whether the first input is a slice that starts at `counter` along K.
static bool isSlicedAlongK(const Contraction &contraction, Value counter) {
  linalg::LinalgOp op = contraction.op;
  Value input;
  unsigned dim = 0;
  if (failed(op.mapIterationSpaceDimToOperandDim(contraction.reductionLoop,
                                                 input, dim)))
    return false;
  if (auto promoted = input.getDefiningOp<bufferization::AllocTensorOp>();
      promoted && promoted.getCopy())
    input = promoted.getCopy();
  auto slice = input.getDefiningOp<OffsetSizeAndStrideOpInterface>();
  return slice && slice.getMixedOffsets()[dim] == OpFoldResult(counter);
}

Value TileBuilder::buildProduct(const Contraction &contraction,
                                const Element &result, Frame frame) {
  linalg::LinalgOp op = contraction.op;
  Location loc = op.getLoc();
  llvm::Expected<MmaShape> shape = contraction.getStepShape();
  if (failed(report(loc, shape.takeError())))
    return {};
  Coordinates loops = *getLoopIndices(result);
  for (auto [loop, axis] : llvm::zip(contraction.tileLoops, frame))
    if (loop >= 0 && loops[loop] != space.getPositionInTile(axis))
      return refuseTiling(loc);

  Value zero = arith::ConstantIndexOp::create(b, loc, 0);
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  unsigned k =
      loop ? *space.findAxis(loop.getInductionVar())
           : space.addAxis({b.getAffineConstantExpr(shape->k), shape->k, zero});
  // Elsewhere the offsets show that the loop is along K.
  if (space[k].hasOneStep() &&
      space[k].extent != op.getStaticLoopRanges()[contraction.reductionLoop] &&
      !isSlicedAlongK(contraction, loop.getInductionVar()))
    return refuseTiling(loc);
  loops[contraction.reductionLoop] = space.getPositionInTile(k);

  auto choice = getChoice<MmaChoiceAttr>(op);
  Value accumulator = build({op.getDpsInits()[0], result.at}, frame);
  if (!accumulator)
    return {};
  Value lhs = buildOperand(getOperandElement(op->getOpOperand(0), loops),
                           {frame[kRows], k}, kColumns, choice);
  if (!lhs)
    return {};
  Value rhs = buildOperand(getOperandElement(op->getOpOperand(1), loops),
                           {k, frame[kColumns]}, kRows, choice);
  if (!rhs)
    return {};
  return MmaOp::create(b, loc, lhs, zero, rhs, zero, accumulator, choice,
                       contraction.isUnsigned, /*async=*/false);
}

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
    if (start + position != index || !start.isMultipleOf(axis.step) ||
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
  } else if (isLoaded(element.tensor)) {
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
  while (!isa<func::FuncOp>(element.tensor.getParentBlock()->getParentOp())) {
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
  if (!space.areAbsolute(source.at) && isLoaded(source.tensor))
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
  if (isAsynchronous(copy) || isLoaded(source.tensor) ||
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
