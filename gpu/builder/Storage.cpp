#include "gpu/builder/Storage.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace heddle {

Storage Storage::getDense(int64_t buffer, Type elementType,
                          ArrayRef<AffineExpr> sizes, ArrayRef<unsigned> order,
                          int64_t pitchMultiple) {
  AffineExpr zero = getAffineConstantExpr(0, elementType.getContext());
  Storage storage = {buffer,
                     elementType,
                     zero,
                     llvm::to_vector(sizes),
                     llvm::to_vector(sizes),
                     zero + 1};
  for (unsigned i = sizes.size(); i-- > 0; pitchMultiple = 1) {
    unsigned dim = order.empty() ? i : order[i];
    storage.strides[dim] = storage.span;
    storage.span =
        storage.span * (sizes[dim].ceilDiv(pitchMultiple) * pitchMultiple);
  }
  return storage;
}

Storage Storage::getExternal(int64_t buffer, Value value, const Sizes &sizes) {
  Storage storage =
      getDense(buffer, getElementTypeOrSelf(value), sizes.getShape(value));
  if (ArrayRef<AffineExpr> layout = sizes.getLayout(value); !layout.empty()) {
    storage.strides.assign(layout.drop_back());
    storage.offset = layout.back();
  }
  return storage;
}

SmallVector<AffineExpr> Storage::locate(ArrayRef<AffineExpr> at) const {
  if (!arrangement)
    return llvm::to_vector(at);
  return llvm::map_to_vector(arrangement.getResults(), [&](AffineExpr index) {
    return index.replaceDims(at);
  });
}

AffineExpr Storage::getDistance(ArrayRef<AffineExpr> place) const {
  AffineExpr sum = getAffineConstantExpr(0, elementType.getContext());
  for (auto [index, stride] : llvm::zip(place, strides))
    sum = sum + index * stride;
  return sum;
}

} // namespace heddle
