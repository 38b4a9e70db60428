// The matrix product of the library that comes with a GPU: the rival in a
// benchmark, and a second opinion on a result.

#ifndef HEDDLE_RUNTIME_VENDORLIBRARY_H
#define HEDDLE_RUNTIME_VENDORLIBRARY_H

#include "runtime/Gemm.h"

#include <functional>

namespace heddle::runtime {

class VendorLibrary {
public:
  /// Queues the product, given the device address of each of the manifest's
  /// buffers.
  using Algorithm = std::function<void(std::span<std::byte *const> buffers)>;

  enum class Rounding {
    /// The library may round partial sums to the result's type.
    Any,
    /// Partial sums keep the accumulator's type.
    Once,
  };

  virtual ~VendorLibrary() = default;

  /// With its version, such as "cuBLASLt 13.1.0".
  virtual std::string getName() const = 0;

  /// The library's first choices, in its order. Throws if it has none.
  virtual std::vector<Algorithm> getAlgorithms(const Gemm &gemm,
                                               Rounding rounding) = 0;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_VENDORLIBRARY_H
