// The matrix product of the library that comes with a GPU: the rival in a
// benchmark, and a second opinion on a result.

#ifndef HEDDLE_TOOLS_BENCH_VENDORLIBRARY_H
#define HEDDLE_TOOLS_BENCH_VENDORLIBRARY_H

#include "runtime/launch/Device.h"
#include "tools/bench/Gemm.h"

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

/// The one to compare this product with. It must outlive its algorithms, and
/// any graph that has recorded them. Throws if none is installed.
std::unique_ptr<VendorLibrary> openVendorLibrary(Device &device,
                                                 const Gemm &gemm);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_BENCH_VENDORLIBRARY_H
