// Calls to the CUDA driver, which is loaded by the first of them.

#ifndef HEDDLE_RUNTIME_CUDA_DRIVER_H
#define HEDDLE_RUNTIME_CUDA_DRIVER_H

#include "support/SharedLibrary.h"

#include <cuda.h>

namespace heddle::runtime::cuda {

const SharedLibrary &getDriver();

/// Such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
std::string describe(CUresult result);

/// Throws unless the call succeeded.
void check(CUresult result, const char *call);

} // namespace heddle::runtime::cuda

#define HEDDLE_CUDA(name) HEDDLE_SYMBOL(cuda::getDriver(), name)
#define HEDDLE_CUDA_CALL(name, ...)                                            \
  cuda::check(HEDDLE_CUDA(name)(__VA_ARGS__), #name)

#endif // HEDDLE_RUNTIME_CUDA_DRIVER_H
