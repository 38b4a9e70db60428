#include "transforms/HoistEpilogue.h"

#include "transforms/CreateMap.h"
#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

/// Whether an epilogue moves above the op. Such an op is called a reshape here.
using MoveTest = bool (*)(Operation *);

/// Whether the op has a loop for each of the operand's dimensions, in order.
/// Exporters index a dimension of size 1 by a constant 0.
static bool isInOrder(OpOperand &operand) {
  auto op = cast<LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  return map.getNumResults() == ranges.size() &&
         llvm::all_of(llvm::seq(map.getNumResults()), [&](unsigned dim) {
           AffineExpr index = map.getResult(dim);
           return index == getAffineDimExpr(dim, op.getContext()) ||
                  (index == 0 && ranges[dim] == 1 &&
                   op.getShape(&operand)[dim] == 1);
         });
}

/// The contraction, and the reshapes and elementwise ops that its kernel could
/// take.
static SmallVector<Operation *> findEpilogue(Operation *contraction,
                                             MoveTest isMove) {
  SmallPtrSet<Operation *, 8> reached = {contraction};
  return findFusible(contraction, [&](Operation *op) {
    reached.insert(op);
    auto uses = llvm::make_filter_range(op->getOpOperands(), [&](auto &use) {
      return reached.contains(use.get().getDefiningOp());
    });
    return isMove(op) || (isElementwise(op) && !uses.empty() &&
                          isInOrder(op->getOpOperands().back()) &&
                          llvm::all_of(uses, isInOrder));
  });
}

/// Gives a tensor that is shaped like the reshape's result that of its source.
static Value undo(ImplicitLocOpBuilder &b, Operation *reshape, Value tensor) {
  auto like = [&](Value shaped) {
    return cast<ShapedType>(shaped.getType())
        .clone(getElementTypeOrSelf(tensor));
  };
  Value source = reshape->getOperand(0);
  tensor = b.createOrFold<tensor::CastOp>(like(reshape->getResult(0)), tensor);
  if (auto transpose = dyn_cast<LinalgOp>(reshape)) {
    SmallVector<AffineMap> maps = transpose.getIndexingMapsArray();
    return createMap(b, source, getElementTypeOrSelf(tensor), tensor,
                     {maps[1], maps[0]}, [](ValueRange x) { return x[0]; });
  }
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(reshape))
    return b.createOrFold<tensor::CollapseShapeOp>(
        like(source), tensor, expand.getReassociationIndices());
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(reshape))
    return b.createOrFold<tensor::ExpandShapeOp>(
        like(source), tensor, collapse.getReassociationIndices(),
        tensor::getMixedSizes(b, b.getLoc(), source));
  return b.createOrFold<tensor::CastOp>(like(source), tensor);
}

/// Does to a tensor what the reshape does to its source.
static Value redo(ImplicitLocOpBuilder &b, Operation *reshape, Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  if (auto transpose = dyn_cast<LinalgOp>(reshape))
    return createMap(b, transpose.getDpsInits()[0], element, tensor,
                     transpose.getIndexingMapsArray(),
                     [](ValueRange x) { return x[0]; });
  Operation *after = b.clone(*reshape);
  after->setOperand(0, tensor);
  after->getResult(0).setType(
      cast<ShapedType>(reshape->getResultTypes()[0]).clone(element));
  return after->getResult(0);
}

/// Erases the reshapes that nothing reads any more. They would count as users
/// of their source.
static void dropUnread(RewriterBase &rewriter, Operation *reshape,
                       MoveTest isMove, DenseSet<Operation *> &erased) {
  while (isMove(reshape)) {
    if (auto transpose = dyn_cast<LinalgOp>(reshape))
      rewriter.replaceUsesWithIf(
          reshape->getResult(0), transpose.getDpsInits()[0],
          [](OpOperand &use) { return needsOnlySizes(use.getOwner()); });
    if (!reshape->use_empty())
      return;
    erased.insert(reshape);
    rewriter.eraseOp(
        std::exchange(reshape, reshape->getOperand(0).getDefiningOp()));
  }
}

