// PTX ISA: "ex2", "rcp", "rsqrt", "tanh", and "cvt" for fp8.

#include "gpu/nvidia/Models.h"
#include "gpu/threads/FloatInstructions.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {
namespace {

class Instructions : public FloatInstructions {
  Value approximate(Builder &b, Approximation function,
                    Value x) const override {
    auto call = [&](StringRef intrinsic) {
      return LLVM::CallIntrinsicOp::create(b, x.getType(),
                                           b.getStringAttr(intrinsic), x)
          .getResult(0);
    };
    switch (function) {
    case Approximation::Exp2:
      return call("llvm.nvvm.ex2.approx.ftz");
    case Approximation::Reciprocal:
      return NVVM::RcpApproxFtzF32Op::create(b, x.getType(), x);
    case Approximation::Rsqrt:
      return call("llvm.nvvm.rsqrt.approx.ftz.f");
    case Approximation::Tanh:
      // It has no intrinsic.
      return LLVM::InlineAsmOp::create(
                 b, x.getType(), x, "tanh.approx.f32 $0, $1;", "=f,f",
                 /*has_side_effects=*/false, /*is_align_stack=*/false,
                 LLVM::TailCallKind::None, nullptr, nullptr)
          .getRes();
    }
  }

  /// An f16 holds every fp8.
  Pair extend(Builder &b, FloatType fp8, Value codes) const override {
    Value halves = NVVM::ConvertF8x2ToF16x2Op::create(
        b, VectorType::get(2, b.getF16Type()), codes, /*relu=*/false, fp8);
    Pair values;
    for (int i : {0, 1}) {
      Value half = LLVM::ExtractElementOp::create(
          b, halves, arith::ConstantIntOp::create(b, i, 32));
      values[i] = arith::ExtFOp::create(b, b.getF32Type(), half);
    }
    return values;
  }

  /// The instruction always saturates, so an overflow is made up for: by a NaN
  /// that goes in, or by a step from the largest code to infinity's.
  Value truncate(Builder &b, FloatType fp8, Pair values) const override {
    auto constant = [&](int value) {
      return arith::ConstantIntOp::create(b, value, 16);
    };
    bool hasInfinity = APFloat::semanticsHasInf(fp8.getFloatSemantics());
    Value steps = constant(0);
    for (auto [i, x] : llvm::enumerate(values)) {
      Value isOver = overflows(b, fp8, x);
      if (hasInfinity) {
        Value isNumber =
            arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, x, x);
        Value isInfinite = arith::AndIOp::create(b, isOver, isNumber);
        Value stepped = arith::OrIOp::create(b, steps, constant(1 << 8 * i));
        steps = arith::SelectOp::create(b, isInfinite, stepped, steps);
      } else {
        x = arith::SelectOp::create(
            b, isOver, arith::ConstantOp::create(b, b.getF32FloatAttr(NAN)), x);
      }
    }
    // Its first operand goes to the upper byte.
    Value codes = NVVM::ConvertF32x2ToF8x2Op::create(
        b, b.getI16Type(), values[1], values[0], NVVM::FPRoundingMode::RN,
        NVVM::SaturationMode::SATFINITE, /*relu=*/false, fp8);
    return LLVM::BitcastOp::create(b, VectorType::get(2, b.getI8Type()),
                                   b.createOrFold<arith::AddIOp>(codes, steps));
  }
};

} // namespace

void lowerFloatOps(LLVM::LLVMFuncOp function) {
  Instructions().replaceOpsIn(function);
}

} // namespace heddle::nvidia
