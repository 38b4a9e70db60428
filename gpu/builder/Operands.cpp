// TileBuilder: how a contraction's inputs reach it, from where they lie or from
// a repacked copy, and through shared memory or not.

#include "gpu/analysis/Product.h"
#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using bufferization::AllocTensorOp;

/// If the element is one of a convolution's patches, the same in the image.
static std::optional<Element> findImage(Space &space, Element element) {
  while (std::optional<Element> earlier = space.stepBack(element)) {
    if (readsWindows(element.tensor.getDefiningOp()))
      return earlier;
    element = *earlier;
  }
  return std::nullopt;
}

static bool canCopy(CopyEngine engine, ViewAttr view,
                    std::optional<int> minor) {
  return engine.canAccess(view) &&
         view.getMinorDim() == minor.value_or(view.getMinorDim());
}

/// The window of the operand in its own storage if that suits the copy, and has
/// its runs along `minor`. Otherwise in a repacked copy. With no `copy`, any
/// window will do.
FailureOr<Window> TileBuilder::findWindow(const Element &operand, Frame frame,
                                          int kDim, std::optional<int> minor,
                                          CopyChoiceAttr copy) {
  CopyEngine engine;
  if (copy && isAsynchronous(copy) &&
      failed(report(copy.getStep(),
                    getModel<CopyEngine>(copy.getEngine()).moveInto(engine))))
    return failure();
  // Threads can transpose, and copy from anywhere.
  auto suits = [&](ViewAttr view) {
    return !engine || canCopy(engine, view, minor);
  };
  std::optional<Element> image = findImage(space, operand);
  std::optional<int> runs = engine ? minor : std::nullopt;

  if (Element source = space.traceThroughZeros(operand);
      program.isLoaded(source.tensor)) {
    FailureOr<Storage> storage = program.getStorage(source.tensor);
    if (failed(storage))
      return failure();
    Window window =
        space.getWindow(b, *storage, source, frame, /*isForEngine=*/true,
                        minor.value_or(kColumns));
    // An address that takes divisions must serve a whole run.
    ViewAttr view = window.view;
    bool isWide =
        view.getRunAlignment() * getElementBytes(view.getElementType()) ==
        kChunkBytes;
    if (suits(view) && (!copy || isWide || (view.isStrided() && !image)))
      return window;
    runs = runs ? runs : view.isStrided() ? view.getMinorDim() : kDim;
  }

  // An image changes its layout, but its patches are never written. Otherwise
  // the tensor that the grid slices has just the dimensions of the operand.
  Element element = image.value_or(operand);
  while (isInGrid(element.tensor)) {
    std::optional<Element> earlier = space.stepBack(element);
    if (!earlier)
      return emitError(
                 copy ? Location(copy.getStep())
                      : blame(element.tensor.getParentBlock()->getParentOp()))
             << "an operand that is computed inside a block's tile must be "
                "promoted, and copied with 'vector'";
    element = *earlier;
  }
  int along = frame[image ? kDim : runs.value_or(kColumns)];
  const AffineExpr *dim = llvm::find_if(element.at, [&](AffineExpr index) {
    return along != kNoAxis && getSlope(index, along) == 1;
  });
  // Any dimension of one element stands for a side of one element.
  if (dim == element.at.end() && along != kNoAxis && space[along].extent == 1)
    dim =
        element.at.begin() +
        (llvm::find(cast<ShapedType>(element.tensor.getType()).getShape(), 1) -
         cast<ShapedType>(element.tensor.getType()).getShape().begin());
  // A vector's runs go along K.
  if (dim == element.at.end()) {
    minor.reset();
    dim = llvm::find_if(element.at, [&](AffineExpr index) {
      return index.isFunctionOfDim(frame[kDim]);
    });
  }
  FailureOr<Storage> storage =
      program.repack(element.tensor, std::min<size_t>(dim - element.at.begin(),
                                                      element.at.size() - 1));
  if (failed(storage))
    return failure();
  Window window =
      space.getWindow(b, *storage, element, frame, /*isForEngine=*/true,
                      minor.value_or(kColumns));
  if (suits(window.view))
    return window;
  InFlightDiagnostic error = emitError(copy.getStep());
  error << getHardwareName(copy.getEngine()) << " cannot read this operand";
  if (window.view.isStrided())
    return error << "; use 'vector'";
  return error << ", since "
               << (image ? "a convolution's patches have no strides"
                         : "its tile is shifted or padded, or the steps along "
                           "K do not divide each other")
               << "; use " << (engine.isBulk() ? "'cp_async' or " : "")
               << "'vector'";
}

