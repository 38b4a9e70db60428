// What each role does in a block's first steps, in the order that it does it.

#include "gpu/blocks/TensorMemory.h"
#include "gpu/ir/Hardware.h"
#include "tools/explain/Pictures.h"
#include "tools/explain/Text.h"
#include "tools/explain/Traffic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;
namespace json = llvm::json;

namespace heddle::explain {
namespace {

class EventLog {
public:
  EventLog(BlockWalk &walk, int64_t steps);

  void add(Operation *op);
  json::Array take(int role) { return std::move(events[role]); }

  /// In the longest K loop.
  int64_t allSteps = 1;

private:
  /// A run of the same work is one event.
  void addWork(StringRef kind, json::Object details = {});
  void addRingStep(Operation *op);

  BlockWalk &walk;
  /// The most that it follows of a K loop.
  int64_t steps;
  /// For each read of an operand, which of its dimensions is K.
  DenseMap<Operation *, int> depthDims;
  DenseSet<Operation *> operands;
  SmallVector<RingOp> rings;
  std::map<int, json::Array> events;
  std::map<std::tuple<int, int64_t, StringRef>, int64_t> cursors;
};

} // namespace

/// Whether a thread of its own will issue the products of the loop that holds
/// the op.
static bool hasIssuer(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  return loop && getRole(op->getBlock()) == Role::Consumer &&
         needsOnlyIssuer(loop);
}

EventLog::EventLog(BlockWalk &walk, int64_t steps)
    : walk(walk), steps(steps), rings(collect<RingOp>(walk.kernel)) {
  for (MmaOp product : collect<MmaOp>(walk.kernel)) {
    for (auto [operand, dim] : {std::pair(product.getA(), kColumns),
                                std::pair(product.getB(), kRows)}) {
      operands.insert(getBuffer(operand));
      if (comesFromProduct(operand))
        continue;
      for (const GlobalAccess &source : findSources(operand))
        depthDims[source.op] = dim;
    }
  }
}

void EventLog::addWork(StringRef kind, json::Object details) {
  json::Array &list = events[walk.getRole()];
  details["kind"] = kind.str();
  json::Value event = std::move(details);
  if (list.empty() || list.back() != event)
    list.push_back(std::move(event));
}

void EventLog::addRingStep(Operation *op) {
  int64_t ring = llvm::find(rings, op->getOperand(0).getDefiningOp<RingOp>()) -
                 rings.begin();
  auto getCursor = [&](StringRef kind) -> int64_t & {
    return cursors[{walk.getRole(), ring, kind}];
  };
  if (auto skip = dyn_cast<SkipOp>(op)) {
    for (StringRef kind : {"await", "release"})
      getCursor(kind) += std::min(walk.get(skip.getCount()), steps);
    return;
  }
  StringRef kind = op->getName().stripDialect();
  addWork(kind, json::Object{{"ring", ring}, {"turn", getCursor(kind)++}});
}

void EventLog::add(Operation *op) {
  std::optional<GlobalAccess> access = GlobalAccess::of(op);
  auto write = dyn_cast<StoreOp>(op);
  if (isa<AcquireOp, CommitOp, AwaitOp, ReleaseOp, SkipOp>(op)) {
    addRingStep(op);
  } else if (auto product = dyn_cast<MmaOp>(op)) {
    int64_t step = 0;
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
        loop && !BlockWalk::isOverTiles(loop)) {
      int64_t stride = walk.get(loop.getStep());
      step = walk.get(loop.getInductionVar()) / stride;
      allSteps = std::max(
          allSteps,
          llvm::divideCeilSigned(walk.get(loop.getUpperBound()), stride));
    }
    events[walk.getRole()].push_back(json::Object{
        {"kind", "mma"}, {"step", step}, {"isAsync", product.getAsync()}});
  } else if (auto wait = dyn_cast<MmaWaitOp>(op)) {
    if (!hasIssuer(op))
      addWork("mma_wait",
              json::Object{{"pending", int64_t(wait.getPending())}});
  } else if (auto dim = depthDims.find(op); dim != depthDims.end()) {
    Value origin = access->origin.take_back(2)[dim->second];
    addWork(
        isa<CopyOp>(op) ? "copy" : "load",
        json::Object{{"step", walk.get(origin) / access->shape[dim->second]}});
  } else if (write && write.getSlot() &&
             operands.contains(getBuffer(write.getPlace()))) {
    // A chain's first product belongs to no one step.
    addWork("write",
            json::Object{{"isOfStep", !comesFromProduct(write.getValue())}});
  } else if (access && access->isWrite) {
    addWork("store");
  } else if (isa<TakeTurnOp, PassTurnOp>(op) ||
             (isa<BarrierOp>(op) && !op->getBlock()->getOps<MmaOp>().empty())) {
    addWork(op->getName().stripDialect());
  }
}

static json::Array describeRings(KernelOp kernel,
                                 const runtime::Manifest &manifest) {
  json::Array rings;
  for (RingOp ring : collect<RingOp>(kernel)) {
    SmallVector<GlobalAccess> sources;
    for (Value buffer : ring.getBuffers())
      sources.append(findSources(buffer));
    rings.push_back(
        json::Object{{"engine", toText(getHardwareName(ring.getEngine()))},
                     {"slots", ring.getSlots()},
                     {"holds", toText(listNames(sources, manifest))}});
  }
  return rings;
}

json::Value describePipeline(BlockWalk &walk,
                             const runtime::Manifest &manifest) {
  KernelOp kernel = walk.kernel;
  SmallVector<MmaOp> products = collect<MmaOp>(kernel);
  if (products.empty() || walk.blocks == 0)
    return nullptr;
  // Enough to go round the ring, and to see a producer start on the next tile.
  int64_t steps = 4;
  for (RingOp ring : collect<RingOp>(kernel))
    steps = std::max(steps, ring.getSlots() + 2);
  SmallVector<RolesOp> split = collect<RolesOp>(kernel);
  EventLog log(walk, steps);
  walk.run(0, {split.empty() ? 1 : 2, steps},
           [&](Operation *op) { log.add(op); });

  json::Array roles;
  auto addRole = [&](int role, int64_t first, int64_t threads) {
    json::Object entry{
        {"isProducer", role == BlockWalk::kProducer},
        {"firstWarp", first / walk.target.warpSize},
        {"warps", llvm::divideCeilSigned(threads, walk.target.warpSize)},
        {"events", log.take(role)}};
    // With equal limits, no registers change hands.
    if (!split.empty() &&
        split[0].getProducerRegisters() != split[0].getConsumerRegisters())
      entry["registers"] = int64_t(role == BlockWalk::kProducer
                                       ? split[0].getProducerRegisters()
                                       : split[0].getConsumerRegisters());
    roles.push_back(std::move(entry));
  };
  int64_t threads = kernel.getThreads(), teams = kernel.getTeams();
  if (!split.empty())
    addRole(BlockWalk::kProducer, teams * threads, kernel.getProducerThreads());
  for (int team = 0; team < teams; ++team)
    addRole(team, team * threads, threads);

  MmaChoiceAttr choice = products[0].getChoiceAttr();
  return json::Object{
      {"instruction",
       toText(choice ? getHardwareName(choice.getInstruction()) : "fma")},
      {"hasIssuer", hasIssuer(products[0])},
      {"rings", describeRings(kernel, manifest)},
      {"roles", std::move(roles)},
      {"shownSteps", std::min(steps, log.allSteps)},
      {"allSteps", log.allSteps}};
}

} // namespace heddle::explain
