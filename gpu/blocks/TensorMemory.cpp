// An instruction that sums in tensor memory fills a ring, which the computing
// threads read. Where a loop only adds up products, the sum stays there until
// the loop ends:
//
//     acquire;  for k: issue k;  commit;  await;  collect;  release
//
// If a producer also brings the operands, the first half of that moves to a
// role of its own. With two slots, it is at the next tile while the others are
// in this one's epilogue. Otherwise the computing threads have work in each
// step, and wait for each product. Any other product is collected at once.

#include "gpu/blocks/TensorMemory.h"

#include "gpu/analysis/Limits.h"
#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"
#include "gpu/blocks/Roles.h"
#include "gpu/blocks/Sums.h"

using namespace mlir;

namespace heddle::tile {

static MmaWaitOp getWait(MmaOp mma) {
  return cast<MmaWaitOp>(*mma->user_begin());
}

bool keepsSumsInTensorMemory(scf::ForOp loop) {
  SmallVector<MmaOp> products = collect<MmaOp>(loop);
  DenseSet<Value> sums;
  for (MmaOp mma : products) {
    auto carried = dyn_cast<BlockArgument>(mma.getAccumulator());
    if (!sumsInTensorMemory(mma.getChoiceAttr()) ||
        mma->getParentOp() != loop || !carried || !carried.hasOneUse() ||
        !getWait(mma)->hasOneUse() ||
        loop.getTiedLoopYieldedValue(carried)->get() != getWait(mma))
      return false;
    sums.insert(loop.getTiedLoopResult(carried));
  }
  return !products.empty() &&
         llvm::all_of(loop.getResults(), [&](Value result) {
           return sums.contains(result) || result.use_empty();
         });
}

bool needsOnlyIssuer(scf::ForOp loop) {
  auto isQueued = [&](Value operand) {
    RingOp ring = getRing(operand);
    return ring && isBulk(ring.getEngine()) &&
           operand.getDefiningOp<SlotOp>().getIndex().getParentBlock() ==
               loop.getBody();
  };
  return keepsSumsInTensorMemory(loop) &&
         llvm::all_of(loop.getBody()->without_terminator(), [&](Operation &op) {
           if (auto mma = dyn_cast<MmaOp>(op))
             return isQueued(mma.getA()) && isQueued(mma.getB()) &&
                    mma.getScales().empty();
           return isa<MmaWaitOp, AwaitOp, ReleaseOp, GatherOp>(op) ||
                  fillsRing(&op) ||
                  (isMemoryEffectFree(&op) &&
                   llvm::none_of(op.getResultTypes(),
                                 llvm::IsaPred<TensorType>));
         });
}

namespace {

class Rewriter {
public:
  Rewriter(KernelOp kernel, MmaChoiceAttr choice)
      : kernel(kernel), choice(choice),
        b(choice.getStep(), kernel.getContext()) {}

  void keepSums(scf::ForOp loop);
  LogicalResult issueAhead(scf::ForOp loop, Location step);
  /// Returns the op that fills the ring.
  IssueOp collectAtOnce(MmaOp mma, SumsOp &ring);
  void collectAtOnce(MmaOp mma) { collectAtOnce(mma, awaited); }
  LogicalResult finish(const Target &target);

private:
  Value reserve(SumsOp &ring, int64_t columns);
  IssueOp issue(MmaOp mma, Value ring, Value slot, Value adds, int64_t column);
  Value add(Value before, Value sum) {
    return isZeros(before) ? sum : createSum(b, before, sum);
  }

