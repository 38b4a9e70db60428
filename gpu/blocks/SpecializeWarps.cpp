// The filling side of each ring moves to a producer, which gets its own copy of
// the loops around it. The consumers keep everything else.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

/// Ample for a partial sum, operands and an epilogue beside it.
static constexpr int64_t kRegistersPerAccumulator = 5;

/// Whether the op computes scalars or places, from what the producer has too.
static bool canRepeat(Operation &op, const IRMapping &mapping) {
  return (isMemoryEffectFree(&op) || isa<GatherOp>(op)) &&
         op.getNumResults() > 0 &&
         llvm::none_of(op.getResultTypes(), llvm::IsaPred<TensorType>) &&
         llvm::all_of(op.getOperands(), [&](Value operand) {
           return mapping.contains(operand) || operand.getDefiningOp<AllocOp>();
         });
}

/// Moves the ops that fill rings from `block` to `b`, and clones the loops and
/// the scalar work around them.
static void moveFilling(OpBuilder &b, Block &block, IRMapping &mapping) {
  SmallVector<Operation *> moved;
  for (Operation &op : block) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (fillsRing(&op)) {
      b.clone(op, mapping);
      moved.push_back(&op);
    } else if (loop && !collect<AcquireOp>(loop).empty()) {
      auto twin = scf::ForOp::create(
          b, loop.getLoc(), mapping.lookup(loop.getLowerBound()),
          mapping.lookup(loop.getUpperBound()), mapping.lookup(loop.getStep()));
      mapping.map(loop.getInductionVar(), twin.getInductionVar());
      OpBuilder inner = OpBuilder::atBlockBegin(twin.getBody());
      moveFilling(inner, *loop.getBody(), mapping);
    } else if (canRepeat(op, mapping)) {
      b.clone(op, mapping);
    }
  }
  for (Operation *op : llvm::reverse(moved)) {
    // The slots that were acquired have no other use.
    for (Operation *user : llvm::make_early_inc_range(op->getUsers()))
      user->erase();
    op->erase();
  }
}

static llvm::Expected<RolePlan> planRoles(KernelOp kernel,
                                          const Target &target) {
  auto rings = kernel.getOps<RingOp>();
  if (rings.empty() || !llvm::all_of(rings, [](RingOp ring) {
        return isBulk(ring.getEngine());
      }))
    return refuse("a producer issues TMA copies, and this loop has none; apply "
                  "transform.heddle.copy_with tma to its operands");
  llvm::Expected<Platform> platform = getPlatform(kernel.getContext(), target);
  if (!platform)
    return platform.takeError();
  llvm::Expected<RolePlan> plan =
      platform->planRoles(kernel.getThreads() * kernel.getTeams(), target);
  if (!plan)
    return plan;
  int64_t accumulators = countAccumulators(kernel);
  if (llvm::Error refusal =
          checkRegisters(accumulators, plan->consumerRegisters))
    return refusal;
  // Trading registers claims all of the multiprocessor's. A block that needs
  // few leaves room for the next kernel's to start beside it.
  int64_t even = getAvailableRegisters(
      target,
      int64_t(kernel.getThreads() * kernel.getTeams()) + plan->producerThreads);
  if (accumulators * kRegistersPerAccumulator <= even)
    plan->producerRegisters = plan->consumerRegisters = even;
  return plan;
}

LogicalResult specializeWarps(KernelOp kernel, const Target &target) {
  SpecializeChoiceAttr choice;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel))
    if (auto found = takeChoice<SpecializeChoiceAttr>(loop))
      choice = found;
  if (!choice)
    return success();
  if (getChoice<AlternateChoiceAttr>(kernel))
    kernel.setTeams(kTeams);
  llvm::Expected<RolePlan> plan = planRoles(kernel, target);
  if (failed(report(choice.getStep(), plan.takeError())))
    return failure();

  Block::iterator work = getFirstWorkingOp(kernel);
  OpBuilder b(&*work);
  auto roles = RolesOp::create(b, choice.getStep(), plan->producerRegisters,
                               plan->consumerRegisters);
  Block &consumer = roles.getConsumer().emplaceBlock();
  consumer.getOperations().splice(consumer.end(),
                                  kernel.getBody()->getOperations(), work,
                                  kernel.getBody()->end());
  b.setInsertionPointToStart(&roles.getProducer().emplaceBlock());
  IRMapping mapping;
  moveFilling(b, consumer, mapping);
  kernel.setProducerThreads(plan->producerThreads);
  return success();
}

} // namespace heddle::tile
