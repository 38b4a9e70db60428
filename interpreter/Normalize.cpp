#include "interpreter/Normalize.h"

#include "interpreter/SimplifyShapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::interpreter {
namespace {

/// Erases the op, and whatever computed values for it alone.
void eraseWithProducers(Operation *root) {
  SetVector<Operation *> dead;
  dead.insert(root);
  while (!dead.empty()) {
    Operation *op = dead.pop_back_val();
    SmallVector<Operation *> producers;
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp())
        producers.push_back(producer);
    op->erase();
    for (Operation *producer : producers)
      if (isOpTriviallyDead(producer))
        dead.insert(producer);
  }
}

/// `acc + a * b` in a float narrower than f32: returns the product, or null.
arith::MulFOp matchNarrowProduct(LinalgOp op) {
  auto add = op.getBlock()
                 ->getTerminator()
                 ->getOperand(0)
                 .getDefiningOp<arith::AddFOp>();
  Value sum = op.getRegionOutputArgs().front();
  if (!add || !isa<FloatType>(add.getType()) ||
      add.getType().getIntOrFloatBitWidth() >= 32 ||
      !llvm::is_contained(add->getOperands(), sum))
    return nullptr;
  return (add.getLhs() == sum ? add.getRhs() : add.getLhs())
      .getDefiningOp<arith::MulFOp>();
}

/// An uninitialized tensor or buffer with the shape of `like`.
Value createLike(OpBuilder &b, Location loc, Value like, Type element) {
  if (isa<MemRefType>(like.getType()))
    return memref::AllocOp::create(b, loc, memref::getMixedSizes(b, loc, like),
                                   element);
  return tensor::EmptyOp::create(b, loc, tensor::getMixedSizes(b, loc, like),
                                 element);
}

/// Extends or truncates each element, and returns where the result is.
template <typename Cast>
Value convert(OpBuilder &b, Location loc, Value from, Value to) {
  auto type = cast<ShapedType>(to.getType());
  SmallVector<Type> resultTypes(isa<TensorType>(type) ? 1 : 0, type);
  auto generic = linalg::GenericOp::create(
      b, loc, resultTypes, from, to,
      SmallVector<AffineMap>(2, b.getMultiDimIdentityMap(type.getRank())),
      SmallVector<utils::IteratorType>(type.getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &b, Location loc, ValueRange elements) {
        Value element =
            Cast::create(b, loc, type.getElementType(), elements[0]);
        linalg::YieldOp::create(b, loc, element);
      });
  return resultTypes.empty() ? to : generic.getResult(0);
}

/// The accumulator's initial value in f32. A fill stays a fill.
Value widenInit(OpBuilder &b, Location loc, Value init) {
  Type f32 = b.getF32Type();
  auto fill = init.getDefiningOp<linalg::FillOp>();
  if (!fill || fill.value().getType() != getElementTypeOrSelf(init))
    return convert<arith::ExtFOp>(b, loc, init, createLike(b, loc, init, f32));
  Value scalar =
      b.createOrFold<arith::ExtFOp>(fill.getLoc(), f32, fill.value());
  Value empty = createLike(b, fill.getLoc(), fill.output(), f32);
  return linalg::FillOp::create(b, fill.getLoc(), scalar, empty).getResult(0);
}

/// The value before any exact widening.
Value skipExtension(Value factor) {
  auto extension = factor.getDefiningOp<arith::ExtFOp>();
  return extension ? extension.getIn() : factor;
}

/// A copy of `op` that accumulates into `init`, with the old body. A named op's
/// body follows from its types, so one that rounds its inputs becomes generic.
LinalgOp copyWithInit(OpBuilder &b, LinalgOp op, arith::MulFOp product,
                      Value init) {
  SmallVector<Type> resultTypes(op->getNumResults(), init.getType());
  if (llvm::all_of(product->getOperands(), [](Value factor) {
        return isa<BlockArgument>(skipExtension(factor));
      })) {
    auto copy = cast<LinalgOp>(b.clone(*op));
    copy.getDpsInitOperand(0)->set(init);
    for (Value result : copy->getResults())
      result.setType(init.getType());
    return copy;
  }
  auto generic = linalg::GenericOp::create(
      b, op.getLoc(), resultTypes, op.getDpsInputs(), init,
      op.getIndexingMapsArray(), op.getIteratorTypesArray());
  b.cloneRegionBefore(op->getRegion(0), generic.getRegion(),
                      generic.getRegion().end());
  return generic;
}

