#include "gpu/threads/Memory.h"

#include "gpu/threads/GlobalTile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

Operation *findFirstUser(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    user = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || user->isBeforeInBlock(first))
      first = user;
  }
  return first ? first : op;
}

/// A masked load reads the view's first element instead, and drops it. So loads
/// need no branches, and can all be in flight at once. Nothing touches what
/// they loaded, and so waits for it, until the tile is used.
///
/// Where the kernel overwrites what it loads, a thread reads only what it will
/// store: anything else would race with another's store.
static void loadGlobal(ThreadBuilder &b, LoadOp op) {
  Layout layout = getLayout(op.getType());
  GlobalTile tile(b, op);
  Type element = op.getType().getElementType();
  int64_t length = tile.getRunLength();
  Type type = b.getRunType(element, length);
  SmallVector<std::pair<Value, Value>> runs;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Coord offset = layout.getElementOffset(i);
    Value address = tile.getAddress(offset), inside = tile.isInside(offset);
    auto load = [&](OpBuilder &in) -> Value {
      return LLVM::LoadOp::create(in, op.getLoc(), type, address,
                                  length * getElementBytes(element));
    };
    Value guard = op.getOverwritten() ? b.both(inside, b.isFirstReplica(layout))
                  : op.getWindow().getMayBeEmpty() ? inside
                                                   : Value();
    if (guard) {
      auto branch = scf::IfOp::create(
          b, guard,
          [&](OpBuilder &in, Location loc) {
            scf::YieldOp::create(in, loc, load(in));
          },
          [&](OpBuilder &in, Location loc) {
            Value zero = LLVM::ZeroOp::create(in, loc, type);
            scf::YieldOp::create(in, loc, zero);
          });
      runs.emplace_back(branch.getResult(0), Value());
      continue;
    }
    if (inside)
      address =
          LLVM::SelectOp::create(b, inside, address, tile.getFirstAddress());
    runs.emplace_back(load(b), inside);
  }
  b.setInsertionPoint(findFirstUser(op));
  Values elements;
  for (auto [run, inside] : runs) {
    if (inside)
      run =
          LLVM::SelectOp::create(b, inside, run, LLVM::ZeroOp::create(b, type));
    elements.append(b.splitRun(run, element));
  }
  b.replace(op, elements);
}

static void storeGlobal(ThreadBuilder &b, StoreOp op) {
  Layout layout = getLayout(op.getValue().getType());
  Values elements = b.unpack(op.getValue());
  b.when(b.isFirstReplica(layout), [&] {
    GlobalTile tile(b, op.getWindow(), layout);
    int64_t length = tile.getRunLength();
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Coord offset = layout.getElementOffset(i);
      Value run = b.joinRun(ArrayRef(elements).slice(i, length));
      Value address = tile.getAddress(offset);
      b.when(tile.isInside(offset), [&] {
        LLVM::StoreOp::create(b, run, address,
                              length * getElementBytes(elements[0].getType()));
      });
    }
  });
  op.erase();
}

void lower(ThreadBuilder &b, GatherOp op) {
  Value address = b.advance(b.getGlobalPointer(int64_t(op.getBuffer())),
                            op.getType(), op.getOffset());
  Value run = LLVM::LoadOp::create(b, b.getRunType(op.getType(), 1), address,
                                   getElementBytes(op.getType()));
  op->replaceAllUsesWith(b.splitRun(run, op.getType()));
  op.erase();
}

static int64_t getRunLength(const Layout &layout, const SharedLayout &shared) {
  return std::gcd(layout.getRunLength(shared.minor),
                  kChunkBytes / shared.elementBytes);
}

static void loadShared(ThreadBuilder &b, LoadOp op) {
  Layout layout = getLayout(op.getType());
  SharedLayout shared = getSharedLayout(op.getPlace());
  Position origin = b.getOrigin(layout);
  for (auto [index, start] : llvm::zip(origin, op.getOrigin()))
    index = b.apply(b.dim(0) + b.dim(1), {index, start});
  Type element = getElementTypeOrSelf(op.getType());
  int64_t length = getRunLength(layout, shared);
  Values elements;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Value address =
        b.getSharedAddress(op.getPlace(), origin, layout.getElementOffset(i));
    elements.append(
        b.splitRun(LLVM::LoadOp::create(b, b.getRunType(element, length),
                                        address, length * shared.elementBytes),
                   element));
  }
  b.replace(op, elements);
}

static void storeShared(ThreadBuilder &b, StoreOp op) {
  Layout layout = getLayout(op.getValue().getType());
  SharedLayout shared = getSharedLayout(op.getPlace());
  Values elements = b.unpack(op.getValue());
  int64_t length = getRunLength(layout, shared);
  b.when(b.isFirstReplica(layout), [&] {
    Position origin = b.getOrigin(layout);
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Value address =
          b.getSharedAddress(op.getPlace(), origin, layout.getElementOffset(i));
      LLVM::StoreOp::create(b, b.joinRun(ArrayRef(elements).slice(i, length)),
                            address, length * shared.elementBytes);
    }
  });
  op.erase();
}

void lower(ThreadBuilder &b, LoadOp op) {
  if (op.getPositions())
    return lowerRepeatedLoad(b, op);
  op.getWindow() ? loadGlobal(b, op) : loadShared(b, op);
}

void lower(ThreadBuilder &b, StoreOp op) {
  op.getWindow() ? storeGlobal(b, op) : storeShared(b, op);
}

} // namespace heddle::tile
