// transform.heddle.split_columns
//
//     c[m, n] += a[m, k] * b[n, k]           c[m, g, j] += a[m, k] * b[g, j, k]
//     d[m, g, j] = c[m, (g j)]         =>
//     s[m, g] = max over j of d[m, g, j]     s[m, g] = max over j of c[m, g, j]

#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

static constexpr int64_t kLongestBlock = 256;
/// The most ops that a search visits.
static constexpr size_t kFarthest = 32;

/// The op, and what follows it by elementwise work and reshapes.
static SetVector<Operation *> findFollowers(Operation *first) {
  SetVector<Operation *> ops;
  ops.insert(first);
  for (size_t next = 0; next < std::min(ops.size(), kFarthest); ++next)
    for (Operation *user : ops[next]->getUsers())
      if (user->getBlock() == first->getBlock() &&
          (isElementwise(user) || isReshape(user)))
        ops.insert(user);
  return ops;
}

/// Whether the user reduces the last dimension of its input, and no other.
static bool reducesLastDim(OpOperand &use) {
  auto op = dyn_cast<LinalgOp>(use.getOwner());
  if (!op || !isUntiledReduction(op) || op.getNumReductionLoops() != 1 ||
      op.getRank(&use) == 0)
    return false;
  auto loop = dyn_cast<AffineDimExpr>(
      op.getMatchingIndexingMap(&use).getResults().back());
  return loop && op.getIteratorTypesArray()[loop.getPosition()] ==
                     utils::IteratorType::reduction;
}

/// The reshapes that cut the contraction's columns into blocks that are
/// reduced.
static SmallVector<Operation *> findSplits(const Contraction &contraction,
                                           int64_t least) {
  LinalgOp op = contraction.op;
  int loop = contraction.tileLoops[tile::kColumns];
  if (!op.hasPureTensorSemantics() || !contraction.getScales().empty() ||
      loop < 0 ||
      !op.getIndexingMapsArray().back().getResults().back().isFunctionOfDim(
          loop))
    return {};
  int64_t columns = op.getStaticLoopRanges()[loop];
  auto getLast = [](Value tensor) {
    ArrayRef<int64_t> shape = cast<ShapedType>(tensor.getType()).getShape();
    return shape.empty() ? 1 : shape.back();
  };
  return llvm::filter_to_vector(findFollowers(op), [&](Operation *follower) {
    if (!isa<tensor::ExpandShapeOp>(follower))
      return false;
    int64_t block = getLast(follower->getResult(0));
    return getLast(follower->getOperand(0)) == columns && least <= block &&
           block <= kLongestBlock && block < columns &&
           llvm::any_of(
               findFollowers(follower),
               [&](Operation *term) {
                 return getLast(term->getResult(0)) == block &&
                        llvm::any_of(term->getUses(), reducesLastDim);
               });
  });
}

/// Whether the tensor is a contraction's result, or follows from one by
/// elementwise work alone.
static bool follows(Value tensor, Location contraction, size_t depth = 0) {
  Operation *op = tensor.getDefiningOp();
  if (Contraction::matches(op))
    return op->getLoc() == contraction;
  return depth < kFarthest / 2 && (isElementwise(op) || isReshape(op)) &&
         llvm::any_of(
             op->getOperands(),
             [&](Value operand) {
               return follows(operand, contraction, depth + 1);
             });
}

static Operation *splitColumns(transform::TransformRewriter &rewriter,
                               const Contraction &contraction, int64_t least) {
  SmallVector<Operation *> splits = findSplits(contraction, least);
  if (splits.empty())
    return contraction.op;
  // The patterns keep a location, and so one of its own tells the op from
  // others.
  MLIRContext *context = rewriter.getContext();
  Block *block = contraction.op->getBlock();
  Location own = contraction.op.getLoc();
  Location mark = OpaqueLoc::get(block, own);
  contraction.op->setLoc(mark);

  RewritePatternSet patterns(context);
  linalg::populateFoldReshapeOpsByExpansionPatterns(
      patterns, [&](OpOperand *use) {
        return isa<tensor::ExpandShapeOp>(use->getOwner()) &&
               follows(use->get(), mark);
      });
  tensor::ExpandShapeOp::getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
      .setListener(
          cast_if_present<RewriterBase::Listener>(rewriter.getListener()));
  (void)applyOpPatternsGreedily(splits, std::move(patterns), config);

  Operation *split = nullptr;
  block->walk([&](Operation *op) {
    if (op->getLoc() != mark)
      return;
    op->setLoc(own);
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        argument.setLoc(own);
    split = Contraction::matches(op) ? op : split;
  });
  return split;
}

StepResult SplitColumnsOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  return replaceContractions(
      *this, results, state, [&](const Contraction &each) {
        return splitColumns(rewriter, each, int64_t(getLeast().value_or(1)));
      });
}

} // namespace heddle
