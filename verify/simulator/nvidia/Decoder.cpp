#include "verify/simulator/nvidia/Decoder.h"

#include "support/Message.h"
#include "verify/simulator/Approximations.h"
#include "verify/simulator/Barrier.h"
#include "verify/simulator/Coordinates.h"
#include "verify/simulator/Permute.h"
#include "verify/simulator/nvidia/Blackwell.h"
#include "verify/simulator/nvidia/CpAsync.h"
#include "verify/simulator/nvidia/FloatOps.h"
#include "verify/simulator/nvidia/MBarrier.h"
#include "verify/simulator/nvidia/MmaSync.h"
#include "verify/simulator/nvidia/NamedBarrier.h"
#include "verify/simulator/nvidia/RegisterPool.h"
#include "verify/simulator/nvidia/Tma.h"
#include "verify/simulator/nvidia/Warp.h"
#include "verify/simulator/nvidia/Wgmma.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::NVVM;

namespace heddle::simulator::nvidia {
namespace {

using Switch = llvm::TypeSwitch<Operation *, Decoded>;

Value getConstant(Operation *before, int32_t value) {
  OpBuilder builder(before);
  return LLVM::ConstantOp::create(builder, before->getLoc(),
                                  builder.getI32Type(), value);
}

/// For an optional operand.
Value valueOr(Value operand, Operation *op, int32_t otherwise) {
  return operand ? operand : getConstant(op, otherwise);
}

Space getSharedSpace(Value pointer) {
  return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace() ==
                 NVVMMemorySpace::Shared
             ? Space::Shared
             : Space::ClusterShared;
}

Order getOrder(bool isRelaxed) {
  return isRelaxed ? Order::Relaxed : Order::Ordered;
}

Decoded decodeFullFence(Operation *) {
  return {modelFence(/*acquires=*/true, /*releases=*/true)};
}

/// By PTX's name.
std::optional<Format> parseFormat(StringRef name, bool saturates = false) {
  return llvm::StringSwitch<std::optional<Format>>(name)
      .Case("f32", Format::F32)
      .Case("tf32", Format::TF32)
      .Case("f16", Format::F16)
      .Case("bf16", Format::BF16)
      .Case("e4m3", Format::E4M3)
      .Case("e5m2", Format::E5M2)
      .Case("s8", Format::S8)
      .Case("u8", Format::U8)
      .Case("s32", saturates ? Format::SaturatingS32 : Format::S32)
      .Default(std::nullopt);
}

//===----------------------------------------------------------------------===//
// All targets
//===----------------------------------------------------------------------===//

Model decodeSpecialRegister(StringRef name) {
  auto [stem, axis] = name.rsplit('.');
  auto coordinates = llvm::StringSwitch<std::optional<Coordinates>>(stem)
                         .Case("tid", Coordinates::ThreadInBlock)
                         .Case("ntid", Coordinates::ThreadsPerBlock)
                         .Case("ctaid", Coordinates::BlockInGrid)
                         .Case("nctaid", Coordinates::BlocksPerGrid)
                         .Case("cluster.ctaid", Coordinates::BlockInCluster)
                         .Case("cluster.nctaid", Coordinates::BlocksPerCluster)
                         .Case("clusterid", Coordinates::ClusterInGrid)
                         .Case("nclusterid", Coordinates::ClustersPerGrid)
                         .Default(std::nullopt);
  if (coordinates)
    return modelCoordinate(*coordinates, axis[0] - 'x');

  using Read = int32_t (*)(Thread &);
  Read read = llvm::StringSwitch<Read>(name)
                  .Case("laneid", [](Thread &thread) { return thread.lane; })
                  .Case("warpsize", [](Thread &) { return kWarpSize; })
                  .Case("cluster.ctarank",
                        [](Thread &thread) { return thread.block.rank; })
                  .Case("cluster.nctarank",
                        [](Thread &thread) -> int32_t {
                          return thread.cluster.blocks.size();
                        })
                  .Default(nullptr);
  if (!read)
    return {};
  return [read](Thread &thread) { thread.setResult(read(thread)); };
}

Decoded decodeShuffle(ShflOp op) {
  Shuffle mode = op.getKind() == ShflKind::up     ? Shuffle::Up
                 : op.getKind() == ShflKind::down ? Shuffle::Down
                 : op.getKind() == ShflKind::bfly ? Shuffle::Butterfly
                                                  : Shuffle::Index;
  return {modelShuffle(mode, op.getReturnValueAndIsValid().value_or(false)),
          op->getOperands()};
}

Decoded decodeVote(VoteSyncOp op) {
  Vote mode = op.getKind() == VoteSyncKind::any   ? Vote::Any
              : op.getKind() == VoteSyncKind::all ? Vote::All
              : op.getKind() == VoteSyncKind::uni ? Vote::Uniform
                                                  : Vote::Ballot;
  return {modelVote(mode), op->getOperands()};
}

template <typename BarrierLike>
Decoded decodeNamedBarrier(BarrierLike op) {
  // Such a barrier also reduces a predicate.
  if (op->getNumResults() != 0)
    return {};
  Value count = op.getNumberOfThreads();
  return {modelNamedBarrier(count != nullptr, isa<BarrierOp>(op)),
          {valueOr(op.getBarrierId(), op, 0), valueOr(count, op, 0)}};
}

template <typename MatrixOp>
bool movesB16Matrices(MatrixOp op) {
  return op.getEltType() == LdStMatrixEltType::B16 &&
         op.getShape().getM() == 8 && op.getShape().getN() == 8;
}

Decoded decodeLoadMatrix(LdMatrixOp op) {
  if (!movesB16Matrices(op))
    return {};
  return {modelLoadMatrix(op.getNum(), op.getLayout() == MMALayout::col),
          op->getOperands()};
}

Decoded decodeMmaSync(MmaOp op) {
  if (op.getShape().getM() != 16 || op.getLayoutA() != MMALayout::row ||
      op.getLayoutB() != MMALayout::col ||
      op.accumPtxType() != op.resultPtxType())
    return {};
  auto getFormat = [](std::optional<MMATypes> type, ValueRange registers) {
    if (!type)
      type = MmaOp::inferOperandMMAType(registers[0].getType(), false);
    return parseFormat(type ? stringifyEnum(*type) : "");
  };
  auto a = getFormat(op.getMultiplicandAPtxType(), op.getOperandA());
  auto b = getFormat(op.getMultiplicandBPtxType(), op.getOperandB());
  auto c =
      parseFormat(stringifyEnum(op.accumPtxType()),
                  op.getIntOverflowBehavior() == MMAIntOverflow::satfinite);
  if (!a || !b || !c)
    return {};
  return {modelMmaSync(op.getShape().getK(), *a, *b, *c), op->getOperands()};
}

Decoded decodeApproximation(LLVM::CallIntrinsicOp op) {
  auto model = llvm::StringSwitch<void (*)(Thread &)>(op.getIntrin())
                   .Case("llvm.nvvm.ex2.approx.ftz", approximateExp2)
                   .Case("llvm.nvvm.rsqrt.approx.ftz.f", approximateRsqrt)
                   .Default(nullptr);
  if (!model || !op->getResult(0).getType().isF32())
    return {};
  return {model, op.getArgs()};
}

Decoded decodeArithmetic(LLVM::InlineAsmOp op) {
  StringRef text = op.getAsmString();
  if (uint8_t table = 0; text.consume_front("lop3.b32 $0, $1, $2, $3, ") &&
                         text.consume_back(";") &&
                         !text.getAsInteger(0, table) &&
                         op.getConstraints() == "=r,r,r,r")
    return {modelLogic(table), op.getOperands()};
  if (op.getAsmString() != "tanh.approx.f32 $0, $1;" ||
      op.getConstraints() != "=f,f")
    return {};
  return {approximateTanh, op.getOperands()};
}

Decoded decodeRoundToTf32(ConvertFloatToTF32Op op) {
  if (op.getRelu() || op.getSat() != SaturationMode::NONE)
    return {};
  Rounding rounding = op.getRnd() == FPRoundingMode::RNA ? Rounding::TiesAway
                      : op.getRnd() == FPRoundingMode::RN
                          ? Rounding::TiesToEven
                          : Rounding::TowardZero;
  return {modelRoundToTf32(rounding), op->getOperands()};
}

Decoded decodeAmpere(Operation *op) {
  return Switch(op)
      .Case([](Barrier0Op) -> Decoded {
        return {[](Thread &thread) { synchronizeBlock(thread); }};
      })
      .Case<BarrierOp, BarrierArriveOp>(
          [](auto op) { return decodeNamedBarrier(op); })
      .Case([](SyncWarpOp op) -> Decoded {
        return {synchronizeWarp, op->getOperands()};
      })
      .Case<ShflOp>(decodeShuffle)
      .Case<VoteSyncOp>(decodeVote)
      .Case<LdMatrixOp>(decodeLoadMatrix)
      .Case<MmaOp>(decodeMmaSync)
      .Case<ConvertFloatToTF32Op>(decodeRoundToTf32)
      .Case([](RcpApproxFtzF32Op op) -> Decoded {
        return {approximateReciprocal, op->getOperands()};
      })
      .Case([](PermuteOp op) {
        return op.getMode() == PermuteMode::DEFAULT
                   ? Decoded{permuteByNibbles, op->getOperands()}
                   : Decoded{};
      })
      .Case<LLVM::CallIntrinsicOp>(decodeApproximation)
      .Case<LLVM::InlineAsmOp>(decodeArithmetic)
      .Case([](CpAsyncOp op) -> Decoded {
        return {modelAsyncCopy(op.getSize()),
                {op.getDst(), op.getSrc(),
                 valueOr(op.getCpSize(), op, op.getSize())}};
      })
      .Case([](CpAsyncCommitGroupOp) -> Decoded { return {commitAsyncCopies}; })
      .Case([](CpAsyncWaitGroupOp op) -> Decoded {
        return {modelAsyncCopyWait(op.getN())};
      })
      .Case([](MBarrierInitOp op) -> Decoded {
        return {modelMBarrierInit(getSharedSpace(op.getAddr())),
                {op.getAddr(), op.getCount()},
                op.getPredicate()};
      })
      .Case([](MBarrierInvalOp op) -> Decoded {
        return {modelMBarrierInvalidate(getSharedSpace(op.getAddr())),
                {op.getAddr()}};
      })
      .Case([](MBarrierArriveOp op) -> Decoded {
        return {
            modelMBarrierArrive(getSharedSpace(op.getAddr()),
                                getOrder(op.getRelaxed())),
            {op.getAddr(), valueOr(op.getCount(), op, 1), getConstant(op, 0)}};
      })
      .Case<MembarOp>(decodeFullFence)
      .Case([](PrefetchOp) -> Decoded { return {doNothing}; })
      .Default([](Operation *op) -> Decoded {
        StringRef name = op->getName().getStringRef();
        if (!name.consume_front("nvvm.read.ptx.sreg."))
          return {};
        return {decodeSpecialRegister(name)};
      });
}

//===----------------------------------------------------------------------===//
// sm_89 and later
//===----------------------------------------------------------------------===//

/// `nvvm.mma.sync` has no fp8, so those forms come as LLVM's intrinsics.
Decoded decodeFp8MmaSync(LLVM::CallIntrinsicOp op, int capability) {
  StringRef name = op.getIntrin();
  if (!name.consume_front("llvm.nvvm.mma.m16n8k32.row.col.f32.") ||
      !name.consume_back(".f32") || op.getArgs().size() != 4 + 2 + 4)
    return {};
  auto a = parseFormat(name.split('.').first);
  auto b = parseFormat(name.split('.').second);
  if (!a || !b)
    return {};
  std::optional<ShortSum> shortSum;
  if (capability == 89)
    shortSum = {.group = 16, .a = *a, .b = *b};
  return {modelMmaSync(32, *a, *b, Format::F32, shortSum), op.getArgs()};
}

Decoded decodeFp8Conversion(Operation *op, Type type, bool relu,
                            Model (*getModel)(Format)) {
  if (relu || !isa<Float8E4M3FNType, Float8E5M2Type>(type))
    return {};
  return {getModel(isa<Float8E5M2Type>(type) ? Format::E5M2 : Format::E4M3),
          op->getOperands()};
}

Decoded decodeAda(Operation *op, int capability) {
  return Switch(op)
      .Case([=](LLVM::CallIntrinsicOp op) {
        return decodeFp8MmaSync(op, capability);
      })
      .Case([](ConvertF8x2ToF16x2Op op) {
        return decodeFp8Conversion(op, op.getSrcType(), op.getRelu(),
                                   modelUnpackFp8);
      })
      .Case([](ConvertF32x2ToF8x2Op op) {
        return decodeFp8Conversion(op, op.getDstTy(), op.getRelu(),
                                   modelPackFp8);
      })
      .Default(Decoded{});
}

//===----------------------------------------------------------------------===//
// sm_90 and later
//===----------------------------------------------------------------------===//

void mapAddress(Thread &thread) {
  auto rank = thread.getOperand<uint32_t>(1);
  if (rank >= thread.cluster.blocks.size())
    runtime::fail("the rank must be below the cluster's size of ",
                  thread.cluster.blocks.size(), ", but is ", rank);
  thread.setResult(mapToBlock(thread.getOperand<Address>(0), rank));
}

Decoded decodeTensorLoad(CpAsyncBulkTensorGlobalToSharedClusterOp op,
                         bool hasPairs) {
  Value mask = op.getMulticastMask();
  if (op.getMode() != TMALoadMode::TILE || !op.getIm2colOffsets().empty() ||
      (op.getGroup() && (!hasPairs || mask)))
    return {};
  Decoded decoded = {modelTensorLoad(op.getCoordinates().size(),
                                     mask != nullptr,
                                     op.getGroup() == CTAGroupKind::CTA_2),
                     {op.getTmaDescriptor(), op.getDstMem(), op.getMbar()},
                     op.getPredicate()};
  llvm::append_range(decoded.operands, op.getCoordinates());
  if (mask)
    decoded.operands.push_back(mask);
  return decoded;
}

Decoded decodeTensorStore(CpAsyncBulkTensorSharedCTAToGlobalOp op) {
  if (op.getMode() != TMAStoreMode::TILE)
    return {};
  Decoded decoded = {modelTensorStore(op.getCoordinates().size()),
                     {op.getTmaDescriptor(), op.getSrcMem()},
                     op.getPredicate()};
  llvm::append_range(decoded.operands, op.getCoordinates());
  return decoded;
}

Decoded decodeStoreMatrix(StMatrixOp op) {
  if (!movesB16Matrices(op))
    return {};
  return {modelStoreMatrix(op.getSources().size(),
                           op.getLayout() == MMALayout::col),
          op->getOperands()};
}

/// A move of an address in shared memory.
Decoded decodeMove(LLVM::InlineAsmOp op) {
  if (op.getAsmString() != "mov.b32 $0, $1;" || op.getConstraints() != "=r,r" ||
      !isa<LLVM::LLVMPointerType>(op.getRes().getType()))
    return {};
  return {
      [](Thread &thread) { thread.setResult(thread.getOperand<Address>(0)); },
      op.getOperands()};
}

Decoded decodeHopper(Operation *op, bool hasPairs) {
  return Switch(op)
      .Case<LLVM::InlineAsmOp>(decodeMove)
      .Case([](ElectSyncOp op) -> Decoded {
        return {elect, {valueOr(op.getMembermask(), op, -1)}};
      })
      .Case<StMatrixOp>(decodeStoreMatrix)
      .Case([](MBarrierArriveExpectTxOp op) -> Decoded {
        return {modelMBarrierArrive(getSharedSpace(op.getAddr()),
                                    getOrder(op.getRelaxed())),
                {op.getAddr(), getConstant(op, 1), op.getTxcount()},
                op.getPredicate()};
      })
      .Case([](MBarrierExpectTxOp op) -> Decoded {
        return {
            modelMBarrierArrive(getSharedSpace(op.getAddr()), Order::Relaxed),
            {op.getAddr(), getConstant(op, 0), op.getTxcount()}};
      })
      .Case<MBarrierTryWaitParityOp, MBarrierTryWaitOp>([](auto op) -> Decoded {
        return {modelMBarrierWait(getSharedSpace(op.getAddr())),
                op->getOperands()};
      })
      .Case(
          [](MapaOp op) -> Decoded { return {mapAddress, op->getOperands()}; })
      .Case<ClusterArriveOp, ClusterArriveRelaxedOp>(
          [](Operation *op) -> Decoded {
            Order order = getOrder(isa<ClusterArriveRelaxedOp>(op));
            return {[order](Thread &thread) {
              arriveAtBarrier(thread, Scope::Cluster, order);
            }};
          })
      .Case([](ClusterWaitOp) -> Decoded {
        return {[](Thread &thread) {
          waitAtBarrier(thread, Scope::Cluster, Order::Ordered);
        }};
      })
      .Case([=](CpAsyncBulkTensorGlobalToSharedClusterOp op) {
        return decodeTensorLoad(op, hasPairs);
      })
      .Case<CpAsyncBulkTensorSharedCTAToGlobalOp>(decodeTensorStore)
      .Case(
          [](CpAsyncBulkCommitGroupOp) -> Decoded { return {commitBulkGroup}; })
      .Case([](CpAsyncBulkWaitGroupOp op) -> Decoded {
        return {modelBulkWait(op.getGroup(), op.getRead().value_or(false))};
      })
      .Case([](FenceProxyOp op) -> Decoded {
        bool coversShared = op.getKind() == ProxyKind::async ||
                            op.getKind() == ProxyKind::async_shared;
        if (!coversShared)
          return {doNothing};
        return {[](Thread &thread) { thread.timeline.fenceProxy(); }};
      })
      .Case<FenceMbarrierInitOp, FenceScClusterOp>(decodeFullFence)
      .Case([](GriddepcontrolOp op) -> Decoded {
        if (op.getKind() != GridDepActionKind::wait)
          return {doNothing};
        return {[](Thread &thread) { thread.hasAwaitedLastKernel = true; }};
      })
      .Case([](CpAsyncBulkTensorPrefetchOp) -> Decoded { return {doNothing}; })
      .Default(Decoded{});
}

//===----------------------------------------------------------------------===//
// sm_90a alone
//===----------------------------------------------------------------------===//

Decoded decodeWgmma(WgmmaMmaAsyncOp op) {
  auto a = parseFormat(stringifyEnum(op.getTypeA()));
  auto b = parseFormat(stringifyEnum(op.getTypeB()));
  auto d = parseFormat(stringifyEnum(op.getTypeD()),
                       op.getSatfinite() == MMAIntOverflow::satfinite);
  if (!a || !b || !d || getByteWidth(*d) != 4)
    return {};
  return {modelWgmma({.n = op.getShape().getN(),
                      .a = {*a, op.getLayoutA() == MMALayout::row},
                      .b = {*b, op.getLayoutB() == MMALayout::col},
                      .accumulator = *d,
                      .accumulates = op.getScaleD() == WGMMAScaleOut::one,
                      .scale = op.getScaleA() == op.getScaleB() ? 1 : -1}),
          {op.getDescriptorA(), op.getDescriptorB(), op.getInouts()}};
}

/// Whether the first `count` operands are the results too, in 32 bits each.
bool areTied(LLVM::InlineAsmOp op, size_t count) {
  SmallVector<StringRef> constraints;
  op.getConstraints().split(constraints, ',');
  return constraints.size() >= 2 * count && op.getNumOperands() >= count &&
         llvm::all_of(llvm::seq(count), [&](size_t index) {
           Type type = op.getOperand(index).getType();
           return constraints[index].starts_with("=") &&
                  constraints[count + index] == std::to_string(index) &&
                  (type.isF32() || type.isInteger(32));
         });
}

/// A wait whose results are its operands, which no `nvvm` op is.
Decoded decodeTiedWait(LLVM::InlineAsmOp op) {
  StringRef text = op.getAsmString().trim();
  int newest;
  if (!text.consume_front("wgmma.wait_group.sync.aligned ") ||
      !text.consume_back(";") || text.getAsInteger(10, newest) ||
      !areTied(op, op.getNumOperands()))
    return {};
  return {modelWgmmaWait(newest, op.getNumOperands()), op.getOperands()};
}

/// The values as one operand of a model.
Value join(Operation *before, ValueRange values) {
  ImplicitLocOpBuilder b(before->getLoc(), before);
  Value whole = LLVM::PoisonOp::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(),
                                          llvm::to_vector(values.getTypes())));
  for (auto [position, value] : llvm::enumerate(values))
    whole = LLVM::InsertValueOp::create(b, whole, value, int64_t(position));
  return whole;
}

