#include "verify/reference/CpuAssertions.h"

#include "verify/reference/Signature.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using enum arith::CmpIPredicate;

namespace heddle::reference {
namespace {

/// Builds assertions just before one op.
class Asserter : public ImplicitLocOpBuilder {
public:
  explicit Asserter(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value get(OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(*this, getLoc(), index);
  }
  Value get(int64_t index) { return get(getIndexAttr(index)); }
  Value getSize(Value shaped, int64_t dimension) {
    return linalg::createOrFoldDimOp(*this, getLoc(), shaped, dimension);
  }
  Value compare(Value left, arith::CmpIPredicate predicate, Value right) {
    return createOrFold<arith::CmpIOp>(predicate, left, right);
  }

  void require(Value condition, StringRef message) {
    if (!matchPattern(condition, m_One()))
      cf::AssertOp::create(*this, condition, message);
  }

  /// That `count` elements from `first` on, `stride` apart, are in the buffer.
  void requireInside(Value buffer, int64_t dimension, Value first, Value count,
                     Value stride, StringRef message) {
    Value size = getSize(buffer, dimension);
    Value steps = createOrFold<arith::SubIOp>(count, get(1));
    Value last = createOrFold<arith::AddIOp>(
        first, createOrFold<arith::MulIOp>(steps, stride));
    Value inside = createOrFold<arith::AndIOp>(compare(first, ult, size),
                                               compare(last, ult, size));
    require(createOrFold<arith::SelectOp>(compare(count, sgt, get(0)), inside,
                                          compare(count, eq, get(0))),
            message);
  }
};

constexpr StringLiteral kOutOfBounds = "an access is out of bounds";

void assertInBounds(memref::SubViewOp slice) {
  Asserter b(slice);
  for (auto [dimension, offset, size, stride] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(),
                       slice.getMixedStrides()))
    b.requireInside(slice.getSource(), dimension, b.get(offset), b.get(size),
                    b.get(stride), "a slice is out of bounds");
}

/// A transfer masks the dimensions that it does not claim to be in bounds.
void assertInBounds(VectorTransferOpInterface transfer) {
  if (transfer.getMask() || !isa<MemRefType>(transfer.getShapedType()))
    return;
  Asserter b(transfer);
  SmallVector<int64_t> counts = transfer.getTransferChunkAccessed();
  for (auto [position, index] :
       llvm::enumerate(transfer.getPermutationMap().getResults()))
    if (auto dimension = dyn_cast<AffineDimExpr>(index);
        dimension && !transfer.isDimInBounds(position))
      counts[dimension.getPosition()] = 0;
  for (auto [dimension, index] : llvm::enumerate(transfer.getIndices()))
    b.requireInside(transfer.getBase(), dimension, index,
                    b.get(counts[dimension]), b.get(1), kOutOfBounds);
}

/// Upstream's verifier does the same for static sizes.
void assertCompoundIndicesInBounds(linalg::LinalgOp op) {
  if (!op.hasDynamicShape() || op.hasOnlyProjectedPermutations())
    return;
  Asserter b(op);
  SmallVector<OpFoldResult> lastTurn;
  Value isEmpty = arith::ConstantIntOp::create(b, 0, 1);
  for (Range range : op.createLoopRanges(b, b.getLoc())) {
    Value size = b.get(range.size);
    lastTurn.push_back(b.createOrFold<arith::SubIOp>(size, b.get(1)));
    isEmpty =
        b.createOrFold<arith::OrIOp>(isEmpty, b.compare(size, eq, b.get(0)));
  }
  for (OpOperand &operand : op->getOpOperands())
    for (auto [dimension, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      Value last = b.get(affine::makeComposedFoldedAffineApply(
          b, b.getLoc(), index, lastTurn));
      Value inside = b.compare(last, ult, b.getSize(operand.get(), dimension));
      b.require(b.createOrFold<arith::OrIOp>(isEmpty, inside), kOutOfBounds);
    }
}

void assertVersusZero(Operation *op, Value value,
                      arith::CmpIPredicate predicate, StringRef message) {
  if (!value.getType().isIntOrIndex())
    return;
  Asserter b(op);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(value.getType()));
  b.require(b.compare(value, predicate, zero), message);
}

void assertQuotientFits(Operation *division) {
  Type type = division->getResult(0).getType();
  if (!type.isIntOrIndex())
    return;
  Asserter b(division);
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto differs = [&](int operand, const APInt &number) {
    return b.compare(
        division->getOperand(operand), ne,
        arith::ConstantOp::create(b, b.getIntegerAttr(type, number)));
  };
  Value isNotLeast = differs(0, APInt::getSignedMinValue(width));
  b.require(b.createOrFold<arith::OrIOp>(isNotLeast,
                                         differs(1, APInt::getAllOnes(width))),
            "the least integer is divided by -1, which overflows");
}

} // namespace

void assertSizesAgree(ModuleOp module) {
  module.walk([](linalg::LinalgOp op) {
    if (!op.hasDynamicShape())
      return;
    Asserter b(op);
    SmallVector<Value> sizes(op.getNumLoops());
    for (OpOperand &operand : op->getOpOperands())
      for (auto [dimension, index] :
           llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults()))
        if (auto loop = dyn_cast<AffineDimExpr>(index)) {
          Value size = b.getSize(operand.get(), dimension);
          if (Value first = std::exchange(sizes[loop.getPosition()], size))
            b.require(b.compare(first, eq, size), kSizesDisagree);
        }
  });
}

void assertIsDefined(ModuleOp module) {
  assertSizesAgree(module);
  module.walk([](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<memref::SubViewOp, VectorTransferOpInterface>(
            [](auto access) { assertInBounds(access); })
        .Case<memref::LoadOp, memref::StoreOp>([](auto access) {
          Asserter b(access);
          for (auto [dimension, index] : llvm::enumerate(access.getIndices()))
            b.require(
                b.compare(index, ult, b.getSize(access.getMemRef(), dimension)),
                kOutOfBounds);
        })
        .Case<linalg::LinalgOp>(assertCompoundIndicesInBounds)
        .Case([](scf::ForOp loop) {
          assertVersusZero(loop, loop.getStep(), sgt,
                           "a loop does not advance");
        })
        .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
              arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(
            [](auto division) {
              assertVersusZero(division, division.getRhs(), ne,
                               "an integer is divided by zero");
              if (!isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(
                      *division))
                assertQuotientFits(division);
            });
  });
}

} // namespace heddle::reference
