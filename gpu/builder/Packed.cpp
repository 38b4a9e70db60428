// TileBuilder: operands that are computed from fewer elements than they have.
//
// Nothing here knows a format. The payload's own ops are built as always, and
// only their loads differ: each brings in the compact tile of Compact.cpp, and
// reads an element of it for all the positions that share it.

#include "gpu/builder/TileBuilder.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// Every engine takes runs of this many bytes, and multiples of it.
static constexpr int64_t kEasyRunBytes = 32;

Value TileBuilder::buildPacked(const Element &element, Frame frame,
                               CopyChoiceAttr copy) {
  SharedLayout whole = {space.getShape(frame),
                        getElementBytes(element.tensor.getType()), kColumns};
  llvm::SaveAndRestore<std::optional<Unpacking>> mode(
      unpacking,
      Unpacking{frame, copy, b.getInsertionBlock(), whole.getSlotBytes()});
  // Other readers of these tensors may count on zeros past the end.
  size_t known = built.size();
  Value tile = build(element, frame);
  built.truncate(known);
  return tile;
}

bool TileBuilder::isUnpacking(Frame frame) const {
  return unpacking && unpacking->block == b.getInsertionBlock() &&
         llvm::all_of(std::array{kRows, kColumns}, [&](int dim) {
           return frame[dim] == kNoAxis || frame[dim] == unpacking->frame[dim];
         });
}

/// How a window should reach shared memory, or null if threads do better to
/// load it from where it lies.
static CopyChoiceAttr chooseCopy(const Window &window, CopyChoiceAttr wanted) {
  ViewAttr view = window.view;
  int minor = view.getMinorDim();
  int64_t bytes = window.shape[minor] * getElementBytes(view.getElementType());
  if (!wanted || bytes < kChunkBytes)
    return {};
  // An engine would round f32 for a product in TF32 of the same kernel.
  if (isAsynchronous(wanted) && !view.getElementType().isF32() &&
      (bytes == kChunkBytes || bytes % kEasyRunBytes == 0))
    if (auto engine =
            llvm::expectedToOptional(getModel<CopyEngine>(wanted.getEngine()));
        engine && engine->canAccess(view))
      return wanted;
  MLIRContext *context = wanted.getContext();
  return window.shape[1 - minor] < SharedLayout::kPeriodRuns
             ? CopyChoiceAttr()
             : CopyChoiceAttr::get(context, VectorAttr::get(context),
                                   wanted.getStep());
}

Value TileBuilder::loadPacked(const Storage &storage, const Element &element,
                              Frame frame) {
  if (llvm::any_of(Space::getAxes(listIndices(element)),
                   [&](int axis) { return space[axis].indices; }))
    return {};
  std::optional<Compact> compact = space.compact(b, storage, element, frame);
  if (!compact)
    return {};
  Window window = space.getWindow(b, compact->storage, compact->element,
                                  compact->frame, /*isForEngine=*/true);
  Location loc = element.tensor.getLoc();
  Value place = window.create(b, loc);
  SharedLayout shared = {window.shape, getElementBytes(storage.elementType),
                         window.view.getMinorDim()};
  if (CopyChoiceAttr copy = chooseCopy(window, unpacking->copy);
      copy && shared.getSlotBytes() <= unpacking->bytesLeft) {
    unpacking->bytesLeft -= shared.getSlotBytes();
    Value slot = getSlot(b, allocateShared(b, loc, window.shape,
                                           storage.elementType, shared.minor));
    CopyOp::create(b, loc, place, slot, copy, MulticastAttr());
    place = slot;
  }
  Coord shape = space.getShape(frame);
  for (int dim : {kRows, kColumns})
    shape[dim] = window.shape[dim] == 1 ? 1 : shape[dim];
  auto load = LoadOp::create(
      b, loc, RankedTensorType::get(shape, storage.elementType), place);
  load.setPositions(compact->positions);
  return load;
}

} // namespace heddle
