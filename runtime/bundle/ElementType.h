// The element types that a buffer can have.

#ifndef HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H
#define HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H

#include <cstddef>
#include <optional>
#include <string_view>

namespace heddle::runtime {

/// An element that is narrower than a byte lies in the low bits of one. Only in
/// a device's memory may several share it: see Image.h.
enum class ElementType {
  F16,
  BF16,
  F32,
  F64,
  F8E4M3FN,
  F8E5M2,
  F8E4M3FNUZ,
  F8E5M2FNUZ,
  F8E8M0FNU,
  F4E2M1FN,
  I1,
  I2,
  I4,
  I8,
  I16,
  I32,
  I64,
};

/// MLIR's spelling, such as "f8E4M3FN".
std::string_view getName(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);

/// At least 1.
int getByteWidth(ElementType type);
int getBitWidth(ElementType type);
/// How many elements of an argument or a result share a byte. It is 1 for an
/// `I1`, and for all that have 8 bits or more.
int getPacking(ElementType type);
bool isFloat(ElementType type);

double loadElement(ElementType type, const std::byte *from);
/// Rounds to the nearest value of the type, ties to even. An `F4E2M1FN`
/// saturates, and takes a NaN for 6. An `F8E8M0FNU` is the power of two that is
/// nearest to the magnitude, and its ties go up.
void storeElement(ElementType type, std::byte *to, double value);

/// The byte to fill unwritten memory with: it makes each float a NaN if it has
/// one, and anything else a value that is unlikely to be right.
std::byte getPoisonByte(ElementType type);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_ELEMENTTYPE_H
