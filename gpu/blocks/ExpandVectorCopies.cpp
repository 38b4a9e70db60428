// A `vector` copy passes through a register tile whose runs are the widest
// aligned accesses to global memory.

#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Transposition.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

template <typename CopyOp>
static Type getCarrierType(KernelOp kernel, CopyOp copy) {
  ViewAttr view = copy.getView();
  Value buffer = copy.getBuffer();
  auto alloc = buffer.getDefiningOp<AllocOp>();
  SharedLayout shared = getSharedLayout(alloc);
  int64_t run = view.getRunAlignment();
  if (alloc.getBanded()) {
    int64_t lanes = Target::of(kernel)->warpSize;
    int64_t bands = int64_t(kernel.getThreads()) / lanes;
    Coord band = shared.shape;
    band[1 - shared.minor] /= bands;
    // Short runs, rather than idle lanes.
    run = std::gcd(std::gcd(run, band[shared.minor]),
                   band[kRows] * band[kColumns] / lanes);
    return getRegisterType(Layout::spread(band, shared.minor, run, lanes, lanes)
                               .stack(1 - shared.minor, bands),
                           view.getElementType());
  }
  return getRegisterType(
      shared.minor == view.getMinorDim()
          ? spreadOverThreads(kernel, shared.shape, shared.minor, run)
          : planTransposition(shared, run, int64_t(kernel.getThreads())),
      view.getElementType());
}

/// Renumbers each thread's elements, where that makes the write wider.
static void turnForWriting(WriteOp write) {
  Value tile = write.getValue();
  Layout layout = getLayout(tile.getType());
  Layout turned = putRunsFirst(
      layout, int(write.getBuffer().getDefiningOp<AllocOp>().getMinor()));
  if (turned == layout)
    return;
  ImplicitLocOpBuilder b(write.getLoc(), write);
  Coord origin = {0, 0}, shape = layout.getShape();
  write.getValueMutable().set(
      ExtractOp::create(b, getRegisterType(turned, getElementTypeOrSelf(tile)),
                        tile, ArrayRef(origin), ArrayRef(shape)));
}

LogicalResult expandVectorCopies(KernelOp kernel, const Target &) {
  for (CopyInOp copy : collect<CopyInOp>(kernel)) {
    if (isAsynchronous(copy.getChoice()))
      continue;
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    Value tile = LoadOp::create(b, getCarrierType(kernel, copy), copy.getView(),
                                copy.getOrigin(), copy.getInBounds());
    WriteOp::create(b, tile, copy.getBuffer(), copy.getSlot());
    copy.erase();
  }
  for (CopyOutOp copy : collect<CopyOutOp>(kernel)) {
    if (isAsynchronous(copy.getChoice()))
      continue;
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    Value zero = arith::ConstantIndexOp::create(b, 0);
    Value tile = ReadOp::create(b, getCarrierType(kernel, copy),
                                copy.getBuffer(), copy.getSlot(), zero, zero);
    StoreOp::create(b, copy.getView(), copy.getOrigin(), copy.getInBounds(),
                    tile);
    copy.erase();
  }
  llvm::for_each(collect<WriteOp>(kernel), turnForWriting);
  return success();
}

} // namespace heddle::tile
