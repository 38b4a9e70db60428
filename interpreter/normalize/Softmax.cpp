// `linalg.softmax` holds a sum, but has no body to widen, so the whole op is
// done in f32. Upstream takes it apart only on tensors.

#include "interpreter/normalize/Rewriting.h"
#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace heddle::interpreter {

void widenSoftmaxes(ModuleOp payload) {
  payload.walk([](linalg::SoftmaxOp op) {
    Value input = op.getInput(), output = op.getOutput();
    Type element = getElementTypeOrSelf(output);
    bool isOnBuffers = op.hasPureBufferSemantics();
    bool isNarrow = isNarrowFloat(element);
    if (getElementTypeOrSelf(input) != element ||
        !(isOnBuffers || (isNarrow && op.hasPureTensorSemantics())))
      return;

    OpBuilder b(op);
    Location loc = op.getLoc();
    if (isOnBuffers)
      input = bufferization::ToTensorOp::create(
          b, loc, memref::getTensorTypeFromMemRefType(input.getType()), input,
          /*restrict=*/true);
    Value like = isOnBuffers ? input : output;
    Value wide = createLike(b, loc, like, isNarrow ? b.getF32Type() : element);
    if (isNarrow)
      input = convertFloats(b, loc, input, wide);
    auto softmax = linalg::SoftmaxOp::create(b, loc, wide.getType(), input,
                                             wide, op.getDimension());
    softmax->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    Value result = softmax->getResult(0);
    if (isNarrow)
      result = convertFloats(b, loc, result, createLike(b, loc, like, element));

    if (isOnBuffers)
      bufferization::MaterializeInDestinationOp::create(
          b, loc, Type(), result, output, /*restrict=*/false,
          /*writable=*/true);
    else
      op->getResult(0).replaceAllUsesWith(result);
    eraseWithProducers(op);
  });
}

} // namespace heddle::interpreter
