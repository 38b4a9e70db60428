// The tensors that a payload holds in its own text.

#include "verify/reference/Constants.h"

#include "verify/reference/ScalarOps.h"
#include "verify/reference/Signature.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace heddle::reference {

std::optional<LazyTensor> readConstant(Attribute attribute) {
  auto elements = dyn_cast_if_present<ElementsAttr>(attribute);
  if (!elements)
    return std::nullopt;
  auto type = getBufferType(elements.getElementType());
  if (!type)
    return std::nullopt;
  PointRef shape = elements.getShapedType().getShape();

  ArrayRef<char> bytes;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    bytes = resource.getData();
  } else if (auto dense = dyn_cast<DenseElementsAttr>(attribute)) {
    if (dense.isSplat())
      return LazyTensor::splat(shape,
                               getNumber(dense.getSplatValue<Attribute>()));
    // These are packed, eight to a byte.
    if (type == runtime::ElementType::I1)
      return LazyTensor(shape, [=](PointRef point) {
        return double(dense.getValues<bool>()[getRowMajorIndex(shape, point)]);
      });
    bytes = dense.getRawData();
  }
  int64_t width = runtime::getByteWidth(*type);
  if (std::ssize(bytes) != elements.getNumElements() * width)
    return std::nullopt;
  return viewBytes(*type, shape,
                   reinterpret_cast<const std::byte *>(bytes.data()));
}

} // namespace heddle::reference
