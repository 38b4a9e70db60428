// A buffer load takes a descriptor in scalar registers, and 32 bits of offset
// from each lane. So a loop advances only the descriptor, and an offset past
// the buffer's end serves as a mask (the CDNA ISA guides, "Vector Memory Buffer
// Instructions").
//
// It needs no alignment. A run that would pass the end of its row is read from
// further back, and shifted:
//
//     row      . . . a b c |
//     read     . . . a b c
//     run      a b c 0 0 0

#include "gpu/amd/Models.h"
#include "gpu/analysis/Limits.h"
#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/Memory.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

using Values = SmallVector<Value>;

static constexpr int64_t kBufferBytes = INT32_MAX;
/// The descriptor's last word: a format of 32 bits, without which it counts as
/// unbound. RDNA is also told to check offsets against the size alone.
static constexpr int64_t kCdnaFlags = 0x27000, kRdnaFlags = 0x31027000;
static constexpr unsigned kBufferSpace = 8;

bool fitsBuffer(ViewAttr view, Coord shape) {
  return view.isStrided() &&
         llvm::all_of(std::array{kRows, kColumns}, [&](int dim) {
           int64_t stride = getConstant(view.getTileStride(dim)).value_or(-1);
           return stride >= 0 &&
                  stride < kBufferBytes / 2 /
                               getElementBytes(view.getElementType()) /
                               (shape[dim] + kChunkBytes);
         });
}

Value makeBuffer(ThreadBuilder &b, WindowOp window, int64_t before) {
  Value start = GlobalTile(b, window, Position{b.index(0), b.index(0)})
                    .getAddress({0, 0});
  return ROCDL::MakeBufferRsrcOp::create(
      b, b.getType<LLVM::LLVMPointerType>(kBufferSpace),
      b.advance(start, b.getI8Type(), b.index(-before)),
      /*stride=*/arith::ConstantIntOp::create(b, 0, /*width=*/16),
      b.i64(kBufferBytes),
      b.i32(b.getTarget().warpSize == 64 ? kCdnaFlags : kRdnaFlags));
}

/// With no branch round it, into which LLVM would sink the loop's matrix
/// instructions.
static Value shiftDown(ThreadBuilder &b, Value run, Value bytes,
                       int64_t runBytes) {
  Type whole = b.getIntegerType(runBytes * CHAR_BIT);
  Value bits = convertScalarToDtype(
      b, b.getLoc(), arith::MulIOp::create(b, bytes, b.i32(CHAR_BIT)), whole,
      /*isUnsignedCast=*/true);
  return LLVM::LShrOp::create(b, b.createOrFold<LLVM::BitcastOp>(whole, run),
                              bits);
}

static void lower(LoadOp op) {
  ThreadBuilder b(op);
  WindowOp window = op.getWindow();
  ViewAttr view = window.getView();
  Layout layout = getLayout(op.getType());
  GlobalTile tile(b, op);
  int minor = view.getMinorDim();
  int64_t length =
      hasUnalignedLoads(view, b.getTarget())
          ? std::gcd(layout.getRunLength(minor),
                     kChunkBytes / getElementBytes(view.getElementType()))
          : tile.getRunLength();
  bool mayStraddle =
      !window.getInBounds()[minor] && length > tile.getRunLength();
  Type element = view.getElementType();
  int64_t bytes = getElementBytes(element), runBytes = length * bytes,
          before = mayStraddle ? kChunkBytes : 0;
  Type word = b.getIntegerType(std::min<int64_t>(runBytes * CHAR_BIT, 32));
  Type type = b.getRunType(word, runBytes / getElementBytes(word));
  auto locate = [&](auto row, auto column) {
    return (view.getTileStride(kRows) * row +
            view.getTileStride(kColumns) * column) *
           bytes;
  };

  Value buffer = makeBuffer(b, window, before);
  Value own =
      b.i32(b.apply(locate(b.dim(0), b.dim(1)) + before, b.getOrigin(layout)));
  Values runs, excesses;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Coord at = layout.getElementOffset(i);
    Value offset = own;
    if (mayStraddle) {
      Value kept = arith::MaxSIOp::create(
          b,
          arith::MinSIOp::create(b, tile.getRemaining(at, minor),
                                 b.index(length)),
          b.index(1));
      excesses.push_back(b.i32(b.apply((length - b.dim(0)) * bytes, kept)));
      offset = arith::SubIOp::create(b, offset, excesses.back());
    }
    if (Value inside = tile.isInside(at))
      offset = arith::SelectOp::create(b, inside, offset, b.i32(kMaskedOffset));
    runs.push_back(ROCDL::RawPtrBufferLoadOp::create(
        b, type, buffer, offset,
        b.i32(b.apply(locate(at[kRows], at[kColumns]))),
        /*aux=*/b.i32(0), nullptr, nullptr, nullptr));
  }
  // Nothing waits for the loads until the tile is used.
  b.setInsertionPoint(findFirstUser(op));
  for (auto [run, excess] : llvm::zip(runs, excesses))
    run = shiftDown(b, run, excess, runBytes);
  Values elements;
  for (Value run : runs)
    elements.append(b.splitRun(
        b.createOrFold<LLVM::BitcastOp>(b.getRunType(element, length), run),
        element));
  b.replace(op, elements);
}

void useBufferLoads(KernelOp kernel) {
  for (LoadOp op : collect<LoadOp>(kernel))
    if (op.getWindow() && op->getParentOfType<scf::ForOp>() &&
        !op.getOverwritten() && !op.getPositions() && op.getIndices().empty() &&
        op.getOrigin().empty() &&
        fitsBuffer(op.getWindow().getView(), getTileShape(op)))
      lower(op);
}

} // namespace heddle::amd
