// What the tile dialect's ops require. A layout is checked wherever there is
// one.

#include "gpu/Target.h"
#include "gpu/ir/Hardware.h"
#include "gpu/ir/Tile.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult KernelOp::verifyRegions() {
  WalkResult walk = this->walk([&](Operation *op) -> WalkResult {
    if (isa<AllocOp, RingOp, SumsOp>(op) && op->getParentOp() != *this)
      return op->emitOpError("must stand in its kernel's own block");
    for (Type type : op->getResultTypes())
      if (isa<RankedTensorType>(type) && hasLayout(type) &&
          getLayout(type).getThreadCount() > int64_t(getThreads()))
        return op->emitOpError()
               << "has a layout for " << getLayout(type).getThreadCount()
               << " threads, in a kernel of " << getThreads();
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult CoordsOp::verify() {
  if (getNumResults() < 2 || getNumResults() != getCounts().getNumResults())
    return emitOpError("needs two or more counts, and a result for each");
  return success();
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

LogicalResult WindowOp::verify() {
  if (getOrigin().size() != getView().getRank())
    return emitOpError("needs an index for each dimension of its view");
  if (getInBounds().size() != 2)
    return emitOpError("needs in_bounds for the rows and the columns");
  if (getType().getElementType() != getView().getElementType())
    return emitOpError("has a tile and a view of different element types");
  return success();
}

LogicalResult SlotOp::verify() {
  auto alloc = getBuffer().getDefiningOp<AllocOp>();
  if (!alloc)
    return emitOpError("needs a buffer from tile.alloc");
  int64_t index = getConstantIntValue(getIndex()).value_or(0);
  if (index < 0 || index >= alloc.getSlots())
    return emitOpError() << "takes slot " << index << " of "
                         << alloc.getSlots();
  return success();
}

/// The lowering reads a place's address off the op that made it.
static LogicalResult verifyPlaces(Operation *op, ValueRange places) {
  for (Value place : places)
    if (!isa_and_present<WindowOp, SlotOp>(place.getDefiningOp()))
      return op->emitOpError("needs places from tile.window or tile.slot");
  return success();
}

/// Whether repeating `source` gives a tile of that type, with no element moved.
static bool broadcastsTo(Value source, RankedTensorType type) {
  Coord shape = getTileShape(source);
  for (int dim : {kRows, kColumns})
    if (shape[dim] != 1 && shape[dim] != type.getDimSize(dim))
      return false;
  return !hasLayout(type) || !hasLayout(source.getType()) ||
         getLayout(type).collapseTo(shape) == getLayout(source.getType());
}

/// Whether a row of the tile gives one of the place, and likewise a column.
static bool staysWithin(AffineMap positions, Coord tile, Coord place) {
  if (positions.getNumDims() != 2 || positions.getNumSymbols() ||
      positions.getNumResults() != 2)
    return false;
  return llvm::all_of(std::array{kRows, kColumns}, [&](int dim) {
    return !positions.getResult(dim).isFunctionOfDim(1 - dim) &&
           llvm::all_of(tabulate(positions.getResult(dim), tile[dim]),
                        [&](int64_t at) { return 0 <= at && at < place[dim]; });
  });
}

LogicalResult LoadOp::verify() {
  if (failed(verifyPlaces(*this, getPlace())))
    return failure();
  Coord whole = getTileShape(getPlace()), part = getTileShape(getResult());
  if (getPositions()) {
    if (getNumOperands() > 1 || !staysWithin(*getPositions(), part, whole))
      return emitOpError("needs positions within its place, for the rows and "
                         "the columns apart, and no origin or indices");
    whole = part;
  }
  if (getElementTypeOrSelf(getPlace()) != getType().getElementType() ||
      (getOrigin().empty()
           ? whole != part
           : getOrigin().size() != 2 || whole[kRows] % part[kRows] ||
                 whole[kColumns] % part[kColumns]))
    return emitOpError("loads all of its place, or from a row and a column a "
                       "part that divides it");
  if (getIndices().size() >
      (getWindow() ? getWindow().getView().getRank() - 2 : 0))
    return emitOpError(
        "has more tiles of indices than its place has batch dimensions");
  for (Value indices : getIndices())
    if (!broadcastsTo(indices, getType()))
      return emitOpError("needs indices that broadcast to its result");
  return success();
}

LogicalResult StoreOp::verify() { return verifyPlaces(*this, getPlace()); }

LogicalResult CopyOp::verify() {
  if (isa<SharedType>(getFrom().getType()) == isInward())
    return emitOpError(
        "needs one place in global memory and one in shared memory");
  if (getMulticast() && !isInward())
    return emitOpError("can multicast only into shared memory");
  return verifyPlaces(*this, getOperands());
}

LogicalResult RingOp::verify() {
  if (getBuffers().empty())
    return emitOpError("needs a buffer");
  for (Value buffer : getBuffers()) {
    auto alloc = buffer.getDefiningOp<AllocOp>();
    if (!alloc || alloc.getSlots() != getSlots())
      return emitOpError("needs tile.allocs with the same number of slots");
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Registers
//===----------------------------------------------------------------------===//

static SmallVector<Type> getElementTypes(ValueRange tiles) {
  return llvm::map_to_vector(
      tiles, [](Value tile) { return getElementTypeOrSelf(tile); });
}

/// Whether the op's body goes from `first`, and an element of each operand, to
/// an element of each result.
static bool hasBody(Operation *op, TypeRange first) {
  SmallVector<Type> arguments(first);
  arguments.append(getElementTypes(op->getOperands()));
  Block &body = op->getRegion(0).front();
  return op->getNumResults() > 0 && !body.empty() &&
         isa<YieldOp>(body.back()) &&
         llvm::equal(body.getArgumentTypes(), arguments) &&
         llvm::equal(body.back().getOperandTypes(),
                     getElementTypes(op->getResults()));
}

static bool areAlike(ValueRange tiles) {
  return llvm::all_equal(llvm::map_to_vector(tiles, [](Value tile) {
    return cast<ShapedType>(tile.getType())
        .clone(IndexType::get(tile.getContext()));
  }));
}

LogicalResult MapOp::verify() {
  Type index = IndexType::get(getContext());
  if (!hasBody(*this, {index, index}))
    return emitOpError("needs a body from a row, a column and an element of "
                       "each input to an element of each result");
  if (!areAlike(
          llvm::to_vector(llvm::concat<Value>(getInputs(), getResults()))))
    return emitOpError("needs tiles of one shape and layout");
  return success();
}

LogicalResult ReduceOp::verify() {
  SmallVector<Type> elements = getElementTypes(getInputs());
  if (!hasBody(*this, elements) || elements != getElementTypes(getResults()))
    return emitOpError(
        "needs a body from two elements of each input to one of the same type");
  if (!areAlike(getInputs()) || !areAlike(getResults()))
    return emitOpError("needs inputs of one shape and layout, and results too");
  Type input = getInputs()[0].getType(), result = getResultTypes()[0];
  Coord shape = getTileShape(getInputs()[0]);
  shape[getDim()] = 1;
  if (!hasLayout(input) || !hasLayout(result))
    return getTileShape(getResult(0)) == shape
               ? success()
               : emitOpError("needs results of size 1 along its dimension");
  const Target *target = Target::of(*this);
  Layout left =
      getInWarps() && target
          ? getLayout(input).reduceInWarps(int(getDim()), target->warpSize)
          : getLayout(input).collapseTo(shape);
  if (getLayout(result) != left)
    return emitOpError(
        "needs results that stay with the threads that had the inputs");
  return success();
}

LogicalResult BroadcastOp::verify() {
  if (!broadcastsTo(getSource(), getType()))
    return emitOpError(
        "may only repeat a dimension of size 1, within each thread");
  return success();
}

LogicalResult ExtractOp::verify() {
  if (getOrigin().size() != 2 || !hasLayout(getType()) ||
      !hasLayout(getSource().getType()) ||
      !getLayout(getSource().getType())
           .holds(getLayout(getType()),
                  {getOrigin()[kRows], getOrigin()[kColumns]}))
    return emitOpError("needs layouts in which each thread has its elements of "
                       "the part already");
  return success();
}

LogicalResult ConvertOp::verify() {
  if (!hasLayout(getType()) || !hasLayout(getSource().getType()) ||
      getTileShape(getSource()) != getTileShape(getResult()))
    return emitOpError("needs two layouts of one shape");
  return success();
}

LogicalResult MmaOp::verify() {
  MmaShape shape = getMmaShape(*this);
  if (getTileShape(getA())[kColumns] != getTileShape(getB())[kRows] ||
      getTileShape(getAccumulator()) != Coord{shape.m, shape.n})
    return emitOpError("needs shapes MxK, KxN and MxN");
  if (getScales().size() != (shape.scale ? 2 : 0) ||
      (getPacked() && !shape.scale))
    return emitOpError(
        "needs two tiles of scales and their type, or neither and no packing");
  for (auto [scales, size] : llvm::zip(getScales(), Coord{shape.m, shape.n}))
    if (getTileShape(scales) != Coord{size, shape.k / shape.group})
      return emitOpError(
          "needs a scale for each group of each row of A and column of B");
  if (hasAInRegisters() &&
      (usesFma(getChoiceAttr()) || !getElementTypeOrSelf(getA()).isFloat(16)))
    return emitOpError(
        "takes registers only for a matrix instruction, and of 16-bit floats");
  if (!usesFma(getChoiceAttr()) &&
      !((hasAInRegisters() || getBuffer(getA())) && getBuffer(getB())))
    return emitOpError("needs operands in shared memory for its instruction");
  if (getAsync() && usesFma(getChoiceAttr()))
    return emitOpError("can be asynchronous only with a matrix instruction");
  return verifyPlaces(
      *this, getOperands().slice(hasAInRegisters(), 2 - hasAInRegisters()));
}

} // namespace heddle::tile
