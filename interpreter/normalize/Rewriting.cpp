#include "interpreter/normalize/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;

namespace heddle::interpreter {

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

bool isNarrowFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() < 32;
}

Value createLike(OpBuilder &b, Location loc, Value like, Type element) {
  if (isa<MemRefType>(like.getType()))
    return memref::AllocOp::create(b, loc, memref::getMixedSizes(b, loc, like),
                                   element);
  // To ask a result for its sizes would be one more use of it, which would keep
  // it from being fused.
  while (auto op = like.getDefiningOp<DestinationStyleOpInterface>())
    like = op.getTiedOpOperand(cast<OpResult>(like))->get();
  auto type = cast<RankedTensorType>(like.getType());
  SmallVector<Value> sizes;
  if (auto empty = like.getDefiningOp<tensor::EmptyOp>())
    sizes = empty.getDynamicSizes();
  else
    sizes = tensor::createDynamicDimValues(b, loc, like);
  return tensor::EmptyOp::create(b, loc, type.clone(element), sizes);
}

Value convertFloats(OpBuilder &b, Location loc, Value from, Value to) {
  auto type = cast<ShapedType>(to.getType());
  SmallVector<Type> resultTypes(isa<TensorType>(type) ? 1 : 0, type);
  auto generic = linalg::GenericOp::create(
      b, loc, resultTypes, from, to,
      SmallVector<AffineMap>(2, b.getMultiDimIdentityMap(type.getRank())),
      SmallVector<utils::IteratorType>(type.getRank(),
                                       utils::IteratorType::parallel),
      [&](OpBuilder &b, Location loc, ValueRange elements) {
        linalg::YieldOp::create(b, loc,
                                convertScalarToDtype(b, loc, elements[0],
                                                     type.getElementType(),
                                                     /*isUnsignedCast=*/false));
      });
  return resultTypes.empty() ? to : generic.getResult(0);
}

} // namespace heddle::interpreter
