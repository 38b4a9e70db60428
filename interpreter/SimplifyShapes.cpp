#include "interpreter/SimplifyShapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace heddle::interpreter {

/// Whether a number is a sum of products of sizes, and so not negative.
static bool isSize(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant >= 0;
  Operation *op = value.getDefiningOp();
  if (!op || !(value.getType().isIndex() || value.getType().isInteger(64)))
    return false;
  return isa<tensor::DimOp>(op) ||
         (isa<arith::IndexCastOp, arith::AddIOp, arith::MulIOp>(op) &&
          llvm::all_of(op->getOperands(), isSize));
}

static LogicalResult foldSignTest(arith::CmpIOp op, PatternRewriter &rewriter) {
  using enum arith::CmpIPredicate;
  if (!llvm::is_contained({slt, sge}, op.getPredicate()) ||
      !isZeroInteger(op.getRhs()) || !isSize(op.getLhs()))
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantIntOp>(
      op, op.getPredicate() == sge, /*width=*/1);
  return success();
}

/// Goes through a tensor of one dimension.
static LogicalResult splitReshape(tensor::ReshapeOp op,
                                  PatternRewriter &rewriter) {
  auto shape = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto to = dyn_cast<RankedTensorType>(op.getType());
  if (!shape || !from || !to || from.getRank() == 0 || to.getRank() == 0)
    return failure();
  Location loc = op.getLoc();
  auto joinAll = [](RankedTensorType type) {
    return SmallVector<ReassociationIndices>{
        llvm::to_vector<2>(llvm::seq(type.getRank()))};
  };
  SmallVector<OpFoldResult> sizes;
  for (auto [known, size] : llvm::zip(to.getShape(), shape.getElements()))
    sizes.push_back(ShapedType::isDynamic(known)
                        ? OpFoldResult(getValueOrCreateCastToIndexLike(
                              rewriter, loc, rewriter.getIndexType(), size))
                        : rewriter.getIndexAttr(known));

  Value flat = rewriter.createOrFold<tensor::CollapseShapeOp>(
      loc, op.getSource(), joinAll(from));
  flat = rewriter.createOrFold<tensor::CastOp>(
      loc,
      to.clone(to.hasStaticShape() ? to.getNumElements()
                                   : ShapedType::kDynamic),
      flat);
  rewriter.replaceOpWithNewOp<tensor::ExpandShapeOp>(op, to, flat, joinAll(to),
                                                     sizes);
  return success();
}

void simplifyShapes(ModuleOp payload) {
  SetVector<Block *> blocks;
  payload.walk([&](tensor::ReshapeOp op) { blocks.insert(op->getBlock()); });
  SmallVector<Operation *> ops;
  for (Block *block : blocks)
    for (Operation &op : *block)
      if (isa<tensor::ReshapeOp, tensor::FromElementsOp>(op) ||
          (isa<arith::ArithDialect>(op.getDialect()) &&
           op.getResultTypes()[0].isIntOrIndex()))
        ops.push_back(&op);

  RewritePatternSet patterns(payload.getContext());
  patterns.add(foldSignTest).add(splitReshape);
  // What does not fold is refused at its line by whoever needs its size.
  (void)applyOpPatternsGreedily(ops, std::move(patterns),
                                GreedyRewriteConfig().setStrictness(
                                    GreedyRewriteStrictness::ExistingOps));
}

} // namespace heddle::interpreter
