// With one slot, a ring is no more than a copy and a wait. But it is all the
// synchronization that the later passes need: they only add slots, and move its
// two sides apart.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// The uses by which products and loads read what the copies have written.
static SmallVector<OpOperand *> findReads(ArrayRef<CopyOp> copies) {
  SmallVector<OpOperand *> reads;
  for (Operation *op : collect<Operation *>(copies[0]->getParentOp()))
    for (OpOperand &place : op->getOpOperands())
      if (isa<MmaOp, LoadOp>(op) && llvm::any_of(copies, [&](CopyOp copy) {
            return getBuffer(copy.getTo()) == getBuffer(place.get());
          }))
        reads.push_back(&place);
  return reads;
}

static bool runsOn(OpOperand *read) {
  auto mma = dyn_cast<MmaOp>(read->getOwner());
  return mma && mma.getAsync();
}

/// One ring for some asynchronous copies of a block, and their readers. Those
/// may be in a loop of the block.
static LogicalResult queueOperands(KernelOp kernel,
                                   MutableArrayRef<CopyOp> copies) {
  Block *block = copies[0]->getBlock();
  auto buffers = llvm::map_to_vector(
      copies, [](CopyOp copy) -> Value { return getBuffer(copy.getTo()); });
  SmallVector<OpOperand *> reads = findReads(copies);
  CopyChoiceAttr choice = copies.back().getChoice();
  if (llvm::any_of(copies, [&](CopyOp copy) {
        return copy.getChoice().getEngine() != choice.getEngine();
      }))
    return emitError(choice.getStep())
           << "a contraction's inputs cannot have two different asynchronous "
              "engines; use the same for both";

  Location loc = choice.getStep();
  OpBuilder b(&*getFirstWorkingOp(kernel));
  Value ring = RingOp::create(b, loc, buffers, choice.getEngine());

  Operation *latest = reads.back()->getOwner();
  Operation *first = block->findAncestorOpInBlock(*reads.front()->getOwner());
  Operation *last = block->findAncestorOpInBlock(
      runsOn(reads.back()) ? **latest->user_begin() : *latest);
  auto moveToSlot = [&](OpOperand &place, Value index) {
    Operation *old = place.get().getDefiningOp();
    place.set(SlotOp::create(b, loc, getBuffer(place.get()), index));
    if (old->use_empty())
      old->erase();
  };
  for (CopyOp copy : copies)
    hoist(copy.getWindow(), first);
  b.setInsertionPoint(first);
  Value free = AcquireOp::create(b, loc, ring);
  for (CopyOp copy : copies) {
    moveToSlot(copy.getToMutable(), free);
    copy->moveBefore(first);
  }
  CommitOp::create(b, loc, ring);

  Value full = AwaitOp::create(b, loc, ring);
  for (OpOperand *read : reads)
    moveToSlot(*read, full);
  b.setInsertionPointAfter(last);
  ReleaseOp::create(b, loc, ring,
                    /*after_loads=*/!llvm::all_of(reads, runsOn));
  return success();
}

/// Whether elementwise work lies between the products that read one copy and
/// those that read another, as in a chain.
static bool areApart(CopyOp earlier, CopyOp later) {
  Operation *from = findReads(earlier).back()->getOwner(),
            *to = findReads(later).front()->getOwner();
  if (!isa<MmaOp>(from) || from->getBlock() != to->getBlock() ||
      !from->isBeforeInBlock(to))
    return false;
  return llvm::any_of(llvm::make_range(from->getIterator(), to->getIterator()),
                      llvm::IsaPred<MapOp>);
}

LogicalResult queueCopies(KernelOp kernel, const Target &target) {
  llvm::MapVector<Block *, SmallVector<SmallVector<CopyOp>>> rings;
  for (CopyOp copy : collect<CopyOp>(kernel)) {
    if (!fillsRing(copy) || findReads(copy).empty())
      continue;
    if (failed(report(copy.getChoice().getStep(),
                      checkEngine(copy.getChoice().getEngine(), target))))
      return failure();
    // A ring of bulk copies has barriers of its own, so a chain's first product
    // can free its slot early. A thread's own copies complete in one order.
    auto &own = rings[copy->getBlock()];
    if (own.empty() || (isBulk(copy.getChoice().getEngine()) &&
                        llvm::all_of(own.back(), [&](CopyOp earlier) {
                          return areApart(earlier, copy);
                        })))
      own.emplace_back();
    own.back().push_back(copy);
  }
  for (auto &own : llvm::make_second_range(rings))
    for (SmallVector<CopyOp> &copies : own)
      if (failed(queueOperands(kernel, copies)))
        return failure();
  return success();
}

} // namespace heddle::tile
