#include "gpu/nvidia/Descriptors.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

Value describe(ThreadBuilder &b, Value place, std::array<AffineExpr, 2> origin,
               int kDim) {
  auto slot = place.getDefiningOp<SlotOp>();
  SharedLayout layout = getSharedLayout(slot);
  // All but the step to the slot is the same in each turn of a loop.
  Value pointer =
      b.advance(b.getSlotPointer(slot.getBuffer(), b.index(0)), b.getI8Type(),
                b.apply(layout.getOffset(origin), b.getWarpId()));
  Value address = arith::AndIOp::create(
      b, LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer), b.i32(0x3ffff));
  Value start = arith::ShRUIOp::create(b, address, b.i32(4));
  Value step =
      b.i32(b.apply(b.dim(0) * (layout.getSlotBytes() >> 4), slot.getIndex()));

  // The leading offset is from panel to panel, and unused if runs go along K.
  // The stride is from eight runs to the next eight.
  uint64_t leading =
      layout.minor == kDim ? kChunkBytes : layout.getPanelBytes();
  uint64_t stride = SharedLayout::kPeriodRuns * layout.getPitch();
  uint64_t swizzle = llvm::Log2_64(256 / layout.swizzleBytes);
  Value low = arith::AddIOp::create(
      b, arith::OrIOp::create(b, start, b.i32(int64_t(leading >> 4 << 16))),
      step);
  uint64_t version = b.getTarget().generation >= 100;
  return arith::OrIOp::create(
      b, arith::ExtUIOp::create(b, b.getI64Type(), low),
      b.i64(int64_t(stride >> 4 << 32 | version << 46 | swizzle << 62)));
}

Value advance(ThreadBuilder &b, Value descriptor, Value place, Coord by) {
  return arith::AddIOp::create(
      b, descriptor, b.i64(getSharedLayout(place).getOffset(by) >> 4));
}

} // namespace heddle::nvidia