/// The window of an operand that is only looked up, if that suits the copy.
std::optional<Window> TileBuilder::findLookedUpWindow(const Element &operand,
                                                      Frame frame, int kDim,
                                                      std::optional<int> minor,
                                                      CopyChoiceAttr copy) {
  std::optional<Element> source = traceThroughLookup(operand, frame);
  if (!source || !program.isLoaded(source->tensor))
    return std::nullopt;
  FailureOr<Storage> storage = program.getStorage(source->tensor);
  if (failed(storage)) {
    hasFailedImport = true;
    return std::nullopt;
  }
  // A compact tile has no zeros past the end, and those are needed along K.
  std::optional<Compact> compact = space.compact(b, *storage, *source, frame);
  if (!compact || !compact->positions.isIdentity() ||
      compact->element.bounds != source->bounds ||
      (compact->frame[kDim] != frame[kDim] && space[frame[kDim]].isRagged()))
    compact = Compact{*storage, *source, frame, {}};
  Window window =
      space.getWindow(b, compact->storage, compact->element, compact->frame,
                      /*isForEngine=*/true, minor.value_or(kColumns));
  if (!isAsynchronous(copy))
    return window;
  auto engine =
      llvm::expectedToOptional(getModel<CopyEngine>(copy.getEngine()));
  return engine && canCopy(*engine, window.view, minor) ? std::optional(window)
                                                        : std::nullopt;
}

CopyChoiceAttr TileBuilder::settleEngine(const Element &operand, Frame frame,
                                         std::optional<int> minor,
                                         CopyChoiceAttr copy) {
  auto engine =
      isAsynchronous(copy)
          ? llvm::expectedToOptional(getModel<CopyEngine>(copy.getEngine()))
          : std::nullopt;
  if (!engine || engine->wantsRepacking())
    return copy;
  std::optional<Element> source = traceThroughLookup(operand, frame);
  if (!source)
    source = space.traceThroughZeros(operand);
  if (program.isLoaded(source->tensor)) {
    FailureOr<Storage> storage = program.getStorage(source->tensor);
    hasFailedImport |= failed(storage);
    if (succeeded(storage) &&
        canCopy(*engine,
                space
                    .getWindow(b, *storage, *source, frame,
                               /*isForEngine=*/true, minor.value_or(kColumns))
                    .view,
                minor))
      return copy;
  }
  return b.getAttr<CopyChoiceAttr>(b.getAttr<VectorAttr>(), copy.getStep());
}

