// What a thread needs from another warp goes through shared memory: one stores
// a tile, and the other loads it in its own layout. `placeBarriers` does the
// rest.
//
// A reduction first goes as far as shuffles take it. Each thread then loads the
// few values that are left of its rows, and combines them by itself. All do so
// in the same order, so all get the same bits.

#include "gpu/blocks/Passes.h"

using namespace mlir;

namespace heddle::tile {

/// All the stores come first, so that one barrier serves them.
static SmallVector<Value> passThroughShared(ImplicitLocOpBuilder &b,
                                            ValueRange tiles,
                                            const Layout &layout, int minor) {
  SmallVector<Value> slots;
  for (Value tile : tiles) {
    Value buffer = allocateShared(b, b.getLoc(), layout.getShape(),
                                  getElementTypeOrSelf(tile), minor);
    StoreOp::create(b, tile, slots.emplace_back(getSlot(b, buffer)));
  }
  return llvm::map_to_vector(slots, [&](Value slot) -> Value {
    return LoadOp::create(
        b, getRegisterType(layout, getElementTypeOrSelf(slot)), slot);
  });
}

static void expand(ConvertOp op) {
  Layout layout = getLayout(op.getType());
  if (getLayout(op.getSource().getType()).holds(layout))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  bool runsDown =
      layout.getShape()[kColumns] == 1 || layout.getRunLength(kRows) > 1;
  op->replaceAllUsesWith(passThroughShared(b, op.getSource(), layout,
                                           runsDown ? kRows : kColumns));
  op.erase();
}

static void expand(ReduceOp op, const Target &target) {
  auto dim = int(op.getDim());
  Layout left = getLayout(op.getInputs()[0].getType())
                    .reduceInWarps(dim, target.warpSize);
  int64_t parts = left.getShape()[dim];
  if (parts == 1)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto first = cast<ReduceOp>(b.clone(*op));
  first.setInWarps(true);
  for (Value part : first.getResults())
    part.setType(getRegisterType(left, getElementTypeOrSelf(part)));
  Layout all = left.replaceDim(dim, parts, /*runsAlongDim=*/true);
  op->setOperands(passThroughShared(b, first.getResults(), all, dim));
}

LogicalResult exchangeBetweenWarps(KernelOp kernel, const Target &target) {
  for (ConvertOp op : collect<ConvertOp>(kernel))
    expand(op);
  for (ReduceOp op : collect<ReduceOp>(kernel))
    expand(op, target);
  return success();
}

} // namespace heddle::tile
