#include "gpu/analysis/LoopIndex.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace heddle {

/// No product of a few constants below this, and an index, wraps round.
static constexpr int64_t kLargestConstant = int64_t{1} << 24;
static constexpr int kDeepest = 12;

static bool isWide(Type type) { return type.isIndex() || type.isInteger(64); }

static bool hasNegativeConstant(AffineExpr expr) {
  bool found = false;
  expr.walk([&](AffineExpr part) {
    auto constant = dyn_cast<AffineConstantExpr>(part);
    found |= constant && constant.getValue() < 0;
  });
  return found;
}

/// An op whose second operand is the positive constant `by`.
static AffineExpr applyConstant(Operation *op, AffineExpr x, int64_t by) {
  if (isa<arith::MulIOp>(op))
    return x * by;
  if (isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op))
    return x.floorDiv(by);
  if (isa<arith::RemUIOp, arith::RemSIOp>(op))
    return x % by;
  if (isa<arith::AndIOp>(op) && llvm::isMask_64(by))
    return x % (by + 1);
  if (by > llvm::Log2_64(kLargestConstant))
    return {};
  if (isa<arith::ShRUIOp, arith::ShRSIOp>(op))
    return x.floorDiv(int64_t{1} << by);
  return isa<arith::ShLIOp>(op) ? x * (int64_t{1} << by) : AffineExpr();
}

static AffineExpr translate(Value value, ArrayRef<AffineExpr> loops,
                            int depth) {
  Operation *op = value.getDefiningOp();
  if (!op || !isWide(value.getType()) || depth == kDeepest)
    return {};
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return loops[index.getDim()];
  if (std::optional<int64_t> number = getConstantIntValue(value))
    return 0 <= *number && *number <= kLargestConstant
               ? getAffineConstantExpr(*number, op->getContext())
               : AffineExpr();
  SmallVector<AffineExpr> x;
  for (Value operand : op->getOperands())
    if (!x.emplace_back(translate(operand, loops, depth + 1)))
      return {};
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
    return x[0];
  if (isa<arith::AddIOp>(op))
    return x[0] + x[1];
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
    AffineExpr result = apply.getMap().getResult(0);
    return apply.getMap().getNumSymbols() || hasNegativeConstant(result)
               ? AffineExpr()
               : result.replaceDims(x);
  }
  std::optional<int64_t> by =
      x.size() == 2 ? getConstantIntValue(op->getOperand(1)) : std::nullopt;
  return by > 0 ? applyConstant(op, x[0], *by) : AffineExpr();
}

AffineExpr translateLoopIndex(Value value, ArrayRef<AffineExpr> loops) {
  return translate(value, loops, 0);
}

} // namespace heddle