Value TileBuilder::buildOperand(const Element &operand, Frame frame, int kDim,
                                MmaChoiceAttr mma) {
  Value input = operand.tensor;
  while (auto cast = input.getDefiningOp<tensor::CastOp>())
    input = cast.getSource();
  auto promoted = input.getDefiningOp<AllocTensorOp>();
  Location loc = input.getLoc();
  Element source = operand;
  while (std::optional<Element> earlier = space.stepBack(source)) {
    if (source.tensor != input &&
        source.tensor.getDefiningOp<AllocTensorOp>()) {
      emitError(source.tensor.getLoc())
          << "this operand was promoted before it was tiled; apply "
             "promote_operands after tile_to_blocks and tile_k";
      return {};
    }
    source = *earlier;
  }

  bool isFma = usesFma(mma);
  if (Type type = getElementTypeOrSelf(input); !promoted && !isFma) {
    bool mayStay = type.isFloat(16);
    if (mayStay && kDim == kColumns) {
      Value tile = build(operand, frame);
      return tile ? mask(tile, b.getZeroAttr(type), frame, kDim, operand.bounds)
                  : tile;
    }
    emitError(mma.getStep())
        << getHardwareName(mma.getInstruction()) << " reads "
        << (mayStay ? "its second input" : "both inputs")
        << " from shared memory; apply transform.heddle.promote_operands to "
        << (mayStay ? "[0, 1], or to [1]" : "[0, 1]");
    return {};
  }
  // What the block itself computes has no other place than shared memory.
  if (!promoted && !isInGrid(source.tensor)) {
    FailureOr<Window> window =
        findWindow(operand, frame, kDim, std::nullopt, /*copy=*/nullptr);
    return failed(window) ? Value() : window->create(b, loc);
  }

  std::optional<int> minor;
  if (!isFma) {
    auto instruction = getModel<MatrixInstruction>(mma.getInstruction());
    if (failed(report(mma.getStep(), instruction.takeError())))
      return {};
    if (instruction->needsRunsAlongK(
            getElementTypeOrSelf(input),
            *Target::of(input.getParentBlock()->getParentOp())))
      minor = kDim;
  }
  auto copy = promoted ? getChoice<CopyChoiceAttr>(promoted) : nullptr;
  if (!copy)
    copy = b.getAttr<CopyChoiceAttr>(b.getAttr<VectorAttr>(), loc);
  if (promoted && getChoice<UnpackChoiceAttr>(promoted) && !isFma) {
    Value tile = isInGrid(source.tensor) ? build(operand, frame)
                                         : buildPacked(operand, frame, copy);
    return tile ? mask(tile, b.getZeroAttr(getElementTypeOrSelf(tile)), frame,
                       kDim, operand.bounds)
                : tile;
  }
  // An instruction takes elements of four bits as the bytes that they lie in.
  std::optional<Element> stored = operand;
  if (!isFma && getElementTypeOrSelf(input).isFloat(4))
    stored = findByte(operand);
  if (!stored) {
    emitError(mma.getStep()) << "an instruction needs its 4-bit elements "
                                "packed along K, in an argument or a constant";
    return {};
  }
  copy = settleEngine(*stored, frame, minor, copy);

  // A ring's slot is held only within the loop that awaits it.
  for (const Copied &earlier : copied)
    if (earlier.source.element == source && earlier.source.frame == frame &&
        earlier.minor == minor && earlier.engine == copy.getEngine() &&
        (!isAsynchronous(copy) ||
         earlier.source.tile.getDefiningOp()->getBlock() ==
             b.getInsertionBlock()))
      return earlier.source.tile;
  Value slot = buildShared(*stored, frame, kDim, minor, copy);
  copied.push_back({{source, frame, slot}, minor, copy.getEngine()});
  return slot;
}

Value TileBuilder::buildShared(const Element &operand, Frame frame, int kDim,
                               std::optional<int> minor, CopyChoiceAttr copy) {
  Location loc = copy.getStep();
  Type type = getElementTypeOrSelf(operand.tensor);
  auto allocate = [&](int natural) {
    return getSlot(b, allocateShared(b, operand.tensor.getLoc(),
                                     space.getShape(frame), type,
                                     minor.value_or(natural)));
  };

  std::optional<Window> window =
      findLookedUpWindow(operand, frame, kDim, minor, copy);
  if (!window && (isAsynchronous(copy) ||
                  program.isLoaded(space.traceThroughZeros(operand).tensor) ||
                  findImage(space, operand))) {
    window = findWindow(operand, frame, kDim, minor, copy);
    if (!window)
      return {};
  }
  if (window) {
    Value slot = allocate(window->view.getMinorDim());
    CopyOp::create(b, operand.tensor.getLoc(), window->create(b, loc), slot,
                   copy, MulticastAttr());
    return slot;
  }

  // Elementwise producers are computed on the way, in the order of the first
  // whole tile that they read.
  Operation *first = arith::ConstantIndexOp::create(b, loc, 0);
  Value tile = build(operand, frame);
  if (!tile)
    return {};
  while (first && !(isa<LoadOp>(first) &&
                    getTileShape(first->getResult(0)) == getTileShape(tile)))
    first = first->getNextNode();
  Value slot = allocate(first && !followsProductInBlock(operand.tensor)
                            ? getMinorDim(first->getOperand(0))
                            : kDim);
  // A load fills with zeros, but what is computed from them may be anything.
  StoreOp::create(b, operand.tensor.getLoc(),
                  mask(tile, b.getZeroAttr(type), frame, kDim, operand.bounds),
                  slot);
  return slot;
}

} // namespace heddle
