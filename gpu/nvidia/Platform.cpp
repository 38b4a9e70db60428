// Barriers, warp roles and the calling convention.

#include "gpu/nvidia/MbarrierRing.h"
#include "gpu/nvidia/Models.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

/// PTX ISA, "setmaxnreg": counts are multiples of 8.
static constexpr int64_t kRegisterUnit = 8;
static constexpr int64_t kProducerRegisters = 40;

/// Barrier 0 is the whole block's. Each team has an odd one for itself, and
/// each group that takes turns an even one.
static Value getTeamBarrier(ThreadBuilder &b) {
  return b.i32(b.apply(b.dim(0) * 2 + 1, b.getTeamId()));
}

static Value getTurnBarrier(ThreadBuilder &b, int64_t threads, int64_t ahead) {
  auto groups =
      int64_t(b.getKernel().getThreads() * b.getKernel().getTeams()) / threads;
  AffineExpr group = b.dim(0).floorDiv(threads / kWarpSize);
  return b.i32(b.apply(
      (ahead ? (group + ahead) % groups : group) * 2 + 2,
      gpu::SubgroupIdOp::create(b, /*upper_bound=*/nullptr).getResult()));
}

void synchronizeCluster(ThreadBuilder &b) {
  if (b.getKernel().getClusterBlocks() == 1) {
    NVVM::Barrier0Op::create(b);
    return;
  }
  NVVM::ClusterArriveOp::create(b, /*aligned=*/UnitAttr());
  NVVM::ClusterWaitOp::create(b, /*aligned=*/UnitAttr());
}

void fenceAsyncProxy(ThreadBuilder &b) {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      b.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}

void inOneThread(ThreadBuilder &b, Value isWarp, function_ref<void()> body) {
  b.when(isWarp, [&] {
    b.when(NVVM::ElectSyncOp::create(b, b.getI1Type(), Value()), body);
  });
}

static void lowerBarrier(BarrierOp op) {
  ThreadBuilder b(op);
  if (op.getForAsync())
    fenceAsyncProxy(b);
  if (op.getInWarp())
    NVVM::SyncWarpOp::create(b, b.i32(-1));
  else if (op->getParentOfType<RolesOp>())
    NVVM::BarrierOp::create(b, Type(), getTeamBarrier(b),
                            b.i32(int64_t(b.getKernel().getThreads())), nullptr,
                            Value());
  else
    NVVM::Barrier0Op::create(b);
  op.erase();
}

/// In a loop whose branches are all uniform, ptxas keeps the counters and the
/// descriptors in uniform registers.
static void vote(AnyOp op) {
  ThreadBuilder b(op);
  b.setInsertionPointAfter(op);
  auto any = NVVM::VoteSyncOp::create(b, b.getI1Type(), b.i32(-1), op,
                                      NVVM::VoteSyncKind::any);
  op.getResult().replaceAllUsesExcept(any, any);
}

static void lowerSignal(Operation *op) {
  ThreadBuilder b(op);
  if (auto take = dyn_cast<TakeTurnOp>(op)) {
    auto threads = int64_t(take.getThreads());
    NVVM::BarrierOp::create(b, Type(), getTurnBarrier(b, threads, 0),
                            b.i32(2 * threads), nullptr, Value());
  } else if (auto pass = dyn_cast<PassTurnOp>(op)) {
    auto threads = int64_t(pass.getThreads());
    NVVM::BarrierArriveOp::create(b, getTurnBarrier(b, threads, 1),
                                  b.i32(2 * threads));
  } else {
    NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
    NVVM::GriddepcontrolOp::create(b,
                                   NVVM::GridDepActionKind::launch_dependents);
  }
  op->erase();
}

