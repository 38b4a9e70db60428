// The element types that a buffer can have.

#ifndef HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H
#define HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H

#include <cstddef>
#include <optional>
#include <string_view>

namespace heddle::runtime {

/// An `I1` takes a whole byte.
enum class ElementType {
  F16,
  BF16,
  F32,
  F64,
  F8E4M3FN,
  F8E5M2,
  F8E4M3FNUZ,
  F8E5M2FNUZ,
  I1,
  I8,
  I16,
  I32,
  I64,
};

/// MLIR's spelling, such as "f8E4M3FN".
std::string_view getName(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);

int getByteWidth(ElementType type);
bool isFloat(ElementType type);

double loadElement(ElementType type, const std::byte *from);
/// Rounds to the nearest value of the type, ties to even.
void storeElement(ElementType type, std::byte *to, double value);

/// The byte to fill unwritten memory with: it makes each float a NaN, and each
/// integer a value that is unlikely to be right.
std::byte getPoisonByte(ElementType type);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H
