// A `vector` copy passes through a register tile whose runs are the widest
// accesses to global memory.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Transposition.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

static Type getCarrierType(KernelOp kernel, CopyOp copy) {
  ViewAttr view = copy.getWindow().getView();
  AllocOp alloc = getBuffer(copy.getSlot());
  SharedLayout shared = getSharedLayout(alloc);
  int64_t run = copy.getFrom() == copy.getWindow() &&
                        hasUnalignedLoads(view, *Target::of(kernel))
                    ? kChunkBytes / shared.elementBytes
                    : view.getRunAlignment();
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
static void turnForWriting(StoreOp write) {
  Value tile = write.getValue();
  Layout layout = getLayout(tile.getType());
  Layout turned = putRunsFirst(layout, getMinorDim(write.getPlace()));
  if (turned == layout)
    return;
  ImplicitLocOpBuilder b(write.getLoc(), write);
  write.getValueMutable().set(ConvertOp::create(
      b, getRegisterType(turned, getElementTypeOrSelf(tile)), tile));
}

LogicalResult expandVectorCopies(KernelOp kernel, const Target &) {
  for (CopyOp copy : collect<CopyOp>(kernel)) {
    if (isAsynchronous(copy.getChoice()))
      continue;
    ImplicitLocOpBuilder b(copy.getLoc(), copy);
    StoreOp::create(
        b, LoadOp::create(b, getCarrierType(kernel, copy), copy.getFrom()),
        copy.getTo());
    copy.erase();
  }
  llvm::for_each(collectShared<StoreOp>(kernel), turnForWriting);
  return success();
}

} // namespace heddle::tile
