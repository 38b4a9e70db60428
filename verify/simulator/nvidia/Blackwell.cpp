#include "verify/simulator/nvidia/Blackwell.h"

#include "verify/simulator/nvidia/MmaSync.h"
#include "verify/simulator/nvidia/Tcgen05.h"
#include "verify/simulator/nvidia/TensorMemory.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::NVVM;

namespace heddle::simulator::nvidia {

static std::optional<Format> getFormat(std::optional<MMATypes> type) {
  return type == MMATypes::e4m3   ? std::optional(Format::E4M3)
         : type == MMATypes::e5m2 ? std::optional(Format::E5M2)
         : type == MMATypes::e2m1 ? std::optional(Format::E2M1)
                                  : std::nullopt;
}

static Decoded decodeScaledMmaSync(MmaBlockScaleOp op) {
  auto a = getFormat(op.getMultiplicandAPtxType()),
       b = getFormat(op.getMultiplicandBPtxType());
  // Under mxf8f6f4, an element of 4 bits would have a byte to itself.
  bool isPacked = op.getKind() != MMABlockScaleKind::MXF8F6F4;
  if (!a || !b || (a == Format::E2M1) != isPacked ||
      (b == Format::E2M1) != isPacked)
    return {};
  int blocks = op.getScaleVecSize() == ScaleVecSize::X1   ? 1
               : op.getScaleVecSize() == ScaleVecSize::X2 ? 2
                                                          : 4;
  Format scale = op.getBlockScaleFormat() == BlockScaleFormat::UE8M0
                     ? Format::UE8M0
                     : Format::UE4M3;
  return {modelScaledMmaSync(op.getShape().getK(), *a, *b, scale, blocks),
          op->getOperands()};
}

/// An ld or an st of these `values`.
template <typename Op>
static Decoded decodeAccess(Op op, Use use, Value values, bool packs) {
  std::optional<Shape> shape =
      op.getShape() == Tcgen05LdStShape::SHAPE_32X32B
          ? std::optional(Shape::Rows)
      : op.getShape() == Tcgen05LdStShape::SHAPE_16X256B
          ? std::optional(Shape::Fragments)
      : op.getShape() == Tcgen05LdStShape::SHAPE_16X32BX2
          ? std::optional(Shape::HalfRows)
          : std::nullopt;
  if (!shape || packs)
    return {};
  auto vector = dyn_cast<VectorType>(values.getType());
  return {modelTensorAccess(use, *shape, vector ? vector.getNumElements() : 1),
          op->getOperands()};
}

template <typename Op>
static Decoded decodeMultiply(Op op, Tcgen05 instruction) {
  if (!op.getMatrixA().getType().isInteger() ||
      op.getCollectorOp() != Tcgen05MMACollectorOp::DISCARD)
    return {};
  instruction.isPair = op.getCtaGroup() == CTAGroupKind::CTA_2;
  return {modelTcgen05(instruction), op->getOperands()};
}

static Decoded decodeTcgen05(Operation *op, int capability) {
  using Kind = Tcgen05::Kind;
  return llvm::TypeSwitch<Operation *, Decoded>(op)
      .Case([](Tcgen05AllocOp op) -> Decoded {
        return {allocateTensorMemory, op->getOperands()};
      })
      .Case([](Tcgen05DeallocOp op) -> Decoded {
        return {freeTensorMemory, op->getOperands()};
      })
      .Case([](Tcgen05RelinquishAllocPermitOp) -> Decoded {
        return {relinquishTensorMemory};
      })
      .Case([](Tcgen05FenceOp) -> Decoded { return {doNothing}; })
      .Case([](Tcgen05WaitOp op) -> Decoded {
        return {modelTensorWait(
            op.getKind() == Tcgen05WaitKind::LOAD ? Use::Read : Use::Write)};
      })
      .Case([](Tcgen05LdOp op) {
        return decodeAccess(op, Use::Read, op.getRes(), op.getPack());
      })
      .Case([](Tcgen05StOp op) {
        return decodeAccess(op, Use::Write, op.getVal(), op.getUnpack());
      })
      .Case([](Tcgen05CommitOp op) -> Decoded {
        return {modelTcgen05Commit(op.getMulticastMask() != nullptr),
                op->getOperands()};
      })
      .Case([=](Tcgen05MMAOp op) -> Decoded {
        Kind kind = op.getKind() == Tcgen05MMAKind::F16    ? Kind::F16
                    : op.getKind() == Tcgen05MMAKind::TF32 ? Kind::TF32
                    : op.getKind() == Tcgen05MMAKind::I8   ? Kind::I8
                                                           : Kind::F8;
        if (op.getScaleInputD() || op.getDisableOutputLane() ||
            op.getAShift() || (kind == Kind::I8 && capability == 103))
          return {};
        return decodeMultiply(op, {kind});
      })
      .Case([](Tcgen05MMABlockScaleOp op) {
        return decodeMultiply(
            op,
            {op.getKind() == MMABlockScaleKind::MXF8F6F4 ? Kind::F8 : Kind::F4,
             op.getBlockScale() == Tcgen05MMABlockScale::BLOCK16 ? 16 : 32});
      })
      .Default(Decoded{});
}

Decoded decodeBlackwell(Operation *op, int capability) {
  if (capability / 10 == 10)
    return decodeTcgen05(op, capability);
  auto scaled = dyn_cast<MmaBlockScaleOp>(op);
  return scaled && capability / 10 == 12 ? decodeScaledMmaSync(scaled)
                                         : Decoded{};
}

} // namespace heddle::simulator::nvidia
