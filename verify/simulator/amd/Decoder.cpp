// `rocdl` has an op for each intrinsic, and its name says all that there is to
// know. So ops are decoded by name.

#include "verify/simulator/amd/Decoder.h"

#include "verify/simulator/Approximations.h"
#include "verify/simulator/Barrier.h"
#include "verify/simulator/Collective.h"
#include "verify/simulator/Coordinates.h"
#include "verify/simulator/Permute.h"
#include "verify/simulator/amd/DirectLoads.h"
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

std::optional<int64_t> getConstant(Value value) {
  APInt constant;
  return matchPattern(value, m_ConstantInt(&constant))
             ? std::optional(constant.getSExtValue())
             : std::nullopt;
}

/// After A, B and C come their formats, and for each a selector of a byte and a
/// word of scales.
Decoded decodeScaledMatrixOp(Operation *op, int size) {
  if (op->getNumOperands() != 9)
    return {};
  std::array<Format, 2> formats;
  std::array<int, 2> bytes;
  for (int side : {0, 1}) {
    std::optional<int64_t> code = getConstant(op->getOperand(3 + side)),
                           byte = getConstant(op->getOperand(5 + 2 * side));
    if (!byte || *byte < 0 || *byte > 3 ||
        (code != 0 && code != 1 && code != 4))
      return {};
    formats[side] = code == 0   ? Format::E4M3
                    : code == 1 ? Format::E5M2
                                : Format::E2M1;
    bytes[side] = *byte;
    if (getBytes(op->getOperand(side)) != 4 * getBitWidth(formats[side]) ||
        getBitWidth(formats[side]) != getBitWidth(formats[0]))
      return {};
  }
  // LLVM takes two constant zeros for no scales at all.
  bool hasScales = getConstant(op->getOperand(6)) != 0 ||
                   getConstant(op->getOperand(8)) != 0;
  return {modelWarpMultiply(getScaledInstruction(
              size, formats[0], formats[1],
              hasScales ? std::optional(bytes) : std::nullopt)),
          {op->getOperand(0), op->getOperand(1), op->getOperand(2),
           op->getOperand(6), op->getOperand(8)}};
}

Decoded decodeCdna4(Operation *op, StringRef name) {
  if (name == "mfma.scale.f32.16x16x128.f8f6f4" ||
      name == "mfma.scale.f32.32x32x64.f8f6f4")
    return decodeScaledMatrixOp(op, name.contains("16x16") ? 16 : 32);
  if (name == "ds.read.tr16.b64")
    return {readTransposed, op->getOperands()};
  // The wave's offset, the instruction's, and bits for the caches.
  if (name == "raw.ptr.buffer.load.lds" &&
      getConstant(op->getOperand(4)) == 0 &&
      getConstant(op->getOperand(6)) == 0)
    return {modelBufferLoadToLds(getConstant(op->getOperand(5)).value()),
            op->getOperands().take_front(4)};
  if (name == "load.to.lds" &&
      op->getAttrOfType<IntegerAttr>("offset").getInt() == 0) {
    OpBuilder b(op);
    Value size = LLVM::ConstantOp::create(
        b, op->getLoc(), op->getAttrOfType<IntegerAttr>("size"));
    return {loadGlobalToLds, {op->getOperand(0), op->getOperand(1), size}};
  }
  if (name == "s.waitcnt") {
    int64_t counts = op->getAttrOfType<IntegerAttr>("bitfield").getInt();
    int loads = (counts & 15) | (counts >> 14 & 3) << 4;
    return {loads == 63 ? doNothing : modelLoadWait(loads)};
  }
  return {};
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
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
      assembly && assembly.getAsmString().empty() && !assembly.getRes())
    return {doNothing};
  if (!name.consume_front("rocdl."))
    return {};

  if (Decoded decoded = decodeApproximation(op, name); decoded.model)
    return decoded;
  if (Decoded decoded =
          generation == Generation::CDNA4 ? decodeCdna4(op, name) : Decoded{};
      decoded.model)
    return decoded;
  if (name == "make.buffer.rsrc")
    return {makeBuffer, op->getOperands()};
  // The last operand has bits for the caches.
  if (name == "raw.ptr.buffer.load" && getConstant(op->getOperand(3)) == 0)
    return {modelBufferLoad(getBytes(op->getResult(0))),
            op->getOperands().take_front(3)};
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
  // Other loads, and stores, are complete at once, so there is no counter to
  // wait for.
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
