#include "gpu/abi/Requirements.h"

#include "gpu/analysis/IntegerOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

using Shape = SmallVector<AffineExpr>;

AffineExpr Requirements::resolve(AffineExpr expr) {
  if (replacements.empty())
    return expr;
  return algebra.evaluate(expr, [&](AffineExpr symbol) {
    AffineExpr earlier = replacements.lookup(symbol);
    return earlier ? resolve(earlier) : earlier;
  });
}

void Requirements::require(AffineExpr condition, const Twine &reason) {
  if (!condition)
    return;
  if (AffineExpr isReached = sizes.isReached(current); isReached != 1)
    condition = algebra.atMost(isReached, condition);
  condition = resolve(condition);
  // A manifest says `a < b` more plainly than `1 - (b <= a)`.
  if (const auto *opposite =
          algebra.getDefinition(SizeAlgebra::negate(condition));
      opposite && opposite->op == SizeAlgebra::Op::AtMost)
    condition = algebra.atMost(opposite->rhs + 1, opposite->lhs);

  if (const auto *definition = algebra.getDefinition(condition)) {
    auto [op, lhs, rhs] = *definition;
    if (op == SizeAlgebra::Op::Min) {
      require(lhs, reason);
      return require(rhs, reason);
    }
    auto isGiven = [&](AffineExpr size) {
      return isa<AffineSymbolExpr>(size) && !algebra.getDefinition(size);
    };
    if (op == SizeAlgebra::Op::Equal && isGiven(lhs) &&
        (isGiven(rhs) || tile::getConstant(rhs))) {
      if (isGiven(rhs))
        std::swap(lhs, rhs);
      replacements[lhs] = rhs;
      return;
    }
  }
  if (condition != 1)
    guards.push_back({condition, current->getLoc(), reason.str()});
}

void Requirements::requireEqual(AffineExpr lhs, AffineExpr rhs) {
  if (lhs && rhs && lhs != rhs)
    require(algebra.equal(lhs, rhs), "the sizes in this " +
                                         current->getName().getStringRef() +
                                         " must agree");
}

void Requirements::requireEqual(ArrayRef<AffineExpr> lhs,
                                ArrayRef<AffineExpr> rhs) {
  for (auto [left, right] : llvm::zip(lhs, rhs))
    requireEqual(left, right);
}

/// An offset that only the kernel knows may be anything, but the slice must
/// have room at some offset.
void Requirements::requireSlice(Value whole,
                                OffsetSizeAndStrideOpInterface op) {
  AffineExpr zero = algebra.get(0);
  for (auto [dim, limit, offset, length, step] :
       llvm::enumerate(sizes.getShape(whole), op.getMixedOffsets(),
                       op.getMixedSizes(), op.getMixedStrides())) {
    AffineExpr first = sizes.getIndex(offset), size = sizes.getIndex(length);
    AffineExpr stride = sizes.getIndex(step);
    if (!limit || !size)
      continue;
    std::string reason = llvm::formatv(
        "this slice must lie within dimension {0} of its {1}", dim,
        isa<TensorType>(whole.getType()) ? "tensor" : "buffer");
    require(algebra.atMost(zero, size), "no size may be negative");
    stride = stride ? stride : zero + 1;
    // Copy engines take a stride that is known only at launch to be positive.
    if (!tile::getConstant(stride)) {
      AffineExpr isShort = algebra.atMost(size, zero + 1);
      require(algebra.max(isShort, algebra.atMost(zero + 1, stride)),
              "this slice's dynamic strides must be positive");
    }
    AffineExpr reach = (size - 1) * stride;
    bool isReversed = tile::getConstant(stride).value_or(0) < 0;
    AffineExpr lowest = !first ? zero : isReversed ? first + reach : first;
    AffineExpr end = lowest + (isReversed ? -reach : reach) + 1;
    require(algebra.atMost(zero, lowest), reason);
    require(algebra.atMost(end, limit), reason);
  }
}

