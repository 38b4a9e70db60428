#include "tools/bench/VendorLibrary.h"

#include "support/Message.h"
#include "tools/bench/CublasLt.h"
#include "tools/bench/HipblasLt.h"
#include "tools/bench/Rocblas.h"

namespace heddle::runtime {

std::unique_ptr<VendorLibrary> openVendorLibrary(Device &device,
                                                 const Gemm &gemm) {
  bool isNvidia = device.getProperties().architecture.starts_with("sm_");
  if constexpr (HEDDLE_HAS_CUDA)
    if (isNvidia)
      return cuda::openCublasLt(device);
  if constexpr (HEDDLE_HAS_HIP)
    if (!isNvidia) {
      // As PyTorch does, leave to rocBLAS what hipBLASLt cannot do.
      try {
        std::unique_ptr<VendorLibrary> library = hip::openHipblasLt(device);
        library->getAlgorithms(gemm, VendorLibrary::Rounding::Any);
        return library;
      } catch (const Error &) {
        return hip::openRocblas(device.getStream());
      }
    }
  fail("this Heddle was built without a library for the ", device.describe());
}

} // namespace heddle::runtime