  KernelOp kernel;
  MmaChoiceAttr choice;
  ImplicitLocOpBuilder b;
  /// The rings of the issuer, of the products that run a step ahead, and of all
  /// others.
  SumsOp detached, ahead, awaited;
  DenseSet<Operation *> issuersWork;
};

} // namespace

/// Products that take turns share a ring.
Value Rewriter::reserve(SumsOp &ring, int64_t columns) {
  if (!ring) {
    OpBuilder top(&*getFirstWorkingOp(kernel));
    ring = SumsOp::create(top, choice.getStep(), choice.getInstruction(),
                          /*slots=*/1, columns);
  }
  ring.setColumns(std::max<uint64_t>(ring.getColumns(), columns));
  return ring;
}

IssueOp Rewriter::issue(MmaOp mma, Value ring, Value slot, Value adds,
                        int64_t column) {
  return IssueOp::create(b, mma.getLoc(), mma.getA(), mma.getB(), ring, slot,
                         adds, mma.getScales(), column, mma.getIsUnsigned(),
                         mma.getScaleTypeAttr(), mma.getPacked());
}

static void replaceProduct(MmaOp mma, Value with) {
  MmaWaitOp wait = getWait(mma);
  wait.replaceAllUsesWith(with);
  wait.erase();
  mma.erase();
}

IssueOp Rewriter::collectAtOnce(MmaOp mma, SumsOp &sums) {
  Value ring = reserve(sums, TensorColumns(getMmaShape(mma)).getCount());
  b.setInsertionPoint(mma);
  Value slot = AcquireOp::create(b, ring);
  IssueOp issued = issue(mma, ring, slot,
                         arith::ConstantOp::create(b, b.getBoolAttr(false)), 0);
  CommitOp::create(b, ring);
  Value sum =
      CollectOp::create(b, mma.getType(), ring, AwaitOp::create(b, ring), 0);
  ReleaseOp::create(b, ring);
  replaceProduct(mma, add(mma.getAccumulator(), sum));
  return issued;
}

void Rewriter::keepSums(scf::ForOp loop) {
  auto products = llvm::to_vector(loop.getOps<MmaOp>());
  SmallVector<int64_t> columns = {0};
  SmallVector<Value> results, inits;
  for (MmaOp mma : products) {
    columns.push_back(columns.back() +
                      TensorColumns(getMmaShape(mma)).getCount());
    auto carried = cast<BlockArgument>(mma.getAccumulator());
    results.push_back(loop.getTiedLoopResult(carried));
    inits.push_back(loop.getTiedLoopInit(carried)->get());
  }
  bool isDetached =
      getRole(loop->getBlock()) == Role::Consumer && needsOnlyIssuer(loop);
  Value ring = reserve(isDetached ? detached : awaited, columns.back());
  if (isDetached && loop->getParentOfType<scf::ForOp>())
    detached.setSlots(2);

  // With no step there is no sum to collect.
  b.setInsertionPoint(loop);
  auto guard = scf::IfOp::create(
      b, ValueRange(inits).getTypes(),
      b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                    loop.getLowerBound(), loop.getUpperBound()),
      /*withElseRegion=*/true);
  for (auto [result, guarded] : llvm::zip(results, guard.getResults()))
    result.replaceAllUsesWith(guarded);
  b.setInsertionPointToStart(guard.elseBlock());
  scf::YieldOp::create(b, inits);
  loop->moveBefore(guard.thenBlock(), guard.thenBlock()->end());

  b.setInsertionPoint(loop);
  Value slot = isDetached ? AcquireOp::create(b, ring) : Value();
  for (auto [mma, column] : llvm::zip(products, columns)) {
    b.setInsertionPoint(mma);
    Value adds =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                              loop.getInductionVar(), loop.getLowerBound());
    issue(mma, ring, isDetached ? slot : AcquireOp::create(b, ring), adds,
          column);
    if (!isDetached) {
      CommitOp::create(b, ring);
      AwaitOp::create(b, ring);
      ReleaseOp::create(b, ring);
    }
    replaceProduct(mma, mma.getAccumulator());
  }

  b.setInsertionPointAfter(loop);
  if (!isDetached)
    AcquireOp::create(b, ring);
  auto commit = CommitOp::create(b, ring);
  if (isDetached) {
    issuersWork.insert_range(
        std::array{slot.getDefiningOp(), commit.getOperation()});
    for (Operation &op : *loop.getBody())
      if (isa<AwaitOp, IssueOp, ReleaseOp>(op))
        issuersWork.insert(&op);
  }
  Value full = AwaitOp::create(b, ring);
  SmallVector<Value> sums;
  for (auto [init, column] : llvm::zip(inits, columns))
    sums.push_back(CollectOp::create(b, init.getType(), ring, full, column));
  ReleaseOp::create(b, ring);
  for (auto [sum, init] : llvm::zip(sums, inits))
    sum = add(init, sum);
  scf::YieldOp::create(b, sums);
}

