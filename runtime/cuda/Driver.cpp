// Loads the CUDA driver, and words its errors.

#include "runtime/cuda/Driver.h"

#include "support/Message.h"

namespace heddle::runtime::cuda {

const SharedLibrary &getDriver() {
  static const SharedLibrary driver("the CUDA driver", {"libcuda.so.1"});
  return driver;
}

std::string describe(CUresult result) {
  const char *name = nullptr, *meaning = nullptr;
  if (HEDDLE_CUDA(cuGetErrorName)(result, &name) != CUDA_SUCCESS ||
      HEDDLE_CUDA(cuGetErrorString)(result, &meaning) != CUDA_SUCCESS)
    return concat("CUDA error ", static_cast<int>(result));
  return concat(meaning, " (", name, ")");
}

void check(CUresult result, const char *call) {
  if (result != CUDA_SUCCESS)
    fail(call, " failed: ", describe(result));
}

} // namespace heddle::runtime::cuda
