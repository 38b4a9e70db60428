#include "transforms/CreateMap.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

Value createMap(ImplicitLocOpBuilder &b, Value like, Type element,
                ValueRange inputs, SmallVector<AffineMap> maps,
                function_ref<Value(ValueRange)> body) {
  Value empty = tensor::EmptyOp::create(
      b, tensor::getMixedSizes(b, b.getLoc(), like), element);
  int64_t rank = cast<ShapedType>(like.getType()).getRank();
  maps.resize(inputs.size() + 1, b.getMultiDimIdentityMap(rank));
  return linalg::GenericOp::create(
             b, empty.getType(), inputs, empty, maps,
             SmallVector<utils::IteratorType>(rank,
                                              utils::IteratorType::parallel),
             [&](OpBuilder &, Location, ValueRange elements) {
               linalg::YieldOp::create(b, body(elements));
             })
      .getResult(0);
}

} // namespace heddle