static llvm::Error checkCanRunAhead(MmaOp first) {
  RingOp keys = getRing(first.getB());
  if (getRole(first->getBlock()) != Role::Consumer || !getRing(first.getA()) ||
      !keys || keys.getBuffers().size() > 1 ||
      !first.getB().getDefiningOp<SlotOp>().getIndex().hasOneUse() ||
      !first.getScales().empty())
    return refuse("the first product needs a producer that feeds it; apply "
                  "transform.heddle.copy_with tma "
                  "to its inputs, and specialize_warps");
  if (keys.getSlots() < 2)
    return refuse("the first product can run ahead only if its copies do; "
                  "apply transform.heddle.pipeline with 2 stages or more");
  return llvm::Error::success();
}

/// The first product of the next step runs under this step's other work.
LogicalResult Rewriter::issueAhead(scf::ForOp loop, Location step) {
  MmaOp first = *loop.getOps<MmaOp>().begin();
  if (failed(report(step, checkCanRunAhead(first))))
    return failure();
  IssueOp issued = collectAtOnce(first, ahead);
  ahead.setSlots(2);
  Operation *commit = issued->getNextNode(), *start = &loop.getBody()->front();
  runAhead(
      loop,
      {getSlice(loop,
                [&](Operation *op) { return op == issued || op == commit; }),
       1, [&](Operation *) { return start; }},
      step);
  return success();
}

LogicalResult Rewriter::finish(const Target &target) {
  auto layOut = [&] {
    int64_t end = 0;
    for (SumsOp ring : kernel.getOps<SumsOp>()) {
      ring.setFirstColumn(end);
      end += int64_t(ring.getSlots() * ring.getColumns());
    }
    return end;
  };
  if (detached && layOut() > target.tensorColumns)
    detached.setSlots(1);
  if (int64_t columns = layOut(); columns > target.tensorColumns)
    return emitError(choice.getStep())
           << "these products need " << columns
           << " columns of tensor memory, but " << target.name << " has "
           << target.tensorColumns << "; use a smaller tile";
  if (detached) {
    RolesOp roles = *kernel.getOps<RolesOp>().begin();
    moveToRole(roles, roles.getIssuer(),
               [&](Operation *op) { return issuersWork.contains(op); });
  }
  return success();
}

LogicalResult useTensorMemory(KernelOp kernel, const Target &target) {
  auto findProducts = [&] {
    return llvm::filter_to_vector(collect<MmaOp>(kernel), [](MmaOp mma) {
      return sumsInTensorMemory(mma.getChoiceAttr());
    });
  };
  if (findProducts().empty())
    return success();
  Rewriter rewriter(kernel, findProducts().front().getChoiceAttr());
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    if (auto skew = takeChoice<SkewChoiceAttr>(loop)) {
      if (failed(rewriter.issueAhead(loop, skew.getStep())))
        return failure();
    } else if (keepsSumsInTensorMemory(loop)) {
      rewriter.keepSums(loop);
    }
  }
  for (MmaOp mma : findProducts())
    rewriter.collectAtOnce(mma);
  return rewriter.finish(target);
}

} // namespace heddle::tile
