// Walks the kernel with the accesses that no barrier has ordered yet, and
// places one before each access that conflicts with them. A loop is walked
// until what reaches its top stops growing. Any thread may touch any element of
// a slot, so slots are the unit. In a banded buffer, only a warp's own threads
// can conflict, and only they wait for each other.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// A buffer, and one of its slots.
using Place = std::pair<Value, int64_t>;

struct Unordered {
  /// Adds what may be unordered on another path. Returns whether this grew.
  bool join(const Unordered &other);

  SetVector<Place> reads, writes;
  /// Writes that asynchronous readers may not see yet, barrier or not.
  SetVector<Place> unfenced;
  /// Places that an outward copy may still be reading, and how many have
  /// certainly been issued since.
  llvm::MapVector<Place, int64_t> copying;
};

class Placer {
public:
  void walk(Block &block);
  /// Shared memory must outlive the copies that read it.
  void finish(Block &block);

private:
  void visit(Operation *op);
  void read(Operation *op, ArrayRef<std::optional<Place>> places, bool isAsync);
  void write(Operation *op, std::optional<Place> place);
  BarrierOp getBarrierBefore(Operation *op, Place place);

  Unordered state;
  /// The latest. All of a kernel's have one engine and one buffer.
  CopyOp copyOut;
};

} // namespace

bool Unordered::join(const Unordered &other) {
  bool grew = reads.set_union(other.reads);
  grew |= writes.set_union(other.writes);
  grew |= unfenced.set_union(other.unfenced);
  for (auto [place, later] : other.copying) {
    auto [entry, isNew] = copying.try_emplace(place, later);
    grew |= isNew || later < entry->second;
    entry->second = std::min(entry->second, later);
  }
  return grew;
}

/// Nothing for global memory, and for what a ring orders.
static std::optional<Place> getPlace(Value place) {
  auto slot = place.getDefiningOp<SlotOp>();
  if (!slot || getRing(slot))
    return std::nullopt;
  return Place(slot.getBuffer(), getConstantIntValue(slot.getIndex()).value());
}

static bool isBanded(Value buffer) {
  return buffer.getDefiningOp<AllocOp>().getBanded();
}

/// Waits for copies like this one.
static CopyWaitOp createWait(OpBuilder &b, CopyOp copy, int64_t pending) {
  return CopyWaitOp::create(b, copy.getLoc(), copy.getChoice().getEngine(),
                            pending, isBanded(getBuffer(copy.getFrom())));
}

BarrierOp Placer::getBarrierBefore(Operation *op, Place place) {
  auto barrier = dyn_cast_if_present<BarrierOp>(op->getPrevNode());
  if (!barrier) {
    OpBuilder b(op);
    barrier = BarrierOp::create(b, op->getLoc(), /*for_async=*/false,
                                /*in_warp=*/true);
  }
  if (!isBanded(place.first))
    barrier.setInWarp(false);
  return barrier;
}

void Placer::read(Operation *op, ArrayRef<std::optional<Place>> places,
                  bool isAsync) {
  for (std::optional<Place> place : places) {
    if (place && (isAsync ? state.unfenced : state.writes).contains(*place)) {
      BarrierOp barrier = getBarrierBefore(op, *place);
      barrier.setForAsync(barrier.getForAsync() || isAsync);
      visit(barrier);
    }
  }
  for (std::optional<Place> place : places)
    if (place)
      state.reads.insert(*place);
}

void Placer::write(Operation *op, std::optional<Place> place) {
  if (!place)
    return;
  if (auto *copy = state.copying.find(*place); copy != state.copying.end()) {
    OpBuilder b(getBarrierBefore(op, *place));
    visit(createWait(b, copyOut, copy->second));
  }
  if (state.reads.contains(*place) || state.writes.contains(*place))
    visit(getBarrierBefore(op, *place));
  state.writes.insert(*place);
  state.unfenced.insert(*place);
}

void Placer::visit(Operation *op) {
  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) {
        read(op, getPlace(load.getPlace()), /*isAsync=*/false);
      })
      .Case([&](StoreOp store) { write(op, getPlace(store.getPlace())); })
      .Case([&](MmaOp mma) {
        // Outside a ring it is awaited at once, so it ends like any other read.
        read(op, {getPlace(mma.getA()), getPlace(mma.getB())}, mma.getAsync());
      })
      .Case([&](CopyOp copy) {
        std::optional<Place> source = getPlace(copy.getFrom());
        if (!source)
          return;
        read(op, source, /*isAsync=*/true);
        copyOut = copy;
        for (auto &[place, later] : state.copying)
          ++later;
        state.copying[*source] = 0;
      })
      .Case([&](CopyWaitOp wait) {
        state.copying.remove_if([&](const std::pair<Place, int64_t> &copy) {
          if (copy.second < int64_t(wait.getPending()))
            return false;
          state.reads.insert(copy.first);
          return true;
        });
      })
      .Case([&](BarrierOp barrier) {
        auto isOrdered = [&](Place place) {
          return !barrier.getInWarp() || isBanded(place.first);
        };
        state.reads.remove_if(isOrdered);
        state.writes.remove_if(isOrdered);
        if (barrier.getForAsync())
          state.unfenced.remove_if(isOrdered);
      })
      .Case([&](scf::IfOp branch) {
        // Unless it only computes, all threads take it or none does, and it has
        // no `else`.
        Unordered skipped = state;
        walk(*branch.thenBlock());
        state.join(skipped);
      })
      .Case([&](scf::ForOp loop) {
        Unordered atTop = state;
        do {
          state = atTop;
          walk(*loop.getBody());
        } while (atTop.join(state));
        state = atTop;
      });
}

void Placer::walk(Block &block) {
  for (Operation &op : block)
    visit(&op);
}

void Placer::finish(Block &block) {
  OpBuilder b = OpBuilder::atBlockEnd(&block);
  if (!state.copying.empty())
    createWait(b, copyOut, 0);
}

LogicalResult placeBarriers(KernelOp kernel, const Target &) {
  Block *computing = kernel.getBody();
  for (RolesOp roles : kernel.getOps<RolesOp>())
    computing = &roles.getConsumer().front();
  Placer placer;
  placer.walk(*computing);
  placer.finish(*computing);
  return success();
}

} // namespace heddle::tile
