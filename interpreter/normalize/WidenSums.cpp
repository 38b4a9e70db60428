// Decides which tensors and buffers round a narrow sum become f32. In a
// variance, as PyTorch exports it:
//
//     x - mean -> square -> sum -> / n -> + epsilon -> rsqrt -> broadcast
//                 `----------------- f32 -----------------'
//
//  - The sum itself.
//  - Products that nothing reads but the sum, as in any contraction.
//  - What follows from the sum, for as long as every reader is a *follower*: an
//    op that takes each element once, and reduces nothing.
//
// One new op at the end rounds to the type that the payload had.

#include "interpreter/normalize/Rewriting.h"
#include "interpreter/normalize/Steps.h"
#include "interpreter/normalize/WideBody.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::interpreter {
namespace {

/// A reshape or a slice.
bool isView(Operation *op) {
  return isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::CastOp,
             tensor::ExtractSliceOp>(op) &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

/// Whether the user needs the elements, and not just the sizes or the memory.
bool isRead(OpOperand &use) {
  if (auto op = dyn_cast<LinalgOp>(use.getOwner()))
    return op.isDpsInput(&use) || op.payloadUsesValueFromOperand(&use) ||
           !op.getMatchingIndexingMap(&use).isProjectedPermutation(
               /*allowZeroInResults=*/true);
  return !isa<tensor::DimOp, memref::DimOp, memref::DeallocOp>(use.getOwner());
}

bool takesEachElementOnce(OpOperand &use) {
  auto op = dyn_cast<LinalgOp>(use.getOwner());
  if (!op || op.getNumReductionLoops() != 0 ||
      !(op.hasPureTensorSemantics() || op.hasPureBufferSemantics()))
    return false;
  AffineMap map = op.getMatchingIndexingMap(&use);
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::all_of(
             llvm::enumerate(op.getStaticLoopRanges()), [&](auto loop) {
               return loop.value() == 1 || map.isFunctionOfDim(loop.index());
             });
}

/// A view, or a linalg op such as a transpose.
bool onlyMoves(OpOperand &use) {
  Operation *user = use.getOwner();
  return isView(user) ||
         (takesEachElementOnce(use) && user->getNumResults() == 1 &&
          llvm::hasSingleElement(*cast<LinalgOp>(user).getBlock()));
}

/// Whether only followers read the tensor, and some of them compute.
bool isOnlyFollowed(Value tensor) {
  auto follows = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return user->getBlock() == tensor.getParentBlock() &&
           (onlyMoves(use) ? isOnlyFollowed(user->getResult(0))
                           : takesEachElementOnce(use));
  };
  auto reads = llvm::make_filter_range(tensor.getUses(), isRead);
  return !reads.empty() && llvm::all_of(reads, follows);
}

/// The same for what `writer` leaves in a buffer: the one follower that reads
/// it before it is overwritten or freed, or null.
LinalgOp findOnlyFollower(LinalgOp writer, Value buffer) {
  bool isLocal = isa_and_present<memref::AllocOp, memref::AllocaOp>(
      buffer.getDefiningOp());
  if (buffer.getParentBlock() != writer->getBlock() ||
      !(isLocal || (isa<BlockArgument>(buffer) &&
                    isa<func::FuncOp>(writer->getParentOp()))))
    return nullptr;
  SetVector<Operation *> later;
  for (Operation *user : buffer.getUsers()) {
    if (isa<memref::DimOp, memref::DeallocOp>(user))
      continue;
    // Any other op might make a view of it.
    if (!isa<LinalgOp, memref::CopyOp>(user) ||
        user->getBlock() != writer->getBlock())
      return nullptr;
    if (writer->isBeforeInBlock(user))
      later.insert(user);
  }
  if (later.empty())
    return nullptr;
  auto next = dyn_cast<LinalgOp>(
      *llvm::min_element(later, std::mem_fn(&Operation::isBeforeInBlock)));
  bool follows =
      next && llvm::all_of(next->getOpOperands(), [&](OpOperand &use) {
        return use.get() != buffer || takesEachElementOnce(use);
      });
  return follows && (llvm::is_contained(next.getDpsInits(), buffer) ||
                     (isLocal && later.size() == 1))
             ? next
             : nullptr;
}

/// Whether the tensor's elements are only terms of sums, wherever they are
/// moved first.
bool isOnlySummed(Value tensor) {
  auto reads = llvm::make_filter_range(tensor.getUses(), isRead);
  return !reads.empty() && llvm::all_of(reads, [](OpOperand &use) {
    if (onlyMoves(use))
      return isOnlySummed(use.getOwner()->getResult(0));
    auto sum = dyn_cast<LinalgOp>(use.getOwner());
    return sum && sum.hasPureTensorSemantics() && isTerm(sum, use);
  });
}

bool feedsOnlySum(LinalgOp op, OpOperand &init) {
  return op.getNumReductionLoops() == 0 && op.hasPureTensorSemantics() &&
         isProduct(op.getMatchingYieldValue(&init)->get()) &&
         isOnlySummed(op.getTiedOpResult(&init));
}

/// An init operand's counterpart in f32. A fill stays a fill.
Value widenInit(OpBuilder &b, Location loc, OpOperand &operand) {
  Value init = operand.get();
  Type f32 = b.getF32Type();
  auto fill = init.getDefiningOp<linalg::FillOp>();
  if (!isRead(operand))
    return createLike(b, loc, init, f32);
  if (!fill || fill.value().getType() != getElementTypeOrSelf(init))
    return convertFloats(b, loc, init, createLike(b, loc, init, f32));
  Value scalar =
      b.createOrFold<arith::ExtFOp>(fill.getLoc(), f32, fill.value());
  Value empty = createLike(b, fill.getLoc(), init, f32);
  return linalg::FillOp::create(b, fill.getLoc(), scalar, empty).getResult(0);
}

/// A named op's body follows from its types: a reduction converts its inputs to
/// the result's type, and most others want one type throughout. So an op whose
/// body has come to differ from that becomes generic.
void generalizeIfNeeded(LinalgOp op) {
  if (isa<linalg::GenericOp, linalg::MapOp, linalg::ReduceOp>(op))
    return;
  auto isF32 = [](Type type) { return getElementTypeOrSelf(type).isF32(); };
  if (op.getNumReductionLoops() == 0
          ? llvm::all_of(op->getOperandTypes(), isF32)
          : llvm::all_of(*op.getBlock(), [&](Operation &inner) {
              return llvm::all_of(inner.getResultTypes(), isF32);
            }))
    return;
  IRRewriter b(op);
  auto generic = linalg::GenericOp::create(
      b, op.getLoc(), op->getResultTypes(), op.getDpsInputs(), op.getDpsInits(),
      op.getIndexingMapsArray(), op.getIteratorTypesArray());
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (attribute.getName() !=
        linalg::LinalgDialect::kMemoizedIndexingMapsAttrName)
      generic->setAttr(attribute.getName(), attribute.getValue());
  generic.getRegion().takeBody(op->getRegion(0));
  b.replaceOp(op, generic);
}

/// Visits ops in their order. A follower finds an operand of f32 where its body
/// still has a narrow type.
class SumWidener {
public:
  void visit(Operation *op) {
    if (auto structured = dyn_cast<LinalgOp>(op))
      visitStructured(structured);
    else if (isView(op) && getElementTypeOrSelf(op->getOperand(0)) !=
                               getElementTypeOrSelf(op->getResult(0)))
      retype(op->getResult(0));
  }

private:
  static bool isWidened(LinalgOp op, OpOperand &operand) {
    return getElementTypeOrSelf(operand.get()).isF32() &&
           isNarrowFloat(op.getMatchingBlockArgument(&operand).getType());
  }

