// Space: what is known of indices, and reading the payload's.

#include "gpu/analysis/Polynomial.h"
#include "gpu/builder/Space.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

AffineExpr Space::getExtent(unsigned axis) const {
  return axes[axis].indices ? AffineExpr() : axes[axis].extent;
}

int64_t Space::getDivisor(AffineExpr expr) const {
  DenseMap<AffineExpr, AffineExpr> multiples;
  for (int axis : getAxes(expr))
    multiples[getDim(axis)] =
        getDim(axis) * std::max<int64_t>(axes[axis].counterDivisor, 1);
  return expr.replace(multiples).getLargestKnownDivisor();
}

bool Space::isAtMost(AffineExpr expr, int64_t limit) const {
  return expr.isSymbolicOrConstant() &&
         sizes.getAlgebra().isAtMost(expr, sizes.getAlgebra().get(limit));
}

//===----------------------------------------------------------------------===//
// The payload's indices
//===----------------------------------------------------------------------===//

AffineExpr Space::translate(OpFoldResult index, LeafFn leaf) const {
  if (AffineExpr known = sizes.getIndex(index))
    return known;
  auto value = cast<Value>(index);
  if (AffineExpr known =
          leaf && leaf(value) ? leaf(value) : names.lookup(value))
    return known;
  // Arithmetic on fewer bits wraps round.
  Operation *op = value.getDefiningOp();
  auto isWide = [](Type type) { return type.isIndex() || type.isInteger(64); };
  if (!isa_and_present<affine::AffineApplyOp, arith::AddIOp, arith::SubIOp,
                       arith::MulIOp, arith::IndexCastOp>(op) ||
      !isWide(value.getType()) || !llvm::all_of(op->getOperandTypes(), isWide))
    return {};
  Coordinates x;
  for (Value operand : op->getOperands())
    if (!x.emplace_back(translate(operand, leaf)))
      return {};
  if (isa<arith::IndexCastOp>(op))
    return x[0];
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return simplify(isa<arith::AddIOp>(op) ? x[0] + x[1] : x[0] - x[1]);
  AffineExpr result = isa<arith::MulIOp>(op)
                          ? x[0] * x[1]
                          : substitute(cast<affine::AffineApplyOp>(op), x);
  // No position may scale or divide another.
  bool isAffine = true;
  result.walk([&](AffineExpr part) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(part);
    isAffine &= !binary || part.getKind() == AffineExprKind::Add ||
                binary.getRHS().isSymbolicOrConstant() ||
                (part.getKind() == AffineExprKind::Mul &&
                 binary.getLHS().isSymbolicOrConstant());
  });
  return isAffine ? simplify(result) : AffineExpr();
}

Coordinates Space::getLimits(OpFoldResult size) const {
  if (AffineExpr known = translate(size))
    return {known};
  Operation *op = cast<Value>(size).getDefiningOp();
  if (auto dim = dyn_cast_if_present<tensor::DimOp>(op);
      dim && dim.getConstantIndex())
    return getLimits(dim.getSource(), *dim.getConstantIndex());
  if (!isa_and_present<affine::AffineMinOp, affine::AffineApplyOp>(op))
    return {};

  // The map's operands become dimensions past the axes', and are replaced one
  // by one.
  AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
  Coordinates operands, limits;
  for (unsigned i = 0; i < map.getNumInputs(); ++i)
    operands.push_back(getAffineDimExpr(axes.size() + i, op->getContext()));
  for (AffineExpr result : map.getResults())
    limits.push_back(result.replaceDimsAndSymbols(
        ArrayRef(operands).take_front(map.getNumDims()),
        ArrayRef(operands).drop_front(map.getNumDims())));
  for (auto [name, operand] : llvm::zip(operands, op->getOperands())) {
    Coordinates choices = getLimits(operand), next;
    for (AffineExpr limit : limits) {
      // A minimum passes only through what rises with it.
      for (auto [atom, coefficient] : splitTerms(limit))
        if (choices.size() > 1 &&
            atom.isFunctionOfDim(cast<AffineDimExpr>(name).getPosition()) &&
            (atom != name || getConstant(coefficient).value_or(-1) < 0))
          return {};
      for (AffineExpr choice : choices)
        if (AffineExpr replaced = limit.replace(name, choice);
            !llvm::is_contained(next, replaced))
          next.push_back(replaced);
    }
    limits = next;
  }
  return llvm::map_to_vector(limits,
                             [&](AffineExpr limit) { return simplify(limit); });
}

Coordinates Space::getLimits(Value tensor, unsigned dim) const {
  if (AffineExpr known = sizes.getShape(tensor)[dim])
    return {known};
  if (auto carried = dyn_cast<BlockArgument>(tensor)) {
    auto loop =
        dyn_cast<LoopLikeOpInterface>(carried.getOwner()->getParentOp());
    return loop ? getLimits(loop.getTiedLoopInit(carried)->get(), dim)
                : Coordinates();
  }
  auto result = cast<OpResult>(tensor);
  Operation *op = result.getOwner();
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    llvm::SmallBitVector kept = slice.getDroppedDims().flip();
    return getLimits(
        slice.getMixedSizes()[*std::next(kept.set_bits_begin(), dim)]);
  }
  if (auto empty = dyn_cast<tensor::EmptyOp>(op))
    return getLimits(empty.getMixedSizes()[dim]);
  if (auto copy = dyn_cast<bufferization::AllocTensorOp>(op);
      copy && copy.getCopy())
    return getLimits(copy.getCopy(), dim);
  if (auto styled = dyn_cast<DestinationStyleOpInterface>(op))
    return getLimits(styled.getTiedOpOperand(result)->get(), dim);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return getLimits(loop.getTiedLoopInit(result)->get(), dim);
  return isa<tensor::CastOp>(op) ? getLimits(op->getOperand(0), dim)
                                 : Coordinates();
}

Coordinates Space::getLimits(linalg::LinalgOp op, unsigned loop) const {
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
      if (index == getAffineDimExpr(loop, op.getContext()))
        if (Coordinates limits = getLimits(operand.get(), dim); !limits.empty())
          return limits;
  return {};
}

} // namespace heddle
