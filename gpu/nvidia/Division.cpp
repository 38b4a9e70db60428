// ptxas gives each f32 division a branch of its own, to a slow path for extreme
// numbers. Nothing is scheduled across a branch, so an epilogue with a tanh or
// a sigmoid would work on one element at a time, and wait for every result.
//
// Here several independent divisions share one branch:
//
//     q0 = refine(a0, rcp(b0));  ...  q7 = refine(a7, rcp(b7))
//     if any number is extreme:  q0 = a0 / b0;  ...  q7 = a7 / b7
//
// `refine` is the arithmetic of ptxas's own fast path, so no bit changes.

#include "gpu/nvidia/Models.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

/// Enough to hide the latency of a multiply-add, at a few registers each.
static constexpr size_t kBatchSize = 8;

/// While the divisor and the quotient lie between this and its inverse, no
/// product overflows and the remainder is exact.
static constexpr float kLargest = 0x1p50F;

static Value getConstant(ImplicitLocOpBuilder &b, float value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
}

/// A step of Newton's for the reciprocal, and another for the quotient.
static Value divideQuickly(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  auto fma = [&](Value x, Value y, Value z) -> Value {
    return math::FmaOp::create(b, x, y, z);
  };
  Value minusRhs = arith::NegFOp::create(b, rhs);
  Value inverse = NVVM::RcpApproxFtzF32Op::create(b, b.getF32Type(), rhs);
  inverse = fma(inverse, fma(minusRhs, inverse, getConstant(b, 1)), inverse);
  Value quotient = fma(lhs, inverse, getConstant(b, 0));
  return fma(inverse, fma(minusRhs, quotient, lhs), quotient);
}

/// Replaces the divisions, where `b` stands.
static void divideTogether(ImplicitLocOpBuilder &b,
                           ArrayRef<arith::DivFOp> divisions) {
  SmallVector<Value> quotients;
  Value areModerate = arith::ConstantOp::create(b, b.getBoolAttr(true));
  for (arith::DivFOp op : divisions) {
    quotients.push_back(divideQuickly(b, op.getLhs(), op.getRhs()));
    for (Value number : {op.getRhs(), quotients.back()})
      for (auto [predicate, limit] :
           {std::pair(arith::CmpFPredicate::OLE, kLargest),
            std::pair(arith::CmpFPredicate::OGE, 1 / kLargest)})
        areModerate = arith::AndIOp::create(
            b, areModerate,
            arith::CmpFOp::create(b, predicate, math::AbsFOp::create(b, number),
                                  getConstant(b, limit)));
  }
  auto branch = scf::IfOp::create(
      b, areModerate,
      [&](OpBuilder &in, Location loc) {
        scf::YieldOp::create(in, loc, quotients);
      },
      [&](OpBuilder &in, Location loc) {
        scf::YieldOp::create(
            in, loc,
            llvm::map_to_vector(divisions, [&](Operation *op) -> Value {
              return in.clone(*op)->getResult(0);
            }));
      });
  for (auto [op, quotient] : llvm::zip(divisions, branch.getResults()))
    op->getResult(0).replaceAllUsesWith(quotient);
}

static arith::DivFOp asExactDivision(Operation *op) {
  auto division = dyn_cast<arith::DivFOp>(op);
  return division && division.getType().isF32() &&
                 division.getFastmath() == arith::FastMathFlags::none
             ? division
             : nullptr;
}

/// Batches `first` with the next divisions that do not depend on it. They move
/// down to the last of them, and so does the arithmetic on their results.
/// Returns the op at which to look for more.
static Operation *batchFrom(arith::DivFOp first) {
  SmallVector<arith::DivFOp> batch = {first};
  SetVector<Operation *> moving;
  moving.insert(first);
  for (Operation *op = first->getNextNode();
       op && batch.size() < kBatchSize && op->getNumRegions() == 0 &&
       isMemoryEffectFree(op);
       op = op->getNextNode()) {
    bool depends = llvm::any_of(op->getOperands(), [&](Value operand) {
      return moving.contains(operand.getDefiningOp());
    });
    if (arith::DivFOp division = depends ? nullptr : asExactDivision(op))
      batch.push_back(division);
    if (depends || op == batch.back())
      moving.insert(op);
  }
  if (batch.size() == 1)
    return first->getNextNode();

  Operation *last = batch.back();
  ImplicitLocOpBuilder b(first.getLoc(), last);
  divideTogether(b, batch);
  Operation *branch = last->getPrevNode();
  for (Operation *op : moving.getArrayRef().take_until(
           [&](Operation *op) { return op == last; }))
    op->moveBefore(last);
  for (arith::DivFOp division : batch)
    division.erase();
  return branch->getNextNode();
}

void batchDivisions(LLVM::LLVMFuncOp function) {
  SetVector<Block *> blocks;
  function.walk([&](arith::DivFOp op) { blocks.insert(op->getBlock()); });
  for (Block *block : blocks)
    for (Operation *op = &block->front(); op;) {
      arith::DivFOp division = asExactDivision(op);
      op = division ? batchFrom(division) : op->getNextNode();
    }
}

} // namespace heddle::nvidia
