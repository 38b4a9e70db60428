#include "gpu/blocks/IndexWidth.h"

#include "gpu/blocks/ComposeMasks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

static constexpr uint64_t kLimit = uint64_t{1} << 30;

/// No part of the expression is larger than this within the view, nor the
/// whole. A launch value may be anything.
static uint64_t getReach(AffineExpr expr, ArrayRef<AffineExpr> sizes = {}) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return getReach(sizes[dim.getPosition()]);
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::min(llvm::AbsoluteValue(getConstant(expr).value_or(kLimit)),
                    kLimit);
  uint64_t lhs = getReach(binary.getLHS(), sizes),
           rhs = getReach(binary.getRHS(), sizes);
  if (std::max(lhs, rhs) >= kLimit)
    return kLimit;
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return lhs;
  default:
    return llvm::divideCeil(lhs, rhs);
  }
}

static bool isSmall(ViewAttr view) {
  SmallVector<AffineExpr> all = {view.getAddress() +
                                 view.getOffset().getResult(0)};
  for (AffineMap map : {view.getSizes(), view.getStrides(), view.getBounds()})
    if (map)
      llvm::append_range(all, map.getResults());
  return llvm::all_of(all, [&](AffineExpr expr) {
    return getReach(expr, view.getSizes().getResults()) < kLimit;
  });
}

bool hasSmallIndices(KernelOp kernel) {
  WalkResult walk = kernel.walk([&](Operation *op) {
    auto window = dyn_cast<WindowOp>(op);
    auto loop = dyn_cast<scf::ForOp>(op);
    // Launch values have 64 bits, and so has a payload's own index arithmetic,
    // unless that is seen to need fewer.
    bool isPayloadIndex =
        isa<GatherOp, ParameterOp>(op) ||
        (op->getParentOfType<MapOp>() &&
         llvm::any_of(op->getResults(), [](Value result) {
           return result.getType().isIndex() && !isSurelyWithin(result, kLimit);
         }));
    bool isLong =
        loop &&
        uint64_t(getConstantIntValue(loop.getUpperBound()).value_or(kLimit)) >=
            kLimit;
    bool holdsIndices = window && window.getType().getElementType().isIndex();
    return isPayloadIndex || isLong || holdsIndices ||
                   (window && !isSmall(window.getView()))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !walk.wasInterrupted() &&
         getReach(kernel.getClusters().getResult(0)) < kLimit;
}

} // namespace heddle::tile
