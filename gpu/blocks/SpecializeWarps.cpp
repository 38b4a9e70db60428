// The filling side of each ring moves to a producer, which gets its own copy of
// the loops around it. The consumers keep everything else.

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Roles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// Ample for a partial sum, operands and an epilogue beside it.
static constexpr int64_t kRegistersPerAccumulator = 5;

/// Whether the kernel is one plain product on mma.sync. ptxas may spill across
/// a trade that such a kernel has no need of.
static bool isLean(KernelOp kernel) {
  SmallVector<MmaOp> products = collect<MmaOp>(kernel);
  return products.size() == 1 &&
         isa<MmaSyncAttr>(products[0].getChoiceAttr().getInstruction()) &&
         products[0].getScales().empty() && !products[0].hasAInRegisters();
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
  if (accumulators * kRegistersPerAccumulator <= even ||
      (isLean(kernel) && 2 * accumulators <= even))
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
  moveToRole(roles, roles.getProducer(), fillsRing);
  kernel.setProducerThreads(plan->producerThreads);
  return success();
}

} // namespace heddle::tile
