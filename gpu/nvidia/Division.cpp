// ptxas gives each f32 division a branch of its own, to a slow path for extreme
// numbers. Nothing is scheduled across a branch, so an epilogue with a GELU
// would work on one element at a time, and wait for every result.
//
// A division that never meets such numbers needs only the fast path. This is
// the same arithmetic as ptxas's, so no bit changes.

#include "gpu/nvidia/Models.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

/// A step of Newton's for the reciprocal, and another for the quotient.
static Value divide(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  auto fma = [&](Value x, Value y, Value z) -> Value {
    return math::FmaOp::create(b, x, y, z);
  };
  Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));
  Value minusRhs = arith::NegFOp::create(b, rhs);
  Value inverse = NVVM::RcpApproxFtzF32Op::create(b, b.getF32Type(), rhs);
  inverse = fma(inverse, fma(minusRhs, inverse, one), inverse);
  Value quotient = arith::MulFOp::create(b, lhs, inverse);
  return fma(inverse, fma(minusRhs, quotient, lhs), quotient);
}

void expandModerateDivisions(LLVM::LLVMFuncOp function) {
  function.walk([](arith::DivFOp op) {
    if (!op->hasAttr(kModerateDivision))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    op.getResult().replaceAllUsesWith(divide(b, op.getLhs(), op.getRhs()));
    op.erase();
  });
}

} // namespace heddle::nvidia
