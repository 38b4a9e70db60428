// stmatrix.x4 stores a warp's 16x16 piece of an accumulator of 16-bit elements
// in one instruction. Each lane gives the address of one row of eight (PTX ISA,
// "Warp-level matrix store instruction: stmatrix").

#include "gpu/nvidia/Models.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

static constexpr int64_t kPieceElements = 8;

static bool isMadeOfPieces(const Layout &layout) {
  auto elements = splitDigits(layout.getElementDigits(), kPieceElements);
  auto threads = splitDigits(layout.getThreadDigits(), kWarpSize);
  return elements && threads &&
         Layout(elements->first, threads->first) ==
             Layout({{2, kColumns, 1}, {2, kRows, 8}, {2, kColumns, 8}},
                    {{4, kColumns, 2}, {8, kRows, 1}});
}

void tryStmatrix(StoreOp op) {
  ThreadBuilder b(op);
  Layout layout = getLayout(op.getValue().getType());
  SharedLayout shared = getSharedLayout(op.getPlace());
  if (b.getTarget().generation < 90 || shared.elementBytes != 2 ||
      shared.minor != kColumns || !isMadeOfPieces(layout) ||
      layout.getThreadCount() != int64_t(b.getKernel().getThreads()))
    return;

  AffineExpr lane = b.dim(0) % kWarpSize;
  AffineExpr firstLane = b.dim(0).floorDiv(kWarpSize) * kWarpSize;
  Value thread = b.getThreadId();
  Position origin = {
      b.apply(layout.getThreadOrigin(firstLane, kRows) + lane % 16, thread),
      b.apply(layout.getThreadOrigin(firstLane, kColumns) +
                  lane.floorDiv(16) * 8,
              thread)};
  SmallVector<Value> elements = b.unpack(op.getValue());
  for (int64_t i = 0; i < layout.getElementCount(); i += kPieceElements) {
    SmallVector<Value> pairs;
    for (int64_t j = i; j < i + kPieceElements; j += 2)
      pairs.push_back(LLVM::BitcastOp::create(
          b, b.getI32Type(), b.joinRun(ArrayRef(elements).slice(j, 2))));
    Value address =
        b.getSharedAddress(op.getPlace(), origin, layout.getElementOffset(i));
    NVVM::StMatrixOp::create(b, address, pairs, NVVM::MMALayout::row,
                             b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                             NVVM::LdStMatrixEltType::B16);
  }
  op.erase();
}

} // namespace heddle::nvidia
