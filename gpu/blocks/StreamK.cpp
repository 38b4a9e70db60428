// A persistent grid takes its whole waves as usual. The K steps of the tiles
// that are left are laid end to end, and cut into one share for each block:
//
//     tiles    |     0     |     1     |     2     |
//     blocks   |   0   |   1   |   2   |   3   | 4 |
//     slots    |   0   | 1 | 2 |   3   |   5   | 6 |
//
// A block stores its sum over each piece in the slot `tile + block`, which no
// other piece has. A second kernel adds a tile's pieces in order, and applies
// the epilogue. So no block waits for another, and every run gives the same
// bits.

#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Sizes.h"
#include "gpu/blocks/InferLayouts.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Sums.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

namespace {

/// The division of the work, inside a kernel.
struct Shares {
  Value wholeTiles, stepsPerTile, stepsLeft, stepsPerBlock;
};

class Streamer {
public:
  Streamer(KernelOp kernel, Location step);

  /// Adds the second kernel, given the first as it is before it persists.
  void addSummingKernel(int64_t group);
  /// Ends the loop over tiles after the whole waves, and adds one over pieces.
  void addPieces();

private:
  void reserveSlots();
  Shares divide();
  void sumPieces(scf::ForOp loop, Value tile, const Shares &shares);
  void cutIntoStrips(KernelOp summing, Value start);
  /// Where in `slots` a piece of one of the loop's accumulators lies.
  Value getPlace(Value tile, Value block, int64_t accumulator);

  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }
  Value apply(AffineExpr expr, ValueRange dims = {}) {
    return materialize(b, b.getLoc(), expr, dims);
  }
  template <typename Op>
  Value get(Value lhs, Value rhs) {
    return b.createOrFold<Op>(lhs, rhs);
  }

  KernelOp kernel;
  ImplicitLocOpBuilder b;
  scf::ForOp kLoop;
  ViewAttr slots;
  /// Launch expressions.
  AffineExpr tiles, blocks, k;
  Coord shape, stripShape;
  /// The result's runs go along this dimension, and so do those of the slots.
  int minor;
};

} // namespace

using Add = arith::AddIOp;
using Sub = arith::SubIOp;
using Mul = arith::MulIOp;
using Div = arith::DivUIOp;
using CeilDiv = arith::CeilDivUIOp;
using Min = arith::MinSIOp;
using Max = arith::MaxSIOp;

/// A block of the second kernel takes a strip of a tile, so that a few tiles
/// still occupy the whole GPU.
static constexpr int64_t kStripElements = 2048;

/// From this K on, 32 bits may not count the steps of a wave.
static constexpr int64_t kLongK = int64_t{1} << 20;

static SmallVector<scf::ForOp> findKLoops(Operation *root) {
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(root);
  llvm::erase_if(loops,
                 [](scf::ForOp loop) { return loop.getOps<MmaOp>().empty(); });
  return loops;
}

/// The launch expression that `materialize` made this value from.
static AffineExpr getLaunchExpr(Value value) {
  MLIRContext *context = value.getContext();
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return getAffineConstantExpr(*constant, context);
  if (auto parameter = value.getDefiningOp<ParameterOp>())
    return getAffineSymbolExpr(
        cast<SymbolAttr>(parameter.getWhat()).getPosition(), context);
  auto apply = value.getDefiningOp<affine::AffineApplyOp>();
  return substitute(apply,
                    llvm::map_to_vector(apply.getOperands(), getLaunchExpr));
}

Streamer::Streamer(KernelOp kernel, Location step)
    : kernel(kernel), b(step, kernel.getContext()),
      kLoop(findKLoops(kernel).front()),
      tiles(kernel.getClusters().getResult(0)),
      blocks(b.getAffineSymbolExpr(kMultiprocessorsSymbol)),
      k(getLaunchExpr(kLoop.getUpperBound())),
      shape(getTileShape(kLoop.getResult(0))), stripShape(shape),
      minor(getMinorDim(collectGlobal<StoreOp>(kernel).front().getPlace())) {
  int64_t &runs = stripShape[1 - minor];
  // A reduction in the epilogue needs its whole tile.
  bool isWhole = !collect<ReduceOp>(kernel).empty();
  while (!isWhole && runs % 2 == 0 && runs * shape[minor] > kStripElements)
    runs /= 2;
  if (getConstant(k).value_or(kLongK) >= kLongK)
    kernel.setIndexBits(64);
  reserveSlots();
}