  void visitStructured(LinalgOp op) {
    if (!op.hasPureTensorSemantics() && !op.hasPureBufferSemantics())
      return;
    SmallVector<Value> narrowInits = op.getDpsInits();
    auto handed = llvm::to_vector(handedTo.lookup(op));
    handedTo.erase(op);
    for (auto [narrow, wide] : handed)
      op->replaceUsesOfWith(narrow, wide);
    auto widened = llvm::filter_to_vector(
        op.getOpOperandsMatchingBBargs(),
        [&](OpOperand *operand) { return isWidened(op, *operand); });

    SmallVector<OpOperand *> inits;
    for (OpOperand &init : op.getDpsInitsMutable())
      if (isNarrowFloat(op.getMatchingBlockArgument(&init).getType()) &&
          (isWidened(op, init) || isSum(op, init) || feedsOnlySum(op, init) ||
           (op.getNumReductionLoops() == 0 &&
            llvm::any_of(widened, [&](OpOperand *operand) {
              return passesOn(op, *operand, init);
            }))))
        inits.push_back(&init);
    if (widened.empty() && inits.empty())
      return;

    OpBuilder b(op), after(op->getBlock(), std::next(op->getIterator()));
    SetVector<Value> unused;
    for (auto [narrow, wide] : handed)
      unused.insert(wide);
    for (OpOperand *init : inits) {
      bool isTerms = feedsOnlySum(op, *init);
      Value old = init->get();
      if (!isWidened(op, *init))
        init->set(widenInit(b, op.getLoc(), *init));
      if (isa<MemRefType>(old.getType())) {
        unused.insert(init->get());
        Value narrow =
            narrowInits[init->getOperandNumber() - op.getNumDpsInputs()];
        if (LinalgOp follower = findOnlyFollower(op, narrow)) {
          handedTo[follower].emplace_back(narrow, init->get());
          unused.remove(init->get());
        } else {
          convertFloats(after, op.getLoc(), init->get(), narrow);
        }
        continue;
      }
      OpResult result = op.getTiedOpResult(init);
      isTerms |= llvm::hasSingleElement(*op.getBlock()) && isOnlySummed(result);
      if (isTerms || isOnlyFollowed(result))
        retype(result);
      else
        round(result);
      if (Operation *producer = old.getDefiningOp();
          producer && isOpTriviallyDead(producer))
        eraseWithProducers(producer);
    }
    for (Value buffer : unused)
      memref::DeallocOp::create(after, op.getLoc(), buffer);
    widenBody(op);
    generalizeIfNeeded(op);
  }