/// ptxas honours `setmaxnreg` only where each role is a branch of one `if`.
static void lowerRoles(RolesOp op) {
  ThreadBuilder b(op);
  int64_t firstProducer =
      int64_t(b.getKernel().getThreads() * b.getKernel().getTeams()) /
      kWarpSize;
  Value warp = gpu::SubgroupIdOp::create(b, /*upper_bound=*/nullptr);
  auto roles = scf::IfOp::create(b, b.isLess(warp, b.index(firstProducer)),
                                 /*withElseRegion=*/true);
  auto inlineRole = [&](Region &role) {
    b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(),
                                                  role.front().getOperations());
  };
  bool tradesRegisters = op.getConsumerRegisters() != op.getProducerRegisters();

  b.setInsertionPointToStart(roles.thenBlock());
  if (tradesRegisters)
    NVVM::SetMaxRegisterOp::create(b, op.getConsumerRegisters(),
                                   NVVM::SetMaxRegisterAction::increase);
  inlineRole(op.getConsumer());

  b.setInsertionPointToStart(roles.elseBlock());
  if (tradesRegisters)
    NVVM::SetMaxRegisterOp::create(b, op.getProducerRegisters(),
                                   NVVM::SetMaxRegisterAction::decrease);
  inOneThread(b, b.isEqual(warp, firstProducer),
              [&] { inlineRole(op.getProducer()); });
  if (!op.getIssuer().empty())
    inOneThread(b, b.both(b.isEqual(warp, firstProducer + 1), isLeader(b)),
                [&] { inlineRole(op.getIssuer()); });
  op.erase();
}

static void lowerShuffle(gpu::ShuffleOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto i32 = [&](int64_t value) {
    return arith::ConstantIntOp::create(b, value, /*width=*/32);
  };
  op.getShuffleResult().replaceAllUsesWith(NVVM::ShflOp::create(
      b, b.getI32Type(), i32(-1), op.getValue(), op.getOffset(),
      i32(kWarpSize - 1), NVVM::ShflKind::bfly, UnitAttr()));
  op.erase();
}

/// Reads each id once, at the top.
static void lowerIds(LLVM::LLVMFuncOp function) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Type i32 = b.getI32Type();
  auto constant = [&](int value) -> Value {
    return arith::ConstantOp::create(b, b.getI32IntegerAttr(value));
  };
  auto read = [&](Operation *op) -> Value {
    return TypeSwitch<Operation *, Value>(op)
        .Case(
            [&](gpu::ThreadIdOp) { return NVVM::ThreadIdXOp::create(b, i32); })
        .Case([&](gpu::BlockIdOp) { return NVVM::BlockIdXOp::create(b, i32); })
        .Case([&](gpu::GridDimOp) { return NVVM::GridDimXOp::create(b, i32); })
        .Case([&](gpu::SubgroupIdOp) {
          // After a shuffle, ptxas keeps what follows in uniform registers.
          Value warp = arith::DivUIOp::create(
              b, NVVM::ThreadIdXOp::create(b, i32), constant(kWarpSize));
          return NVVM::ShflOp::create(b, i32, constant(-1), warp, constant(0),
                                      constant(kWarpSize - 1),
                                      NVVM::ShflKind::idx, UnitAttr());
        });
  };
  DenseMap<OperationName, Value> ids;
  SmallVector<Operation *> ops = collect<Operation *>(function);
  llvm::erase_if(ops, [](Operation *op) {
    return !isa<gpu::ThreadIdOp, gpu::BlockIdOp, gpu::GridDimOp,
                gpu::SubgroupIdOp>(op);
  });
  for (Operation *op : ops) {
    Value &id = ids[op->getName()];
    if (!id)
      id = arith::IndexCastUIOp::create(b, b.getIndexType(), read(op));
    op->getResult(0).replaceAllUsesWith(id);
  }
  for (Operation *op : ops)
    op->erase();
}

