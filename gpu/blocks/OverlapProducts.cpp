// The second product of an online loop lags one step behind the first, so that
// the work between them runs while the matrix unit is busy:
//
//     s = first 0;  p = work s
//     for k from 1:
//       repair o
//       take turn;  s = first k;  o = second (k - 1) of p;  pass turn
//       wait for s;  work s;  wait for o;  p = round the work's result
//     o = the last second
//
// The turns make a block's warpgroups issue in order. Each then does its work
// while the next one multiplies (Shah et al., "FlashAttention-3", 3.1 and 3.2).

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle::tile {

using Ops = SmallVector<Operation *>;

/// The threads that issue one instruction together.
static constexpr int64_t kGroupThreads = 128;

namespace {

/// A step's ops, each part in its order.
struct Parts {
  Parts(scf::ForOp loop, MmaOp first, MmaOp second);

  /// Up to the first product, from its wait on, and what rounds the operand.
  Ops issueFirst, work, round;
  /// Up to the second product, and from its wait on.
  Ops issueSecond, finishSecond;
  /// What the second needs of the earlier parts.
  SetVector<Value> handed;
  /// The position of its sum among the loop's values.
  unsigned sum;
};

} // namespace

static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

Parts::Parts(scf::ForOp loop, MmaOp first, MmaOp second) {
  Operation *wait = *second->user_begin();
  sum = llvm::find(loop.getYieldedValues(), wait->getResult(0)) -
        loop.getYieldedValues().begin();
  // The wait for its second input ends the work of the step before, if the ring
  // has room. ptxas would otherwise move the wait for the product above that
  // work, but it moves nothing across a loop.
  RingOp ring = getRing(second.getB());
  auto isEarly = [&](Operation &op) {
    return isa<AwaitOp>(op) && ring.getSlots() > 1;
  };
  DenseSet<Operation *> late, rounding;
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isEarly(op) && llvm::any_of(op.getOperands(), [&](Value operand) {
          return operand == ring || operand == getBuffer(second.getB()) ||
                 operand == loop.getRegionIterArg(sum) ||
                 late.contains(operand.getDefiningOp());
        }))
      late.insert(&op);
  // A row's repair is handed on before it is broadcast. The operand is rounded
  // last, since the registers of the one before are in use until then.
  for (Operation &op : llvm::reverse(loop.getBody()->without_terminator())) {
    auto feeds = [&](auto isUser) {
      return !op.use_empty() &&
             llvm::all_of(op.getUsers(), [&](Operation *user) {
               return isUser(loop.getBody()->findAncestorOpInBlock(*user));
             });
    };
    if ((isa<BroadcastOp>(op) ||
         llvm::none_of(op.getResultTypes(), llvm::IsaPred<TensorType>)) &&
        op.getNumOperands() <= isa<BroadcastOp>(op) &&
        feeds([&](Operation *user) { return late.contains(user); }))
      late.insert(&op);
    else if (op.getNumResults() == 1 &&
             op.getResultTypes()[0] == second.getA().getType() &&
             feeds([&](Operation *user) {
               return user == second || rounding.contains(user);
             }))
      rounding.insert(&op);
  }
  for (Operation &op : loop.getBody()->without_terminator()) {
    Ops &part = late.contains(&op)
                    ? (op.isBeforeInBlock(wait) ? issueSecond : finishSecond)
                : rounding.contains(&op)      ? round
                : first->isBeforeInBlock(&op) ? work
                                              : issueFirst;
    part.push_back(&op);
    if (late.contains(&op))
      for (Value input : getInputs(&op))
        if (input.getParentBlock() == loop.getBody() &&
            input != loop.getRegionIterArg(sum) &&
            !late.contains(input.getDefiningOp()))
          handed.insert(input);
  }
}

static void cloneAll(OpBuilder &b, ArrayRef<Operation *> ops,
                     IRMapping &mapping) {
  for (Operation *op : ops)
    b.clone(*op, mapping);
}

