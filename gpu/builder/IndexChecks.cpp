#include "gpu/builder/IndexChecks.h"

#include "gpu/builder/Program.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle {

/// A constant or a loop's index, which tiling may have shifted to its tile.
static bool isCheckedAtLaunch(Value index) {
  auto isLoop = [](Value value) {
    return value.getDefiningOp<linalg::IndexOp>() != nullptr;
  };
  auto isTileStart = [](Value value) {
    return isa<BlockArgument>(value) &&
           isa<LoopLikeOpInterface>(value.getParentBlock()->getParentOp());
  };
  auto shift = index.getDefiningOp<affine::AffineApplyOp>();
  return isLoop(index) || matchPattern(index, m_Constant()) ||
         (shift && shift->getNumOperands() == 2 &&
          llvm::any_of(shift->getOperands(), isLoop) &&
          llvm::any_of(shift->getOperands(), isTileStart));
}

static void assertIndicesIn(Block &block) {
  // The condition on which a value is sound. Most have none, and always are.
  DenseMap<Value, Value> conditions;
  ImplicitLocOpBuilder b(block.getParent()->getLoc(), block.getTerminator());
  auto both = [&](Value lhs, Value rhs) -> Value {
    return !lhs || lhs == rhs ? rhs
           : rhs              ? arith::AndIOp::create(b, lhs, rhs)
                              : lhs;
  };
  auto get = [&](Value value) -> Value {
    Value condition = conditions.lookup(value);
    return condition ? condition
                     : arith::ConstantIntOp::create(b, 1, /*width=*/1);
  };

  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    Value sound;
    auto select = dyn_cast<arith::SelectOp>(op);
    if (select && (conditions.contains(select.getTrueValue()) ||
                   conditions.contains(select.getFalseValue()))) {
      Value ifTrue = get(select.getTrueValue());
      Value ifFalse = get(select.getFalseValue());
      sound = both(
          conditions.lookup(select.getCondition()),
          arith::SelectOp::create(b, select.getCondition(), ifTrue, ifFalse));
    } else {
      op->walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          sound = both(sound, conditions.lookup(operand));
      });
    }
    if (auto read = dyn_cast<tensor::ExtractOp>(op);
        read && !isInGrid(read.getTensor()))
      for (auto [dim, index] : llvm::enumerate(read.getIndices())) {
        if (isCheckedAtLaunch(index))
          continue;
        b.setLoc(read.getLoc());
        Value size = b.createOrFold<tensor::DimOp>(read.getTensor(), dim);
        sound = both(sound, arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                                  index, size));
      }
    if (!sound)
      continue;
    for (Value result : op->getResults())
      conditions[result] = sound;
    if (op == block.getTerminator())
      cf::AssertOp::create(b, sound, "an index is out of range");
  }
}

void assertIndices(func::FuncOp function) {
  function.walk([](linalg::LinalgOp op) {
    op->walk([](Block *block) { assertIndicesIn(*block); });
  });
}

} // namespace heddle
