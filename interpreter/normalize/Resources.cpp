// MLIR does not say how a resource holds elements that are narrower than a
// byte, and exporters differ. A `dense` constant has one form.

#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace heddle::interpreter {

void unpackResources(ModuleOp payload) {
  payload.walk([](arith::ConstantOp op) {
    auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
    if (!resource || !resource.getElementType().isIntOrFloat())
      return;
    int64_t bits = resource.getElementType().getIntOrFloatBitWidth();
    if (bits != 2 && bits != 4)
      return;
    ArrayRef<char> data = resource.getData();
    int64_t count = resource.getNumElements();
    int64_t packing = std::ssize(data) == count ? 1 : 8 / bits;
    if (std::ssize(data) != llvm::divideCeilSigned(count, packing))
      return;
    std::vector<char> elements(count);
    for (auto [index, element] : llvm::enumerate(elements))
      element = char(uint8_t(data[index / packing]) >> index % packing * bits &
                     ((1 << bits) - 1));
    op.setValueAttr(
        DenseElementsAttr::getFromRawBuffer(resource.getType(), elements));
  });
}

} // namespace heddle::interpreter