  /// Makes a tensor f32 for its readers. An op that only writes over it gets
  /// another to write over.
  static void retype(OpResult tensor) {
    auto narrow = cast<RankedTensorType>(tensor.getType());
    for (OpOperand &use : llvm::make_early_inc_range(tensor.getUses()))
      if (Operation *user = use.getOwner();
          isa<LinalgOp>(user) && !isRead(use)) {
        OpBuilder b(user);
        use.set(createLike(b, user->getLoc(), tensor, narrow.getElementType()));
      }
    tensor.setType(narrow.clone(Float32Type::get(tensor.getContext())));
  }

  /// Makes a tensor f32, and gives its users the type that it had.
  static void round(OpResult tensor) {
    Operation *op = tensor.getOwner();
    OpBuilder b(op->getBlock(), std::next(op->getIterator()));
    auto narrow = cast<RankedTensorType>(tensor.getType());
    tensor.setType(narrow.clone(b.getF32Type()));
    Value rounded = convertFloats(
        b, op->getLoc(), tensor,
        createLike(b, op->getLoc(), tensor, narrow.getElementType()));
    tensor.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
  }

  /// For a follower on buffers, each narrow buffer with the f32 one that holds
  /// its value.
  DenseMap<Operation *, SmallVector<std::pair<Value, Value>>> handedTo;
};

} // namespace

void widenSums(ModuleOp payload) {
  SumWidener widener;
  // A walk allows for erasing the op that it is at, and those before it.
  payload.walk([&](Operation *op) { widener.visit(op); });
}

} // namespace heddle::interpreter
