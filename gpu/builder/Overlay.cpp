#include "gpu/builder/Overlay.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

void requireBelow(OpBuilder &b, Location loc, Value index, Value limit) {
  // As an unsigned number, a negative index is too large.
  Value isInside =
      arith::CmpIOp::create(b, loc, arith::CmpIPredicate::ult, index, limit);
  cf::AssertOp::create(b, loc, isInside, "an index lies outside its tensor");
}

/// Stops the kernel unless the slice is empty, or its ends are within `whole`.
static void requireInside(ImplicitLocOpBuilder &at, ArrayRef<Range> slice,
                          Value whole) {
  auto get = [&](OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(at, at.getLoc(), index);
  };
  Value zero = get(at.getIndexAttr(0)), one = get(at.getIndexAttr(1));
  Value least = one;
  for (const Range &range : slice)
    least = at.createOrFold<arith::MinSIOp>(least, get(range.size));
  Value hasElements =
      at.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ne, least, zero);
  scf::IfOp::create(at, hasElements, [&](OpBuilder &b, Location loc) {
    for (auto [dim, range] : llvm::enumerate(slice)) {
      auto get = [&](OpFoldResult index) {
        return getValueOrCreateConstantIndexOp(b, loc, index);
      };
      Value limit = b.createOrFold<tensor::DimOp>(loc, whole, dim);
      Value first = get(range.offset);
      Value steps = arith::SubIOp::create(b, loc, get(range.size), one);
      Value reach = arith::MulIOp::create(b, loc, steps, get(range.stride));
      requireBelow(b, loc, first, limit);
      requireBelow(b, loc, arith::AddIOp::create(b, loc, first, reach), limit);
    }
    scf::YieldOp::create(b, loc);
  });
}

/// A fill needs no memory.
static Value fetch(OpBuilder &b, Location loc, Value tensor,
                   ValueRange indices) {
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  if (fill && fill.value().getType() == getElementTypeOrSelf(tensor))
    return fill.value();
  return tensor::ExtractOp::create(b, loc, tensor, indices);
}

/// An op with no inputs, that gives each element of `init` a new value.
static Value
createGeneric(OpBuilder &b, Location loc, Value init,
              function_ref<void(OpBuilder &, Location, ValueRange)> body) {
  int64_t rank = cast<ShapedType>(init.getType()).getRank();
  return linalg::GenericOp::create(b, loc, init.getType(), ValueRange(), init,
                                   b.getMultiDimIdentityMap(rank),
                                   SmallVector<utils::IteratorType>(
                                       rank, utils::IteratorType::parallel),
                                   body)
      .getResult(0);
}

/// `base` with `piece` in a slice of it. The piece lacks the `dropped`
/// dimensions.
static Value insert(OpBuilder &b, Location loc, Value piece, Value base,
                    ArrayRef<Range> slice, const llvm::SmallBitVector &dropped,
                    bool isGuarded) {
  auto body = [&](OpBuilder &b, Location loc, ValueRange under) {
    ImplicitLocOpBuilder at(loc, b);
    auto get = [&](OpFoldResult index) {
      return getValueOrCreateConstantIndexOp(at, loc, index);
    };
    if (!isGuarded)
      requireInside(at, slice, base);
    Value isInside = arith::ConstantIntOp::create(at, 1, /*width=*/1);
    auto require = [&](arith::CmpIPredicate predicate, Value lhs, Value rhs) {
      isInside = arith::AndIOp::create(
          at, isInside, arith::CmpIOp::create(at, predicate, lhs, rhs));
    };
    SmallVector<Value> indices;
    for (auto [dim, range] : llvm::enumerate(slice)) {
      Value distance = arith::SubIOp::create(
          at, linalg::IndexOp::create(at, dim), get(range.offset));
      Value stride = get(range.stride);
      Value index = at.createOrFold<arith::DivSIOp>(distance, stride);
      require(arith::CmpIPredicate::eq, distance,
              at.createOrFold<arith::MulIOp>(index, stride));
      // As an unsigned number, a negative index is too large.
      require(arith::CmpIPredicate::ult, index, get(range.size));
      if (!dropped[dim])
        indices.push_back(index);
    }
    auto choice = scf::IfOp::create(
        at, isInside,
        [&](OpBuilder &b, Location loc) {
          scf::YieldOp::create(b, loc, fetch(b, loc, piece, indices));
        },
        [&](OpBuilder &b, Location loc) {
          scf::YieldOp::create(b, loc, under);
        });
    linalg::YieldOp::create(at, choice.getResults());
  };
  return createGeneric(b, loc, base, body);
}

Value overlay(OpBuilder &b, tensor::InsertSliceOp op, bool isGuarded) {
  return insert(b, op.getLoc(), op.getSource(), op.getDest(),
                getOrCreateRanges(op, b, op.getLoc()), op.getDroppedDims(),
                isGuarded);
}

Value gather(OpBuilder &b, tensor::ExtractSliceOp op) {
  SmallVector<Range> slice = getOrCreateRanges(op, b, op.getLoc());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  SmallVector<OpFoldResult> sizes;
  for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
    if (!dropped[dim])
      sizes.push_back(size);
  Value empty = tensor::EmptyOp::create(b, op.getLoc(), sizes,
                                        op.getType().getElementType());
  return createGeneric(
      b, op.getLoc(), empty, [&](OpBuilder &b, Location loc, ValueRange) {
        ImplicitLocOpBuilder at(loc, b);
        requireInside(at, slice, op.getSource());
        SmallVector<Value> indices;
        int64_t loop = 0;
        for (auto [dim, range] : llvm::enumerate(slice)) {
          Value index = getValueOrCreateConstantIndexOp(at, loc, range.offset);
          if (!dropped[dim]) {
            Value stride =
                getValueOrCreateConstantIndexOp(at, loc, range.stride);
            index = arith::AddIOp::create(
                at, index,
                arith::MulIOp::create(at, linalg::IndexOp::create(at, loop++),
                                      stride));
          }
          indices.push_back(index);
        }
        linalg::YieldOp::create(at, fetch(at, loc, op.getSource(), indices));
      });
}

} // namespace heddle