namespace {

struct Model : Platform::ExternalModel<Model, NvidiaAttr> {
  llvm::Expected<RolePlan> planRoles(Attribute, int64_t consumers,
                                     const Target &target) const {
    int64_t threads = consumers + kWarpgroupSize;
    if (consumers % kWarpgroupSize || threads > target.maxThreads)
      return refuse("a producer warpgroup joins a multiple of {0} consumer "
                    "threads, up to {1}, but there are {2}",
                    kWarpgroupSize, target.maxThreads - kWarpgroupSize,
                    consumers);
    auto share = [](int64_t registers, int64_t threads) {
      return registers / threads / kRegisterUnit * kRegisterUnit;
    };
    int64_t atLaunch = share(target.maxBlockRegisters, threads);
    if (atLaunch >= target.maxThreadRegisters)
      return RolePlan{kWarpgroupSize, target.maxThreadRegisters,
                      target.maxThreadRegisters};
    return RolePlan{
        kWarpgroupSize, kProducerRegisters,
        share(atLaunch * threads - kProducerRegisters * kWarpgroupSize,
              consumers)};
  }

  void lowerBlockOps(Attribute, KernelOp kernel) const {
    llvm::for_each(collectShared<StoreOp>(kernel), tryStmatrix);
    llvm::for_each(collect<BarrierOp>(kernel), lowerBarrier);
    llvm::for_each(collect<AnyOp>(kernel), vote);
    for (Operation *op : collect<Operation *>(kernel))
      if (isa<AwaitLaunchOp, TakeTurnOp, PassTurnOp>(op))
        lowerSignal(op);
    llvm::for_each(collect<RolesOp>(kernel), lowerRoles);
  }

  /// PTX ISA, "prmt", whose selector has four bits for each byte of the result,
  /// and "lop3". Left to itself, ptxas spends an instruction on each constant.
  Value pickFields(Attribute, ThreadBuilder &b, ValueRange words,
                   ValueRange bytes, Value mask, Value flip) const {
    Value selector =
        arith::OrIOp::create(b, arith::OrIOp::create(b, bytes[0], b.i32(0x400)),
                             arith::ShLIOp::create(b, bytes[1], b.i32(8)));
    Value both = NVVM::PermuteOp::create(b, b.getI32Type(), words[0], words[1],
                                         selector, NVVM::PermuteMode::DEFAULT);
    return LLVM::InlineAsmOp::create(
               b, b.getI32Type(), ValueRange{both, mask, flip},
               "lop3.b32 $0, $1, $2, $3, 0x6a;", "=r,r,r,r",
               /*has_side_effects=*/false, /*is_align_stack=*/false,
               LLVM::TailCallKind::None, nullptr, nullptr)
        .getRes();
  }

  void finishKernel(Attribute, LLVM::LLVMFuncOp function,
                    LaunchAttr launch) const {
    using NVVM::NVVMDialect;
    Builder b(function.getContext());
    auto along = [&](int64_t x) {
      return b.getDenseI32ArrayAttr({int32_t(x), 1, 1});
    };
    function->setAttr(NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    // These two give ptxas the limit on registers that `setmaxnreg` starts
    // from.
    function->setAttr(NVVMDialect::getMaxntidAttrName(),
                      along(launch.getThreads()));
    function->setAttr(NVVMDialect::getMinctasmAttrName(),
                      b.getI32IntegerAttr(1));
    if (launch.getClusterBlocks() > 1)
      function->setAttr(NVVMDialect::getClusterDimAttrName(),
                        along(launch.getClusterBlocks()));

    // A CUtensorMap: 128 bytes, aligned to 64.
    for (auto [index, what] : llvm::enumerate(launch.getParameters())) {
      if (!isa<TensorMapAttr>(what))
        continue;
      function.setArgAttr(
          index, LLVM::LLVMDialect::getByValAttrName(),
          TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128)));
      function.setArgAttr(index, LLVM::LLVMDialect::getAlignAttrName(),
                          b.getI64IntegerAttr(64));
      function.setArgAttr(index, NVVMDialect::getGridConstantAttrName(),
                          b.getUnitAttr());
    }
    llvm::for_each(collect<gpu::ShuffleOp>(function), lowerShuffle);
    lowerIds(function);
    lowerFloatOps(function);
  }

  FailureOr<GeneratedCode> generateCode(Attribute, ModuleOp threads,
                                        const Target &target,
                                        CodeLevel level) const {
    return generatePtx(threads, target, level);
  }
};

} // namespace

void attachPlatform(MLIRContext &context) {
  NvidiaAttr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
