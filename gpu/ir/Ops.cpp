// The tile dialect's ops.

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#define GET_OP_CLASSES
#include "gpu/ir/Ops.cpp.inc"

using namespace mlir;

namespace heddle::tile {

Coord getTileShape(Value tile) {
  auto type = cast<ShapedType>(tile.getType());
  return {type.getDimSize(kRows), type.getDimSize(kColumns)};
}

int64_t getElementBytes(Type tileOrElement) {
  return llvm::divideCeil(
      getElementTypeOrSelf(tileOrElement).getIntOrFloatBitWidth(), 8);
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
