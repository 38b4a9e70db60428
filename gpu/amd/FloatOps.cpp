// v_exp_f32, v_rcp_f32 and v_rsq_f32, and the packed conversions of fp8. The
// ISA calls a type with 4 bits of exponent FP8, and one with 5 BF8.

#include "gpu/amd/Models.h"
#include "gpu/threads/FloatInstructions.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

static bool isBf8(FloatType type) {
  return isa<Float8E5M2Type, Float8E5M2FNUZType>(type);
}

namespace {

class Instructions : public FloatInstructions {
  Value approximate(Builder &b, Approximation function,
                    Value x) const override {
    switch (function) {
    case Approximation::Exp2:
      return ROCDL::ROCDLExp2::create(b, x.getType(), x);
    case Approximation::Reciprocal:
      return ROCDL::ROCDLRcp::create(b, x.getType(), x);
    case Approximation::Rsqrt:
      return LLVM::CallIntrinsicOp::create(
                 b, x.getType(), b.getStringAttr("llvm.amdgcn.rsq"), x)
          .getResult(0);
    case Approximation::Tanh:
      llvm::report_fatal_error("expandMath left a tanh for AMD");
    }
  }

  Pair extend(Builder &b, FloatType fp8, Value codes) const override {
    Value word = arith::ExtUIOp::create(
        b, b.getI32Type(), LLVM::BitcastOp::create(b, b.getI16Type(), codes));
    Type type = VectorType::get(2, b.getF32Type());
    Value wide = isBf8(fp8)
                     ? Value(ROCDL::CvtPkF32Bf8Op::create(b, type, word, false))
                     : ROCDL::CvtPkF32Fp8Op::create(b, type, word, false);
    Pair values;
    for (int i : {0, 1})
      values[i] = LLVM::ExtractElementOp::create(
          b, wide, arith::ConstantIntOp::create(b, i, 32));
    return values;
  }

  /// To the instruction, all that exceeds the largest number overflows, even
  /// what would round to it.
  Value truncate(Builder &b, FloatType fp8, Pair values) const override {
    float largest =
        APFloat::getLargest(fp8.getFloatSemantics()).convertToFloat();
    Value low = arith::ConstantOp::create(b, b.getF32FloatAttr(-largest));
    Value high = arith::ConstantOp::create(b, b.getF32FloatAttr(largest));
    for (Value &x : values) {
      Value clamped = arith::MinNumFOp::create(
          b, arith::MaxNumFOp::create(b, x, low), high);
      x = arith::SelectOp::create(b, overflows(b, fp8, x), x, clamped);
    }
    Type type = b.getI32Type();
    Value old = LLVM::UndefOp::create(b, type);
    Value word = isBf8(fp8) ? Value(ROCDL::CvtPkBf8F32Op::create(
                                  b, type, values[0], values[1], old, false))
                            : ROCDL::CvtPkFp8F32Op::create(
                                  b, type, values[0], values[1], old, false);
    return LLVM::BitcastOp::create(
        b, VectorType::get(2, b.getI8Type()),
        arith::TruncIOp::create(b, b.getI16Type(), word));
  }
};

} // namespace

void lowerFloatOps(LLVM::LLVMFuncOp function) {
  Instructions().replaceOpsIn(function);
}

} // namespace heddle::amd