/// A wgmma with A in registers, which no `nvvm` op is either.
Decoded decodeRegisterWgmma(LLVM::InlineAsmOp op) {
  static const llvm::Regex kForm(
      R"(^wgmma\.mma_async\.sync\.aligned\.m64n([0-9]+)k16\.f32\.(b?f16)\.\2 )"
      R"(\{([$0-9, ]+)\}, \{([$0-9, ]+)\}, (\$[0-9]+), ([01]), 1, 1, ([01]);$)");
  SmallVector<StringRef> parts;
  int n;
  if (!kForm.match(op.getAsmString().trim(), &parts) ||
      parts[1].getAsInteger(10, n) || !areTied(op, n / 2) ||
      int(op.getNumOperands()) != n / 2 + 5)
    return {};
  // The text must name the results, and then the other operands, in order.
  SmallVector<StringRef> names;
  for (StringRef list : ArrayRef(parts).slice(3, 3))
    list.split(names, ", ");
  for (auto [position, name] : llvm::enumerate(names))
    if (name != "$" + std::to_string(int(position) < n / 2 ? position
                                                           : position + n / 2))
      return {};
  if (names.size() != op.getNumOperands())
    return {};
  Format format = *parseFormat(parts[2]);
  return {modelWgmma({.n = n,
                      .a = {format, true},
                      .b = {format, parts[7] == "0"},
                      .accumulator = *parseFormat("f32"),
                      .accumulates = parts[6] == "1",
                      .scale = 1,
                      .hasAInRegisters = true}),
          {join(op, op.getOperands().slice(n / 2, 4)), op.getOperands().back(),
           join(op, op.getOperands().take_front(n / 2))}};
}