void Requirements::requireElement(Value whole, ValueRange indices) {
  for (auto [limit, value] : llvm::zip(sizes.getShape(whole), indices)) {
    AffineExpr index = sizes.getIndex(value), zero = algebra.get(0);
    StringRef reason = "this element must lie within its tensor";
    if (index)
      require(algebra.atMost(zero, index), reason);
    if (limit)
      require(algebra.less(index ? index : zero, limit), reason);
  }
}

/// The least and the largest value of an index, each null unless it is exact.
using Reach = std::pair<AffineExpr, AffineExpr>;

/// Of a result of an indexing map, in which no loop appears twice.
static Reach getReach(AffineExpr index, MutableArrayRef<AffineExpr> extents,
                      SizeAlgebra &algebra) {
  if (isa<AffineConstantExpr>(index))
    return {index, index};
  if (auto loop = dyn_cast<AffineDimExpr>(index)) {
    AffineExpr extent = std::exchange(extents[loop.getPosition()], {});
    return extent ? Reach(algebra.get(0), extent - 1) : Reach();
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary || index.getKind() == AffineExprKind::Mod)
    return {};
  Reach lhs = getReach(binary.getLHS(), extents, algebra);
  Reach rhs = getReach(binary.getRHS(), extents, algebra);
  if (!lhs.first || !rhs.first)
    return {};
  if (index.getKind() != AffineExprKind::Add &&
      tile::getConstant(binary.getRHS()).value_or(0) < 0)
    std::swap(lhs.first, lhs.second);
  return {getAffineBinaryOpExpr(index.getKind(), lhs.first, rhs.first),
          getAffineBinaryOpExpr(index.getKind(), lhs.second, rhs.second)};
}

/// Of an index in a body: a loop's, one known at launch, or a choice of those.
static Reach getReach(Value index, ArrayRef<AffineExpr> extents, Sizes &sizes) {
  SizeAlgebra &algebra = sizes.getAlgebra();
  if (AffineExpr known = sizes.getIndex(index))
    return {known, known};
  if (auto loop = index.getDefiningOp<linalg::IndexOp>())
    return {algebra.get(0), extents[loop.getDim()] - 1};
  auto choice = index.getDefiningOp<arith::SelectOp>();
  AffineExpr test = choice ? sizes.getIndex(choice.getCondition()) : nullptr;
  if (!test)
    return {};
  Reach lhs = getReach(choice.getTrueValue(), extents, sizes);
  Reach rhs = getReach(choice.getFalseValue(), extents, sizes);
  if (!lhs.first || !rhs.first)
    return {};
  AffineExpr least = algebra.select(test, lhs.first, rhs.first);
  return {least, algebra.select(test, lhs.second, rhs.second)};
}

void Requirements::requireOperands(linalg::LinalgOp op) {
  Shape extents;
  AffineExpr zero = algebra.get(0);
  for (unsigned loop = 0; loop < op.getNumLoops(); ++loop) {
    Shape found = sizes.getExtents(op, loop);
    for (AffineExpr size : found)
      requireEqual(found.front(), size);
    extents.push_back(found.empty() ? AffineExpr() : found.front());
  }
  if (llvm::is_contained(extents, AffineExpr()))
    return;

  auto requireInside = [&](Reach reach, AffineExpr limit) {
    if (!reach.first || !limit)
      return;
    AffineExpr isInside = algebra.atMost(zero, reach.first);
    isInside = algebra.min(isInside, algebra.atMost(reach.second + 1, limit));
    if (resolve(isInside) == 1)
      return;
    AffineExpr isEmpty = zero;
    for (AffineExpr extent : extents)
      isEmpty = algebra.max(isEmpty, algebra.equal(extent, zero));
    require(algebra.max(isEmpty, isInside),
            "this " + op->getName().getStringRef() +
                " must read within its operands");
  };
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, limit] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   sizes.getShape(operand.get())))
      if (Shape unseen = extents; !isa<AffineDimExpr>(index))
        requireInside(getReach(index, unseen, algebra), limit);
  for (auto fetch : op.getBlock()->getOps<tensor::ExtractOp>())
    for (auto [index, limit] :
         llvm::zip(fetch.getIndices(), sizes.getShape(fetch.getTensor()))) {
      // The kernel clamps any other index, and needs an element to clamp it to.
      Reach reach = getReach(index, extents, sizes);
      requireInside(reach.first ? reach : Reach(zero, zero), limit);
    }
}