void widenBody(LinalgOp op) {
  Operation *yield = op.getBlock()->getTerminator();
  Operation *narrowSum = yield->getOperand(0).getDefiningOp();
  arith::MulFOp narrowProduct = matchNarrowProduct(op);
  OpBuilder b(yield);
  Location loc = narrowSum->getLoc();
  auto widen = [&](Value factor) -> Value {
    return arith::ExtFOp::create(b, loc, b.getF32Type(), skipExtension(factor));
  };

  Value sum = op.getRegionOutputArgs().front();
  sum.setType(b.getF32Type());
  Value lhs = widen(narrowProduct.getLhs());
  Value rhs = widen(narrowProduct.getRhs());
  Value product = arith::MulFOp::create(b, loc, lhs, rhs);
  yield->setOperand(0, arith::AddFOp::create(b, loc, sum, product));
  eraseWithProducers(narrowSum);
}

void widenAccumulator(LinalgOp op, arith::MulFOp product) {
  OpBuilder b(op);
  Location loc = op.getLoc();
  Value init = op.getDpsInits()[0];
  Value wideInit = widenInit(b, loc, init);
  LinalgOp wide = copyWithInit(b, op, product, wideInit);
  widenBody(wide);

  if (op->getNumResults() == 0) {
    convert<arith::TruncFOp>(b, loc, wideInit, init);
    memref::DeallocOp::create(b, loc, wideInit);
  } else {
    auto fill = init.getDefiningOp<linalg::FillOp>();
    Value empty = createLike(b, loc, fill ? fill.output() : init,
                             getElementTypeOrSelf(init));
    op->getResult(0).replaceAllUsesWith(
        convert<arith::TruncFOp>(b, loc, wide->getResult(0), empty));
  }
  eraseWithProducers(op);
}

bool isEmpty(LinalgOp op) {
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
    // A compound index into no elements is out of bounds, not empty.
    return llvm::is_contained(op.getShape(&operand), 0) &&
           op.getMatchingIndexingMap(&operand).isProjectedPermutation();
  });
}

void foldEmpty(LinalgOp op) {
  for (OpResult result : op->getResults())
    result.replaceAllUsesWith(op.getDpsInits()[result.getResultNumber()]);
  eraseWithProducers(op);
}

bool isContraction(LinalgOp op) {
  return op.getNumDpsInputs() == 2 && op.getNumDpsInits() == 1 &&
         op.getNumReductionLoops() != 0 &&
         linalg::isaContractionOpInterface(op);
}

struct NormalizePass : PassWrapper<NormalizePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NormalizePass)

  StringRef getArgument() const override { return "heddle-normalize"; }
  StringRef getDescription() const override {
    return "Widen narrow accumulators to f32, and fold away empty ops";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<linalg::LinalgDialect>();
  }
  void runOnOperation() override { normalize(getOperation()); }
};

} // namespace

bool normalize(ModuleOp payload) {
  simplifyShapes(payload);
  // The linalg dialect has loaded every other that this creates ops of. A walk
  // allows for erasing the op that it is at, and those before it.
  bool hadEmptyOps = false;
  payload.walk([&](LinalgOp op) {
    if (isEmpty(op)) {
      foldEmpty(op);
      hadEmptyOps = true;
    } else if (isContraction(op)) {
      if (arith::MulFOp product = matchNarrowProduct(op))
        widenAccumulator(op, product);
    }
  });
  return hadEmptyOps;
}

void registerNormalizePass() { PassRegistration<NormalizePass>(); }

} // namespace heddle::interpreter