Decoded decodeWarpgroupOp(Operation *op) {
  return Switch(op)
      .Case<WgmmaMmaAsyncOp>(decodeWgmma)
      .Case([](WgmmaFenceAlignedOp) -> Decoded { return {fenceWgmma}; })
      .Case([](WgmmaGroupSyncAlignedOp) -> Decoded { return {commitWgmma}; })
      .Case([](WgmmaWaitGroupSyncOp op) -> Decoded {
        return {modelWgmmaWait(op.getGroup(), 0)};
      })
      .Case([](LLVM::InlineAsmOp op) {
        return op.getAsmString().contains("mma_async") ? decodeRegisterWgmma(op)
                                                       : decodeTiedWait(op);
      })
      .Default(Decoded{});
}

//===----------------------------------------------------------------------===//
// Targets with an "a"
//===----------------------------------------------------------------------===//

/// ptxas ignores the op in a kernel that does not bound its registers.
Decoded decodeSetMaxRegister(SetMaxRegisterOp op) {
  auto function = op->getParentOfType<LLVM::LLVMFuncOp>();
  if (auto limit = function->getAttrOfType<IntegerAttr>("nvvm.maxnreg"))
    return {modelSetRegisterLimit(op.getRegCount(), limit.getInt())};
  auto block = function->getAttrOfType<DenseI32ArrayAttr>("nvvm.reqntid");
  if (!block)
    block = function->getAttrOfType<DenseI32ArrayAttr>("nvvm.maxntid");
  if (!block)
    return {doNothing};
  auto blocks = function->getAttrOfType<IntegerAttr>("nvvm.minctasm");
  int threads =
      llvm::product_of(block.asArrayRef()) * (blocks ? blocks.getInt() : 1);
  return {modelSetRegisterLimit(op.getRegCount(),
                                getRegistersPerThread(std::max(threads, 1)))};
}

Decoded decodeSpecific(Operation *op, int capability) {
  if (auto limit = dyn_cast<SetMaxRegisterOp>(op))
    return decodeSetMaxRegister(limit);
  return capability == 90 ? decodeWarpgroupOp(op)
                          : decodeBlackwell(op, capability);
}

} // namespace

std::optional<Architecture> getArchitecture(StringRef target) {
  int capability;
  if (!target.consume_front("sm_") || target.consumeInteger(10, capability) ||
      capability < 80)
    return std::nullopt;

  bool isSpecific = target == "a" || capability == 90;
  auto decode = [=](Operation *op) {
    Decoded decoded = decodeAmpere(op);
    if (!decoded.model && capability >= 89)
      decoded = decodeAda(op, capability);
    if (!decoded.model && capability >= 90)
      decoded = decodeHopper(op, /*hasPairs=*/capability / 10 == 10);
    if (!decoded.model && isSpecific)
      decoded = decodeSpecific(op, capability);
    return decoded;
  };
  return Architecture{kWarpSize, decode};
}

} // namespace heddle::simulator::nvidia
