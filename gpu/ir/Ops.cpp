// The tile dialect's ops.

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <numeric>

#define GET_OP_CLASSES
#include "gpu/ir/Ops.cpp.inc"

using namespace mlir;

namespace heddle::tile {

Coord getTileShape(Value tile) {
  auto type = cast<ShapedType>(tile.getType());
  return {type.getDimSize(kRows), type.getDimSize(kColumns)};
}

int64_t getElementBytes(Type tileOrElement) {
  Type type = getElementTypeOrSelf(tileOrElement);
  if (type.isTF32())
    return 4;
  return llvm::divideCeil(type.isIndex() ? 64 : type.getIntOrFloatBitWidth(),
                          8);
}

RankedTensorType getRegisterType(const Layout &layout, Type elementType) {
  return RankedTensorType::get(
      layout.getShape(), elementType,
      LayoutAttr::get(elementType.getContext(), layout));
}

Layout getLayout(Type registerTile) {
  return cast<LayoutAttr>(cast<RankedTensorType>(registerTile).getEncoding())
      .getValue();
}

MemRefType getSharedType(Coord shape, Type elementType) {
  return MemRefType::get(
      shape, elementType, MemRefLayoutAttrInterface(),
      gpu::AddressSpaceAttr::get(elementType.getContext(),
                                 gpu::AddressSpace::Workgroup));
}

SharedLayout getSharedLayout(AllocOp alloc) {
  return {getTileShape(alloc), getElementBytes(alloc.getType()),
          int(alloc.getMinor()), int64_t(alloc.getSwizzleBytes())};
}

Block::iterator getFirstWorkingOp(KernelOp kernel) {
  return llvm::find_if_not(*kernel.getBody(), llvm::IsaPred<AllocOp, RingOp>);
}

Layout spreadOverThreads(KernelOp kernel, Coord shape, int minor, int64_t run) {
  int64_t threads = kernel.getThreads();
  return Layout::spread(shape, minor, std::gcd(run, shape[minor]), threads,
                        threads);
}

bool isZeros(Value tile) {
  auto map = tile.getDefiningOp<MapOp>();
  Value element = map ? map.getBody()->back().getOperand(
                            cast<OpResult>(tile).getResultNumber())
                      : Value();
  return element && (matchPattern(element, m_PosZeroFloat()) ||
                     matchPattern(element, m_Zero()));
}

bool fillsRing(Operation *op) {
  auto copy = dyn_cast<CopyInOp>(op);
  return copy ? isAsynchronous(copy.getChoice()) : isa<AcquireOp, CommitOp>(op);
}

RingOp getRing(Value buffer) {
  for (Operation *user : buffer.getUsers())
    if (auto ring = dyn_cast<RingOp>(user))
      return ring;
  return {};
}

LogicalResult CoordsOp::verify() {
  if (getNumResults() < 2 || getNumResults() != getCounts().getNumResults())
    return emitOpError("needs two or more counts, and a result for each");
  return success();
}

/// `fold` replaces all results or none, so this is a pattern. It reports a
/// change only while a result that it folds has uses, and so it ends.
LogicalResult CoordsOp::canonicalize(CoordsOp op, PatternRewriter &rewriter) {
  bool changed = false;
  for (auto [coord, count] :
       llvm::zip(op.getCoords(), op.getCounts().getResults())) {
    if (count != 1 || coord.use_empty())
      continue;
    rewriter.replaceAllUsesWith(
        coord, arith::ConstantIndexOp::create(rewriter, op.getLoc(), 0));
    changed = true;
  }
  return success(changed);
}

template <typename Op>
static LogicalResult verifyWindow(Op op, Value tile) {
  if (op.getOrigin().size() != op.getView().getRank())
    return op.emitOpError("needs an index for each dimension of its view");
  if (op.getInBounds().size() != 2)
    return op.emitOpError("needs in_bounds for the rows and the columns");
  if (getElementTypeOrSelf(tile) != op.getView().getElementType())
    return op.emitOpError("has a tile and a view of different element types");
  return success();
}

LogicalResult LoadOp::verify() { return verifyWindow(*this, getResult()); }
LogicalResult StoreOp::verify() { return verifyWindow(*this, getValue()); }
LogicalResult CopyInOp::verify() { return verifyWindow(*this, getBuffer()); }
LogicalResult CopyOutOp::verify() { return verifyWindow(*this, getBuffer()); }
LogicalResult WindowOp::verify() { return verifyWindow(*this, getResult()); }

void MapOp::build(OpBuilder &b, OperationState &state, TypeRange results,
                  ValueRange inputs, MapBodyFn body) {
  build(b, state, results, inputs);
  SmallVector<Type> types(2, b.getIndexType());
  for (Value input : inputs)
    types.push_back(getElementTypeOrSelf(input));
  OpBuilder::InsertionGuard guard(b);
  ValueRange arguments =
      b.createBlock(state.regions[0].get(), {}, types,
                    SmallVector<Location>(types.size(), state.location))
          ->getArguments();
  YieldOp::create(b, state.location,
                  body(arguments.take_front(2), arguments.drop_front(2)));
}

LogicalResult MapOp::verify() {
  auto getElementTypes = [](ValueRange tiles) {
    return llvm::map_range(
        tiles, [](Value tile) { return getElementTypeOrSelf(tile); });
  };
  SmallVector<Type> arguments(2, IndexType::get(getContext()));
  llvm::append_range(arguments, getElementTypes(getInputs()));
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  if (getResults().empty() || !yield ||
      !llvm::equal(getBody()->getArgumentTypes(), arguments) ||
      !llvm::equal(yield->getOperandTypes(), getElementTypes(getResults())))
    return emitOpError("needs a body from a row, a column and an element of "
                       "each input to an element of each result");
  auto first = cast<RankedTensorType>(getResult(0).getType());
  for (Value tile : llvm::concat<Value>(getInputs(), getResults()))
    if (cast<ShapedType>(tile.getType()).clone(first.getElementType()) != first)
      return emitOpError("needs tiles of one shape and layout");
  return success();
}

LogicalResult MmaOp::verify() {
  Coord a = getTileShape(getA()), b = getTileShape(getB());
  if (a[kColumns] != b[kRows] ||
      getTileShape(getAccumulator()) != Coord{a[kRows], b[kColumns]})
    return emitOpError("needs shapes MxK, KxN and MxN");
  for (Value operand : {getA(), getB()})
    if (!isa_and_present<AllocOp, WindowOp>(operand.getDefiningOp()))
      return emitOpError("needs operands from tile.alloc or tile.window");
  return success();
}

LogicalResult RingOp::verify() {
  if (getBuffers().empty())
    return emitOpError("needs a buffer");
  for (Value buffer : getBuffers()) {
    auto alloc = buffer.getDefiningOp<AllocOp>();
    if (!alloc || int64_t(alloc.getSlots()) != getSlots())
      return emitOpError("needs tile.allocs with the same number of slots");
  }
  return success();
}

int64_t RingOp::getSlots() {
  return getBuffers()[0].getDefiningOp<AllocOp>().getSlots();
}

} // namespace heddle::tile
