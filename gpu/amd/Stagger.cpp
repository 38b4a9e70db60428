// Two waves share a SIMD. While one multiplies, the other can use memory:
//
//     early waves   read 0 | multiply 0 | read 1     | multiply 1 |
//     late waves           | read 0     | multiply 0 | read 1     | multiply 1
//
// Each bar is a barrier. The late waves pass one more before the loop, and the
// early ones after it. So a wave's barrier meets its partner's previous one,
// and it takes two in a row to order what one did. Between such a pair, waves
// work only on registers.

#include "gpu/amd/Models.h"
#include "gpu/blocks/Loops.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

using Ops = SmallVector<Operation *>;

static bool multiplies(Operation &op) {
  return op.getName().getStringRef().starts_with("rocdl.mfma");
}

/// Takes a barrier that opens each step, with its wait for direct loads, to the
/// end of the step before. There it has matrix instructions to enclose.
static void rotateOpeningBarrier(scf::ForOp loop) {
  auto barriers = loop.getOps<BarrierOp>();
  if (barriers.empty())
    return;
  Operation *first = *barriers.begin();
  SetVector<Operation *> opening = getSlice(loop, [&](Operation *op) {
    return op == first || (op->isBeforeInBlock(first) &&
                           !collect<ROCDL::SWaitcntOp>(op).empty());
  });
  for (Operation &op :
       llvm::make_range(loop.getBody()->begin(), first->getIterator()))
    if (auto load = dyn_cast<LoadOp>(op);
        load ? !load.getWindow()
             : !opening.contains(&op) && !isMemoryEffectFree(&op))
      return;
  for (Operation *before :
       {loop.getOperation(), loop.getBody()->getTerminator()}) {
    OpBuilder b(before);
    IRMapping mapping;
    for (Operation *op : opening)
      b.clone(*op, mapping);
  }
  eraseSlice(opening);
}

/// The runs of matrix instructions that no access to memory interrupts.
static SmallVector<Ops> findRuns(scf::ForOp loop) {
  SmallVector<Ops> runs;
  bool isOpen = false;
  for (Operation &op : *loop.getBody()) {
    if (multiplies(op))
      (std::exchange(isOpen, true) ? runs.back() : runs.emplace_back())
          .push_back(&op);
    else if (!isMemoryEffectFree(&op))
      isOpen = false;
  }
  return runs;
}

/// Those ops, and what else before `end` needs their results, in the block's
/// order.
static Ops getDependents(ArrayRef<Operation *> ops, Operation *end) {
  DenseSet<Operation *> needed(ops.begin(), ops.end());
  Ops found;
  for (Operation *op = ops.front(); op != end; op = op->getNextNode()) {
    if (!needed.contains(op))
      continue;
    found.push_back(op);
    for (Operation *user : op->getUsers())
      needed.insert(end->getBlock()->findAncestorOpInBlock(*user));
  }
  return found;
}

/// Begins a phase of matrix instructions after the barrier, and ends it after
/// `last`.
static void enclose(Operation *barrier, Operation *last) {
  ThreadBuilder b(barrier->getNextNode());
  bool isEmpty = last == barrier;
  auto setPriority = [&](int priority) {
    if (isEmpty)
      return;
    ROCDL::SchedBarrier::create(b, /*mask=*/0);
    ROCDL::SetPrioOp::create(b, priority);
    ROCDL::SchedBarrier::create(b, /*mask=*/0);
  };
  setPriority(1);
  b.setInsertionPointAfter(last);
  setPriority(0);
  // The first of the pair has waited for every access.
  ROCDL::SBarrierOp::create(b);
  LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "wavefront");
  ROCDL::SchedBarrier::create(b, /*mask=*/0);
}

void stagger(scf::ForOp loop) {
  rotateOpeningBarrier(loop);
  SmallVector<Ops> runs = findRuns(loop);
  // For each barrier, the last op that it encloses.
  llvm::MapVector<Operation *, Operation *> phases;
  Ops closing;
  for (Operation *barrier : collect<BarrierOp>(loop)) {
    phases[barrier] = barrier;
    if (!runs.empty() && barrier->getParentOp() == loop &&
        runs.back().back()->isBeforeInBlock(barrier))
      closing.push_back(barrier);
  }

  // The barriers that follow the last run share it.
  if (!closing.empty() && runs.back().size() >= closing.size() &&
      llvm::all_of(getDependents(runs.back(), closing.back()),
                   [](Operation *op) {
                     return multiplies(*op) || isMemoryEffectFree(op);
                   })) {
    Ops run = runs.pop_back_val();
    for (size_t parts = closing.size(); parts > 0; --parts) {
      Operation *barrier = closing[parts - 1];
      size_t count = run.size() / parts;
      for (Operation *op :
           getDependents(ArrayRef(run).take_back(count), barrier))
        op->moveAfter(std::exchange(phases[barrier], op));
      run.pop_back_n(count);
    }
  }
  for (const Ops &run : runs) {
    ThreadBuilder b(run.front());
    phases[BarrierOp::create(b)] = run.back();
  }
  for (auto [barrier, last] : phases)
    enclose(barrier, last);

  ThreadBuilder b(loop);
  Value wave = b.getWarpId(),
        half = b.index(int64_t(b.getKernel().getThreads()) /
                       b.getTarget().warpSize / 2);
  Value isEarly = b.isLess(wave, half);
  b.when(arith::CmpIOp::create(b, arith::CmpIPredicate::sge, wave, half),
         [&] { BarrierOp::create(b); });
  b.setInsertionPointAfter(loop);
  b.when(isEarly, [&] { BarrierOp::create(b); });
}

} // namespace heddle::amd
