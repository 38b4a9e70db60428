// Wide loads from rows that start anywhere.
//
// A run of 16 bytes that is not aligned lies in two aligned pieces. A thread
// loads both, and shifts its run out of them:
//
//     pieces   | . . . a b c d e | f g h . . . . . |
//     run              a b c d e   f g h
//
// The bytes beside a row may be another's, or nobody's. So a thread with a run
// at either end of a row keeps its narrow loads.

#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

static constexpr int64_t kWordBytes = 4, kWords = kChunkBytes / kWordBytes;

/// The 16 bytes at `address`, as words.
static Value loadRun(ThreadBuilder &b, Value address) {
  Type word = b.getI32Type();
  Value skew = arith::AndIOp::create(
      b, LLVM::PtrToIntOp::create(b, word, address), b.i32(kChunkBytes - 1));
  Values words;
  for (int64_t start : {int64_t{0}, kChunkBytes}) {
    Value piece = LLVM::GEPOp::create(
        b, address.getType(), b.getI8Type(), address,
        ValueRange(arith::SubIOp::create(b, b.i32(start), skew)));
    words.append(b.splitRun(
        LLVM::LoadOp::create(b, b.getRunType(word, kWords), piece, kChunkBytes),
        word));
  }
  // By two words, by one, and by the bytes that are left.
  for (int64_t by : {2, 1}) {
    Value moves = arith::CmpIOp::create(
        b, arith::CmpIPredicate::ne,
        arith::AndIOp::create(b, skew, b.i32(by * kWordBytes)), b.i32(0));
    for (int64_t i = 0; i < kWords + by; ++i)
      words[i] = arith::SelectOp::create(b, moves, words[i + by], words[i]);
  }
  Value bits = arith::MulIOp::create(b, skew, b.i32(CHAR_BIT));
  for (int64_t i = 0; i < kWords; ++i)
    words[i] = LLVM::FshrOp::create(b, words[i + 1], words[i], bits);
  return b.joinRun(ArrayRef(words).take_front(kWords));
}

/// Whether the pieces of all the thread's runs lie within their rows.
static Value isInterior(ThreadBuilder &b, LoadOp op, const Layout &layout,
                        int64_t length) {
  WindowOp window = op.getWindow();
  int minor = window.getView().getMinorDim();
  Value first =
      b.apply(b.dim(0) + b.dim(1), {window.getOrigin().take_back(2)[minor],
                                    b.getOrigin(layout)[minor]});
  int64_t last = layout.getElementOffset(layout.getElementCount() - 1)[minor];
  return b.both(b.isLess(b.index(length - 1), first),
                b.isLess(b.apply(b.dim(0) + last + length, first),
                         b.apply(window.getView().getTileSize(minor))));
}

void widenUnalignedLoad(LoadOp op) {
  ViewAttr view = op.getWindow().getView();
  Layout layout = getLayout(op.getType());
  Type element = view.getElementType();
  int64_t length = kChunkBytes / getElementBytes(element);
  int minor = view.getMinorDim();
  // The branch would wait for loads that a loop has issued ahead of their use.
  if (!isa<KernelOp>(op->getParentOp()) || op.getOverwritten() ||
      !view.isStrided() || !op.getIndices().empty() ||
      !op.getOrigin().empty() || view.getTileStride(minor) != 1 ||
      layout.getRunLength(minor) % length ||
      2 * view.getRunAlignment() >= length)
    return;

  ThreadBuilder b(op);
  Type runType = b.getRunType(element, length);
  auto branch = scf::IfOp::create(
      b, SmallVector<Type>(layout.getElementCount() / length, runType),
      isInterior(b, op, layout, length), /*withElseRegion=*/true);
  Values elements;
  for (Value run : branch.getResults())
    elements.append(b.splitRun(run, element));
  op.replaceAllUsesWith(b.pack(op.getType(), elements));

  b.setInsertionPointToStart(branch.thenBlock());
  GlobalTile tile(b, op);
  Values runs;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Coord offset = layout.getElementOffset(i);
    Value address = tile.getAddress(offset), inside = tile.isInside(offset);
    // Past the last row, a run of the first row stands in.
    if (inside)
      address = LLVM::SelectOp::create(
          b, inside, address,
          b.advance(tile.getFirstAddress(), element, b.index(length)));
    Value run = LLVM::BitcastOp::create(b, runType, loadRun(b, address));
    runs.push_back(inside
                       ? LLVM::SelectOp::create(
                             b, inside, run, LLVM::ZeroOp::create(b, runType))
                       : run);
  }
  scf::YieldOp::create(b, runs);

  op->moveBefore(branch.elseBlock(), branch.elseBlock()->end());
  b.setInsertionPointAfter(op);
  elements = b.unpack(op);
  for (auto [i, run] : llvm::enumerate(runs))
    run = b.joinRun(ArrayRef(elements).slice(i * length, length));
  scf::YieldOp::create(b, runs);
}

} // namespace heddle::tile
