#include "transforms/quantized/BodySlice.h"

#include "gpu/analysis/Moves.h"
#include "transforms/FusionGroup.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

BodySlice::BodySlice(LinalgOp op, Value scalar)
    : op(op), scalar(scalar), loops(op.getNumLoops()) {
  BackwardSliceOptions options(
      [&](Operation *inner) { return inner->getParentOp() == op; });
  options.inclusive = options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  if (scalar.getDefiningOp())
    (void)getBackwardSlice(scalar, &ops, options);
  auto isRead = [&](Operation *user) {
    return ops.contains(op.getBlock()->findAncestorOpInBlock(*user));
  };
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value argument = op.getMatchingBlockArgument(operand);
    if (argument != scalar && llvm::none_of(argument.getUsers(), isRead))
      continue;
    operands.push_back(operand);
    loops |= ~getUnusedDimsBitVector(op.getMatchingIndexingMap(operand));
  }
  for (Operation *inner : ops)
    inner->walk([&](linalg::IndexOp index) { loops.set(index.getDim()); });
}

bool BodySlice::isElementwise() const {
  return llvm::all_of(operands, [&](OpOperand *operand) {
    return op.isDpsInput(operand) &&
           op.getMatchingIndexingMap(operand).isProjectedPermutation(
               /*allowZeroInResults=*/true);
  });
}

Value createEmptyAlong(ImplicitLocOpBuilder &b, LinalgOp op,
                       ArrayRef<unsigned> loops, Type element) {
  SmallVector<int64_t> known = op.getStaticLoopRanges();
  auto getSize = [&](unsigned loop) -> OpFoldResult {
    if (ShapedType::isStatic(known[loop]))
      return b.getIndexAttr(known[loop]);
    return op.createLoopRanges(b, b.getLoc())[loop].size;
  };
  return tensor::EmptyOp::create(b, llvm::map_to_vector(loops, getSize),
                                 element);
}

Value BodySlice::compute(ImplicitLocOpBuilder &b,
                         ArrayRef<unsigned> order) const {
  SmallVector<AffineExpr> places(op.getNumLoops(), b.getAffineConstantExpr(0));
  for (auto [place, loop] : llvm::enumerate(order))
    places[loop] = b.getAffineDimExpr(place);
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;
  for (OpOperand *operand : operands) {
    inputs.push_back(operand->get());
    maps.push_back(op.getMatchingIndexingMap(operand).replaceDimsAndSymbols(
        places, {}, order.size(), 0));
  }
  maps.push_back(b.getMultiDimIdentityMap(order.size()));
  Value empty = createEmptyAlong(b, op, order, scalar.getType());
  auto body = [&](OpBuilder &inside, Location loc, ValueRange x) {
    IRMapping copies;
    for (auto [operand, element] : llvm::zip(operands, x))
      copies.map(op.getMatchingBlockArgument(operand), element);
    for (Operation *inner : ops)
      inside.clone(*inner, copies)->walk([&](linalg::IndexOp index) {
        index.setDim(cast<AffineDimExpr>(places[index.getDim()]).getPosition());
      });
    linalg::YieldOp::create(inside, loc, copies.lookupOrDefault(scalar));
  };
  return linalg::GenericOp::create(
             b, empty.getType(), inputs, empty, maps,
             SmallVector<utils::IteratorType>(order.size(),
                                              utils::IteratorType::parallel),
             body)
      .getResult(0);
}

Value findTerm(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op.getNumDpsInits() != 1 ||
      op.getNumReductionLoops() == 0 ||
      !llvm::all_of(llvm::make_pointer_range(*op.getBlock()),
                    [](Operation *inner) { return isMemoryEffectFree(inner); }))
    return {};
  Value sum = op.getBlock()->getArguments().back();
  Operation *add = op.getBlock()->back().getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) || !sum.hasOneUse() ||
      *sum.user_begin() != add)
    return {};
  return add->getOperand(add->getOperand(0) == sum);
}

void eraseIfDead(RewriterBase &rewriter, Operation *op,
                 DenseSet<Operation *> &erased) {
  SetVector<Operation *> pending;
  pending.insert(op);
  while (!pending.empty()) {
    op = pending.pop_back_val();
    // A use for its size alone would keep a whole tensor computed.
    if (isElementwise(op) && llvm::all_of(op->getUsers(), needsOnlySizes))
      rewriter.replaceAllUsesWith(op->getResult(0), op->getOperands().back());
    if (!isOpTriviallyDead(op))
      continue;
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp())
        pending.insert(source);
    erased.insert(op);
    rewriter.eraseOp(op);
  }
}

} // namespace heddle
