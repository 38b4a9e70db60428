#include "transforms/HoistEpilogue.h"

#include "transforms/CreateMap.h"
#include "transforms/FusionGroup.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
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
    if (auto other = tensor.getDefiningOp<LinalgOp>();
        isTranspose(other) && other.getIndexingMapsArray() == maps)
      return b.createOrFold<tensor::CastOp>(like(source), other->getOperand(0));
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
static void dropUnread(RewriterBase &rewriter, ArrayRef<Operation *> reshapes,
                       DenseSet<Operation *> &erased) {
  SetVector<Operation *> sorted =
      topologicalSort(SetVector<Operation *>(llvm::from_range, reshapes));
  for (Operation *reshape : llvm::reverse(sorted)) {
    if (auto transpose = dyn_cast<LinalgOp>(reshape))
      rewriter.replaceUsesWithIf(
          reshape->getResult(0), transpose.getDpsInits()[0],
          [](OpOperand &use) { return needsOnlySizes(use.getOwner()); });
    if (reshape->use_empty()) {
      erased.insert(reshape);
      rewriter.eraseOp(reshape);
    }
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

/// For each value of the epilogue that the op reads, the reshapes on the way,
/// from the op backwards.
static SmallVector<Operation *>
findReshapes(Operation *op, const SetVector<Operation *> &epilogue,
             MoveTest isMove) {
  SmallVector<Operation *> reshapes;
  for (Value operand : op->getOperands()) {
    SmallVector<Operation *> way;
    Operation *source = operand.getDefiningOp();
    for (; isMove(source); source = source->getOperand(0).getDefiningOp())
      way.push_back(source);
    if (epilogue.contains(source))
      reshapes.append(way);
  }
  return reshapes;
}

static void hoistAll(RewriterBase &rewriter, const Contraction &contraction,
                     MoveTest isMove, DenseSet<Operation *> &erased) {
  if (!contraction.op.hasPureTensorSemantics())
    return;
  SetVector<Operation *> hoisted;
  for (Operation *op : llvm::filter_to_vector(
           findEpilogue(contraction.op, isMove), std::not_fn(isMove))) {
    // A hoist takes a reshape off one operand, and puts its inverse on the
    // others. In y + transpose(y) those do not cancel, and nothing is gained.
    for (size_t before = SIZE_MAX;;) {
      SmallVector<Operation *> reshapes = findReshapes(op, hoisted, isMove);
      if (reshapes.empty() || reshapes.size() >= before)
        break;
      before = reshapes.size();
      erased.insert(op);
      op = hoist(rewriter, cast<LinalgOp>(op), reshapes[0]);
      dropUnread(rewriter, reshapes, erased);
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