void Streamer::reserveSlots() {
  int64_t number =
      cast<IntegerAttr>(kernel->removeAttr(kPartialSumsName)).getInt();
  Type type = getElementTypeOrSelf(kLoop.getResult(0));
  auto constant = [&](int64_t value) { return b.getAffineConstantExpr(value); };
  AffineExpr count = (tiles % blocks + blocks) * kLoop.getNumResults();
  AffineExpr elements = constant(shape[kRows] * shape[kColumns]);
  std::array<AffineExpr, 2> strides;
  strides[minor] = constant(1);
  strides[1 - minor] = constant(shape[minor]);
  slots = b.getAttr<ViewAttr>(
      number, type,
      getLaunchMap({count, constant(shape[kRows]), constant(shape[kColumns])}),
      getLaunchMap({elements, strides[kRows], strides[kColumns]}),
      b.getConstantAffineMap(0));
  for (BufferOp buffer : kernel->getBlock()->getOps<BufferOp>()) {
    if (int64_t(buffer.getBuffer()) == number) {
      buffer.setSize(getLaunchMap(count * elements));
      buffer.setElementType(type);
    }
  }
}

/// An empty K counts as one step, so that its tiles still get their epilogue.
Shares Streamer::divide() {
  Value tilesLeft = get<arith::RemUIOp>(apply(tiles), apply(blocks));
  Value steps = get<Max>(
      apply(k.ceilDiv(*getConstantIntValue(kLoop.getStep()))), index(1));
  Value stepsLeft = get<Mul>(tilesLeft, steps);
  return {get<Sub>(apply(tiles), tilesLeft), steps, stepsLeft,
          get<CeilDiv>(stepsLeft, apply(blocks))};
}

Value Streamer::getPlace(Value tile, Value block, int64_t accumulator) {
  AffineExpr slot = b.getAffineDimExpr(0) + b.getAffineDimExpr(1);
  Values origin = {
      apply(slot * kLoop.getNumResults() + accumulator, {tile, block}),
      index(0), index(0)};
  return WindowOp::create(
      b, b.getType<GlobalType>(ArrayRef(shape), slots.getElementType()), slots,
      origin,
      /*in_bounds=*/ArrayRef<bool>{true, true});
}

void Streamer::addPieces() {
  auto whole = cast<scf::ForOp>(kLoop->getParentOp());
  b.setInsertionPoint(whole);
  Shares shares = divide();
  whole.setUpperBound(shares.wholeTiles);
  kernel.setClusters(getLaunchMap(blocks));

  b.setInsertionPointAfter(whole);
  Value block = whole.getLowerBound(), perTile = shares.stepsPerTile;
  Value begin =
      get<Min>(get<Mul>(block, shares.stepsPerBlock), shares.stepsLeft);
  Value end = get<Min>(get<Add>(begin, shares.stepsPerBlock), shares.stepsLeft);
  auto pieces = scf::ForOp::create(b, get<Div>(begin, perTile),
                                   get<CeilDiv>(end, perTile), index(1));
  b.setInsertionPointToStart(pieces.getBody());
  Value tile = pieces.getInductionVar();
  IRMapping mapping;
  mapping.map(whole.getInductionVar(), get<Add>(shares.wholeTiles, tile));
  // `simplify` drops what only the initial value and the epilogue needed.
  for (Operation &op :
       llvm::make_range(whole.getBody()->begin(), kLoop->getIterator()))
    b.clone(op, mapping);

  auto loop = cast<scf::ForOp>(b.clone(*kLoop, mapping));
  b.setInsertionPoint(loop);
  auto getK = [&](Value step) {
    return get<Mul>(get<Sub>(step, get<Mul>(tile, perTile)), loop.getStep());
  };
  loop.setLowerBound(get<Max>(getK(begin), index(0)));
  loop.setUpperBound(get<Min>(getK(end), loop.getUpperBound()));
  for (OpOperand &init : loop.getInitArgsMutable())
    init.set(createZeros(b, init.get().getType()));
  b.setInsertionPointAfter(loop);
  for (OpResult sum : loop.getResults())
    StoreOp::create(b, sum, getPlace(tile, block, sum.getResultNumber()));
}

/// Replaces the K loop with one over the blocks that had a piece of the tile.
void Streamer::sumPieces(scf::ForOp loop, Value tile, const Shares &shares) {
  b.setInsertionPoint(loop);
  Value begin = get<Mul>(tile, shares.stepsPerTile);
  Value end = get<Add>(begin, shares.stepsPerTile);
  auto pieces = scf::ForOp::create(b, get<Div>(begin, shares.stepsPerBlock),
                                   get<CeilDiv>(end, shares.stepsPerBlock),
                                   index(1), loop.getInitArgs());
  b.setInsertionPointToStart(pieces.getBody());
  Values sums;
  for (Value sum : pieces.getRegionIterArgs()) {
    Value piece = LoadOp::create(
        b, sum.getType(),
        getPlace(tile, pieces.getInductionVar(), int64_t(sums.size())));
    sums.push_back(createSum(b, sum, piece));
  }
  scf::YieldOp::create(b, sums);
  loop->replaceAllUsesWith(pieces);
  loop.erase();
}