LogicalResult Requirements::add(Operation *op) {
  current = op;
  AffineExpr zero = algebra.get(0);
  if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    AffineExpr test = sizes.getIndex(assertion.getArg());
    if (!test)
      return emitError(op->getLoc())
             << "a launch can assert only what follows from the arguments' "
                "sizes; move this into the body of a linalg op that needs it";
    require(test, assertion.getMsg());
  }
  if (AffineExpr divisor =
          isIntegerDivision(op) ? sizes.getIndex(op->getOperand(1)) : nullptr)
    require(algebra.equal(algebra.equal(divisor, zero), zero),
            "no divisor may be 0");
  for (OpResult result : op->getResults())
    for (AffineExpr size : sizes.getShape(result))
      if (size && !isa<scf::IfOp>(op))
        require(algebra.atMost(zero, size), "no size may be negative");

  auto getShape = [&](Value shaped) { return sizes.getShape(shaped); };
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::LinalgOp op) { requireOperands(op); })
      .Case<tensor::CastOp, memref::CastOp>([&](auto cast) {
        requireEqual(getShape(cast.getSource()), getShape(cast));
      })
      .Case<memref::CopyOp, bufferization::MaterializeInDestinationOp,
            linalg::SoftmaxOp>([&](Operation *copy) {
        requireEqual(getShape(copy->getOperand(0)),
                     getShape(copy->getOperand(1)));
      })
      .Case([&](tensor::ExpandShapeOp expand) {
        Shape shape = getShape(expand);
        for (auto [size, group] : llvm::zip(getShape(expand.getSrc()),
                                            expand.getReassociationIndices()))
          requireEqual(size, llvm::product_of(
                                 ArrayRef(shape).slice(group[0], group.size()),
                                 zero + 1));
      })
      .Case([&](tensor::ConcatOp concat) {
        for (Value input : concat.getInputs()) {
          Shape shape = getShape(input);
          shape[concat.getDim()] = {};
          requireEqual(shape, getShape(concat));
        }
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
          [&](auto slice) { requireSlice(slice.getSource(), slice); })
      .Case([&](tensor::InsertSliceOp slice) {
        requireSlice(slice.getDest(), slice);
        Shape shape;
        for (auto [dim, size] : llvm::enumerate(slice.getMixedSizes()))
          if (!slice.getDroppedDims()[dim])
            shape.push_back(sizes.getIndex(size));
        requireEqual(shape, getShape(slice.getSource()));
      })
      .Case<tensor::ExtractOp, memref::LoadOp>([&](auto read) {
        requireElement(read->getOperand(0), read.getIndices());
      })
      .Case<tensor::InsertOp, memref::StoreOp>([&](auto write) {
        requireElement(write->getOperand(1), write.getIndices());
      });
  return success();
}

LogicalResult Requirements::collect(func::FuncOp function) {
  WalkResult walk = function.getBody().walk([&](Operation *op) {
    return isAtTopLevel(op) ? WalkResult(add(op)) : WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();

  DenseSet<AffineExpr> met = {algebra.get(1)};
  for (Guard &guard : guards) {
    guard.condition = resolve(guard.condition);
    if (guard.condition == 0)
      return emitError(guard.loc)
             << "no sizes of the arguments can meet this: " << guard.reason;
  }
  llvm::erase_if(guards, [&](const Guard &guard) {
    return !met.insert(guard.condition).second;
  });
  return success();
}

} // namespace heddle