/// Builds the whole of a loop that has a step, and returns its results.
static SmallVector<Value> skew(ImplicitLocOpBuilder &b, scf::ForOp loop,
                               const Parts &parts, bool takesTurns) {
  size_t count = loop.getNumResults();
  auto begin = [&](Value counter, ValueRange state) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), counter);
    mapping.map(loop.getRegionIterArgs(), state);
    return mapping;
  };
  auto beginSecond = [&](ValueRange state) {
    IRMapping mapping;
    mapping.map(loop.getRegionIterArg(parts.sum), state[parts.sum]);
    mapping.map(parts.handed, state.drop_front(count));
    return mapping;
  };
  // The loop's own values, and then what is handed on.
  auto getState = [&](const IRMapping &early, Value sum) {
    SmallVector<Value> state;
    for (Value value : loop.getYieldedValues())
      state.push_back(early.lookupOrDefault(value));
    state[parts.sum] = sum;
    for (Value value : parts.handed)
      state.push_back(early.lookup(value));
    return state;
  };
  Value sum = loop.getYieldedValues()[parts.sum];

  IRMapping early = begin(loop.getLowerBound(), loop.getInitArgs());
  for (const Ops *ops : {&parts.issueFirst, &parts.work, &parts.round})
    cloneAll(b, *ops, early);
  auto skewed = scf::ForOp::create(
      b, b.createOrFold<arith::AddIOp>(loop.getLowerBound(), loop.getStep()),
      loop.getUpperBound(), loop.getStep(),
      getState(early, loop.getInitArgs()[parts.sum]));
  skewed->setDiscardableAttrs(loop->getDiscardableAttrDictionary());

  b.setInsertionPointToStart(skewed.getBody());
  early = begin(skewed.getInductionVar(), skewed.getRegionIterArgs());
  IRMapping late = beginSecond(skewed.getRegionIterArgs());
  cloneAll(b, ArrayRef(parts.issueSecond).drop_back(), late);
  cloneAll(b, ArrayRef(parts.issueFirst).drop_back(), early);
  if (takesTurns)
    TakeTurnOp::create(b, kGroupThreads);
  b.clone(*parts.issueFirst.back(), early);
  b.clone(*parts.issueSecond.back(), late);
  if (takesTurns)
    PassTurnOp::create(b, kGroupThreads);
  auto wait = cast<MmaWaitOp>(b.clone(*parts.work.front(), early));
  wait.setPending(1);
  wait.setCompletes(true);
  cloneAll(b, ArrayRef(parts.work).drop_front(), early);
  cloneAll(b, parts.finishSecond, late);
  cloneAll(b, parts.round, early);
  scf::YieldOp::create(b, getState(early, late.lookup(sum)));

  b.setInsertionPointAfter(skewed);
  late = beginSecond(skewed.getResults());
  cloneAll(b, parts.issueSecond, late);
  cloneAll(b, parts.finishSecond, late);
  SmallVector<Value> results(skewed.getResults().take_front(count));
  results[parts.sum] = late.lookup(sum);
  return results;
}

/// The last group gives the first its first turn, and the first takes the one
/// that is left over.
static void startAndEndTurns(KernelOp kernel, RolesOp roles, Location loc,
                             const Target &target) {
  Block *consumer = &roles.getConsumer().front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(loc, consumer);
  auto getWarps = [&](int64_t threads) -> Value {
    return arith::ConstantIndexOp::create(b, threads / target.warpSize);
  };
  Value warp = gpu::SubgroupIdOp::create(b, /*upper_bound=*/nullptr);
  ifLess(b, getWarps(int64_t(kernel.getThreads()) - kGroupThreads - 1), warp)
      .create<PassTurnOp>(kGroupThreads);
  b.setInsertionPointToEnd(consumer);
  ifLess(b, warp, getWarps(kGroupThreads)).create<TakeTurnOp>(kGroupThreads);
}

static llvm::Error checkCanOverlap(scf::ForOp loop, ArrayRef<MmaOp> products) {
  if (products.size() != 2 || collect<MmaOp>(loop).size() != 2)
    return refuse("this loop must have two products, each in one step along "
                  "its K, but it has {0}",
                  collect<MmaOp>(loop).size());
  MmaOp first = products[0], second = products[1];
  if (!first.getAsync() || !second.getAsync() ||
      sumsInTensorMemory(second.getChoiceAttr()))
    return refuse("only an asynchronous instruction runs under other work; "
                  "apply transform.heddle.map_to_mma with wgmma to both "
                  "contractions");
  if (!second.hasAInRegisters())
    return refuse("the second product must take its first input from "
                  "registers; give promote_operands only [1] for it");
  if (!loop->getParentOfType<RolesOp>() || !getRing(first.getB()) ||
      !getRing(second.getB()))
    return refuse("the products need a producer that feeds them both; apply "
                  "transform.heddle.copy_with tma to their second inputs, and "
                  "specialize_warps");
  if (!collectShared<StoreOp>(loop).empty())
    return refuse("warps that take turns cannot wait for each other within a "
                  "step; give map_to_mma one warp across");
  return llvm::Error::success();
}

LogicalResult overlapProducts(KernelOp kernel, const Target &target) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    auto products = llvm::to_vector(loop.getOps<MmaOp>());
    // Such a choice is left to `useTensorMemory`.
    if (!products.empty() && sumsInTensorMemory(products[0].getChoiceAttr()))
      continue;
    auto choice = takeChoice<SkewChoiceAttr>(loop);
    if (!choice)
      continue;
    if (failed(report(choice.getStep(), checkCanOverlap(loop, products))))
      return failure();
    Parts parts(loop, products[0], products[1]);
    bool takesTurns = int64_t(kernel.getThreads()) > kGroupThreads;
    if (takesTurns)
      startAndEndTurns(kernel, loop->getParentOfType<RolesOp>(),
                       choice.getStep(), target);

    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    auto guard =
        scf::IfOp::create(b, loop.getResultTypes(),
                          b.createOrFold<arith::CmpIOp>(
                              arith::CmpIPredicate::slt, loop.getLowerBound(),
                              loop.getUpperBound()),
                          /*withElseRegion=*/true);
    b.setInsertionPointToStart(guard.thenBlock());
    scf::YieldOp::create(b, skew(b, loop, parts, takesTurns));
    b.setInsertionPointToStart(guard.elseBlock());
    scf::YieldOp::create(b, loop.getInitArgs());
    loop->replaceAllUsesWith(guard);
    loop.erase();
  }
  return success();
}

} // namespace heddle::tile