/// Narrows every tile of the kernel to the strip that starts at `start`.
void Streamer::cutIntoStrips(KernelOp summing, Value start) {
  int dim = 1 - minor;
  auto isCut = [&](Value tile) {
    return getTileShape(tile)[dim] == shape[dim];
  };
  for (WindowOp window :
       llvm::filter_to_vector(collect<WindowOp>(summing), isCut)) {
    b.setInsertionPoint(window);
    OpOperand &origin =
        window.getOriginMutable()[window.getOrigin().size() - 2 + dim];
    origin.set(get<Add>(origin.get(), start));
  }
  for (MapOp map : collect<MapOp>(summing)) {
    Value place = map.getBody()->getArgument(dim);
    if (place.use_empty() || !isCut(map.getResult(0)))
      continue;
    b.setInsertionPointToStart(map.getBody());
    auto moved = Add::create(b, place, start);
    place.replaceAllUsesExcept(moved, moved);
  }
  for (ConvertOp convert : collect<ConvertOp>(summing)) {
    convert.replaceAllUsesWith(convert.getSource());
    convert.erase();
  }
  auto narrow = [&](ValueRange values) {
    for (Value tile : values) {
      if (!isa<TensorType, GlobalType>(tile.getType()))
        continue;
      Coord strip = getTileShape(tile);
      strip[dim] = isCut(tile) ? stripShape[dim] : strip[dim];
      Type element = getElementTypeOrSelf(tile);
      tile.setType(isa<GlobalType>(tile.getType())
                       ? Type(b.getType<GlobalType>(ArrayRef(strip), element))
                       : RankedTensorType::get(strip, element));
    }
  };
  summing.walk([&](Operation *op) { narrow(op->getResults()); });
  summing.walk([&](scf::ForOp loop) { narrow(loop.getRegionIterArgs()); });
  inferLayouts(summing, /*longestRun=*/kChunkBytes /
                            getElementBytes(slots.getElementType()));
}

void Streamer::addSummingKernel(int64_t group) {
  b.setInsertionPointAfter(kernel);
  auto summing = cast<KernelOp>(b.clone(*kernel));
  summing.setSymName((kernel.getSymName() + "_sum").str());
  summing->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  int64_t strips = shape[1 - minor] / stripShape[1 - minor];
  summing.setClusters(getLaunchMap(tiles % blocks * strips));

  CoordsOp coords = *summing.getOps<CoordsOp>().begin();
  b.setInsertionPoint(coords);
  Shares shares = divide();
  AffineExpr block = b.getAffineDimExpr(0);
  Value tile = apply(block.floorDiv(strips), coords.getIndex());
  Value start =
      apply(block % strips * stripShape[1 - minor], coords.getIndex());
  coords.getIndexMutable().set(get<Add>(shares.wholeTiles, tile));
  coords.setGroup(group);
  sumPieces(findKLoops(summing).front(), tile, shares);
  cutIntoStrips(summing, start);
  for (RingOp ring : collect<RingOp>(summing))
    ring.erase();
  for (AllocOp alloc : collect<AllocOp>(summing))
    alloc.erase();
}

static llvm::Error checkCanStream(KernelOp kernel) {
  SmallVector<scf::ForOp> loops = findKLoops(kernel);
  if (collect<MmaOp>(kernel).empty())
    return refuse(
        "stream_k divides the K loop of a contraction, and this grid "
        "has none; transform.heddle.split_k divides other reductions");
  if (loops.size() != 1 || !kernel.getOps<MmaOp>().empty() ||
      loops[0]->getParentOp() != kernel ||
      !isZeroInteger(loops[0].getLowerBound()))
    return refuse(
        "stream_k divides the steps of one K loop; apply "
        "transform.heddle.tile_k to all of the grid's contractions at once");
  if (getChoice<OnlineChoiceAttr>(loops[0]))
    return refuse("stream_k cannot divide a loop that fuse_into has filled; "
                  "transform.heddle.split_chain does that");
  // Only the first kernel would know how many clusters the GPU holds.
  if (kernel.getClusterBlocks() > 1)
    return refuse("stream_k divides the work between single blocks; leave out "
                  "transform.heddle.cluster");
  if (getChoice<AlternateChoiceAttr>(kernel))
    return refuse("teams can alternate only over whole tiles; leave out "
                  "transform.heddle.alternate_tiles, or stream_k");
  if (!kernel->getAttrOfType<IntegerAttr>(kPartialSumsName))
    return refuse("this kernel has no buffer for its partial sums");
  return llvm::Error::success();
}

LogicalResult streamK(KernelOp kernel, const Target &target) {
  auto choice = takeChoice<StreamChoiceAttr>(kernel);
  if (!choice)
    return success();
  if (failed(report(choice.getStep(), checkCanStream(kernel))))
    return failure();
  if (!getChoice<PersistChoiceAttr>(kernel))
    kernel->setAttr(PersistChoiceAttr::kName,
                    PersistChoiceAttr::get(kernel.getContext(), /*group=*/1,
                                           choice.getStep()));
  Streamer streamer(kernel, choice.getStep());
  streamer.addSummingKernel(getChoice<PersistChoiceAttr>(kernel).getGroup());
  if (failed(persist(kernel, target)))
    return failure();
  streamer.addPieces();
  return success();
}

} // namespace heddle::tile