/// Returns the op that now does the work, on the reshape's source.
static LinalgOp hoist(RewriterBase &rewriter, LinalgOp op, Operation *reshape) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value reshaped = reshape->getResult(0), source = reshape->getOperand(0);

  // What the body reads at each point becomes a whole tensor: indices too.
  SmallVector<Value> scalars, inputs;
  auto read = [&](Value scalar, Value whole) {
    scalars.push_back(scalar);
    inputs.push_back(whole == reshaped ? source : undo(b, reshape, whole));
  };
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    Value scalar = op.getMatchingBlockArgument(operand);
    if (!scalar.use_empty())
      read(scalar,
           isInOrder(*operand)
               ? operand->get()
               : createMap(b, reshaped, scalar.getType(), operand->get(),
                           {op.getMatchingIndexingMap(operand)},
                           [](ValueRange elements) { return elements[0]; }));
  }
  for (auto index : tile::collect<linalg::IndexOp>(op))
    read(index,
         createMap(b, reshaped, b.getIndexType(), {}, {},
                   [&](ValueRange) { return b.clone(*index)->getResult(0); }));

  Type element = getElementTypeOrSelf(op->getResult(0));
  Value result =
      createMap(b, source, element, inputs, {}, [&](ValueRange elements) {
        IRMapping mapping;
        mapping.map(scalars, elements);
        for (auto index : tile::collect<linalg::IndexOp>(op)) {
          rewriter.replaceOp(index, mapping.lookup(index.getResult()));
        }
        for (Operation &inner : op.getBlock()->without_terminator())
          b.clone(inner, mapping);
        return mapping.lookupOrDefault(op.getBlock()->back().getOperand(0));
      });

  rewriter.replaceAllUsesWith(
      op->getResult(0), b.createOrFold<tensor::CastOp>(
                            op->getResultTypes()[0], redo(b, reshape, result)));
  rewriter.eraseOp(op);
  return result.getDefiningOp<LinalgOp>();
}

/// The reshape of a value of the epilogue that the op reads, if there is one.
static Operation *findReshape(Operation *op,
                              const SetVector<Operation *> &epilogue,
                              MoveTest isMove) {
  for (Value operand : op->getOperands()) {
    Operation *source = operand.getDefiningOp();
    if (!isMove(source))
      continue;
    while (isMove(source))
      source = source->getOperand(0).getDefiningOp();
    if (epilogue.contains(source))
      return operand.getDefiningOp();
  }
  return nullptr;
}

static void hoistAll(RewriterBase &rewriter, const Contraction &contraction,
                     MoveTest isMove, DenseSet<Operation *> &erased) {
  if (!contraction.op.hasPureTensorSemantics())
    return;
  SetVector<Operation *> hoisted;
  for (Operation *op : llvm::filter_to_vector(
           findEpilogue(contraction.op, isMove), std::not_fn(isMove))) {
    while (Operation *reshape = findReshape(op, hoisted, isMove)) {
      erased.insert(op);
      op = hoist(rewriter, cast<LinalgOp>(op), reshape);
      dropUnread(rewriter, reshape, isMove, erased);
    }
    hoisted.insert(op);
  }
}

bool hoistEpilogue(RewriterBase &rewriter, const Contraction &contraction) {
  DenseSet<Operation *> erased;
  hoistAll(rewriter, contraction, isReshape, erased);
  return !erased.empty();
}

void hoistEpilogueOverTransposes(RewriterBase &rewriter,
                                 const Contraction &contraction,
                                 DenseSet<Operation *> &erased) {
  hoistAll(
      rewriter, contraction,
      [](Operation *op) { return isReshape(op) || isTranspose(op); }, erased);
}

} // namespace heddle
