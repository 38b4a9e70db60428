// `rocdl` has an op for each intrinsic, and its name says all that there is to
// know. So ops are decoded by name.

#include "verify/simulator/amd/Decoder.h"

#include "verify/simulator/Approximations.h"
#include "verify/simulator/Barrier.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/Coordinates.h"
#include "verify/simulator/Permute.h"
#include "verify/simulator/amd/Fp8.h"
#include "verify/simulator/amd/MatrixCores.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using namespace mlir;

namespace heddle::simulator::amd {
namespace {

int64_t getBytes(Value value) {
  return DataLayout().getTypeSize(value.getType());
}

Decoded decodeCoordinate(Operation *op, StringRef name) {
  auto [stem, axis] = name.rsplit('.');
  auto coordinates = llvm::StringSwitch<std::optional<Coordinates>>(stem)
                         .Case("workitem.id", Coordinates::ThreadInBlock)
                         .Case("workgroup.dim", Coordinates::ThreadsPerBlock)
                         .Case("workgroup.id", Coordinates::BlockInGrid)
                         .Case("grid.dim", Coordinates::BlocksPerGrid)
                         .Default(std::nullopt);
  if (!coordinates)
    return {};
  return {
      modelCoordinate(*coordinates, axis[0] - 'x', getBytes(op->getResult(0)))};
}

/// gfx12 splits the workgroup's barrier in two, and gives it the id -1.
Decoded decodeSplitBarrier(Operation *op, bool waits) {
  auto id = op->getAttrOfType<IntegerAttr>("id");
  if (!id || !id.getValue().isAllOnes())
    return {};
  return {[waits](Thread &thread) {
    (waits ? waitAtBarrier : arriveAtBarrier)(thread, Scope::Block,
                                              Order::Relaxed);
  }};
}

/// Adds to its second operand the bits of a mask that are below the lane. The
/// mask is that of the 32 lanes from `firstLane`.
Model modelCountLowerLanes(int firstLane) {
  return [=](Thread &thread) {
    uint64_t mask = uint64_t{thread.getOperand<uint32_t>(0)} << firstLane;
    thread.setResult(thread.getOperand<uint32_t>(1) +
                     std::popcount(mask & ((uint64_t{1} << thread.lane) - 1)));
  };
}

/// Each lane gets operand `value` of the lane that `getSource` names.
Model modelReadLane(int value, int bytes, int (*getSource)(const Thread &)) {
  return [=](Thread &thread) {
    int size = thread.cluster.launch.code.warpSize;
    converge(thread, size, [&](std::span<Thread> wave) {
      for (Thread &lane : wave)
        std::memcpy(lane.getResultBytes(),
                    wave[getSource(lane) & (size - 1)].getOperandBytes(value),
                    bytes);
    });
  };
}

Decoded decodeMatrixOp(Operation *op, WarpMultiply multiply) {
  if (op->getNumOperands() < 3 ||
      op->getResult(0).getType() != op->getOperand(2).getType())
    return {};
  // The verifier lets any type through, and RDNA3 and RDNA4 differ in them.
  for (const Fragment *fragment : {&multiply.a, &multiply.b, &multiply.c})
    if (getBytes(op->getOperand(fragment->operand)) !=
        fragment->size * getByteWidth(fragment->format))
      return {};
  // MFMA's further operands broadcast blocks and permute lanes.
  for (Value modifier : op->getOperands().drop_front(3))
    if (!matchPattern(modifier, m_Zero()))
      return {};

  if (op->getName().getStringRef().ends_with(".iu8")) {
    auto isSet = [&](StringRef name) {
      auto flag = op->getAttrOfType<IntegerAttr>(name);
      return flag && !flag.getValue().isZero();
    };
    multiply.a.format = isSet("signA") ? Format::S8 : Format::U8;
    multiply.b.format = isSet("signB") ? Format::S8 : Format::U8;
    multiply.c.format = isSet("clamp") ? Format::SaturatingS32 : Format::S32;
  }
  return {modelWarpMultiply(multiply), op->getOperands().take_front(3)};
}

Decoded decodeApproximation(Operation *op, StringRef name) {
  auto model = llvm::StringSwitch<void (*)(Thread &)>(name)
                   .Case("exp2", approximateExp2)
                   .Case("rcp", approximateReciprocal)
                   .Case("rsq", approximateRsqrt)
                   .Default(nullptr);
  if (!model || !op->getResult(0).getType().isF32())
    return {};
  return {model, op->getOperands()};
}

/// `types` is what follows "cvt.pk.": the result's, and the operand's.
Decoded decodeFp8Conversion(Generation generation, Operation *op,
                            StringRef types) {
  auto half = op->getAttrOfType<IntegerAttr>("wordSel");
  if (generation == Generation::CDNA2 || generation == Generation::RDNA3 ||
      !half || !half.getValue().isZero())
    return {};
  Format format =
      adapt(types.contains("bf8") ? Format::E5M2 : Format::E4M3, generation);
  return {types.starts_with("f32") ? modelUnpackFp8(format)
                                   : modelPackFp8(format),
          op->getOperands()};
}

Decoded decode(Generation generation, Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    name = call.getIntrin();
  if (name == "llvm.amdgcn.rsq")
    return decodeApproximation(op, "rsq");
  if (name == "llvm.amdgcn.perm" && op->getNumOperands() == 3)
    return {permuteByBytes, op->getOperands()};
  if (!name.consume_front("rocdl."))
    return {};

  if (Decoded decoded = decodeApproximation(op, name); decoded.model)
    return decoded;
  if (name.consume_front("cvt.pk."))
    return decodeFp8Conversion(generation, op, name);
  if (auto multiply = findMatrixInstruction(generation, name))
    return decodeMatrixOp(op, *multiply);
  if (name == "barrier")
    return {[](Thread &thread) { synchronizeBlock(thread); }};
  // The instruction by itself waits for no load or store.
  if (name == "s.barrier")
    return {[](Thread &thread) {
      arriveAtBarrier(thread, Scope::Block, Order::Relaxed);
      waitAtBarrier(thread, Scope::Block, Order::Relaxed);
    }};
  if (generation == Generation::RDNA4 &&
      (name == "s.barrier.signal" || name == "s.barrier.wait"))
    return decodeSplitBarrier(op, name.ends_with("wait"));
  if (name == "mbcnt.lo" || name == "mbcnt.hi")
    return {modelCountLowerLanes(name.ends_with("lo") ? 0 : 32),
            op->getOperands()};
  if (name == "readfirstlane")
    return {modelReadLane(0, getBytes(op->getResult(0)),
                          [](const Thread &) { return 0; }),
            op->getOperands()};
  if (name == "ds_bpermute")
    return {modelReadLane(1, 4,
                          [](const Thread &lane) {
                            return lane.getOperand<int32_t>(0) >> 2;
                          }),
            op->getOperands()};
  // Loads and stores are complete at once, so there is no counter to wait for.
  if (llvm::is_contained({"s.waitcnt", "s.wait.dscnt", "s.wait.loadcnt",
                          "s.wait.storecnt", "s.setprio", "s.nop",
                          "sched.barrier", "sched.group.barrier", "iglp.opt"},
                         name))
    return {doNothing};
  return decodeCoordinate(op, name);
}

} // namespace

std::optional<Architecture> getArchitecture(StringRef target) {
  auto generation = llvm::StringSwitch<std::optional<Generation>>(target)
                        .Case("gfx90a", Generation::CDNA2)
                        .Case("gfx942", Generation::CDNA3)
                        .Case("gfx950", Generation::CDNA4)
                        .StartsWith("gfx11", Generation::RDNA3)
                        .StartsWith("gfx120", Generation::RDNA4)
                        .Default(std::nullopt);
  if (!generation)
    return std::nullopt;
  return Architecture{getWaveSize(*generation),
                      std::bind_front(decode, *generation)};
}

} // namespace heddle::simulator::amd
