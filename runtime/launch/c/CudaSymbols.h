// The CUDA driver's functions, for a program that finds them at run time. A
// bundle's C file links them instead, and leaves this file out.

#ifndef HEDDLE_RUNTIME_LAUNCH_C_CUDASYMBOLS_H
#define HEDDLE_RUNTIME_LAUNCH_C_CUDASYMBOLS_H

#include "runtime/launch/c/Launcher.h"

#include <cuda.h>

// All that Cuda.c calls. Each is in the driver of CUDA 12.0.
#define HEDDLE_CUDA_SYMBOLS(X)                                                 \
  X(cuCtxGetCurrent)                                                           \
  X(cuCtxGetDevice)                                                            \
  X(cuCtxPopCurrent)                                                           \
  X(cuCtxPushCurrent)                                                          \
  X(cuDeviceGet)                                                               \
  X(cuDeviceGetAttribute)                                                      \
  X(cuDeviceGetName)                                                           \
  X(cuDevicePrimaryCtxRelease)                                                 \
  X(cuDevicePrimaryCtxRetain)                                                  \
  X(cuFuncGetAttribute)                                                        \
  X(cuFuncSetAttribute)                                                        \
  X(cuGetErrorName)                                                            \
  X(cuGetErrorString)                                                          \
  X(cuInit)                                                                    \
  X(cuLaunchKernelEx)                                                          \
  X(cuMemAlloc)                                                                \
  X(cuMemFree)                                                                 \
  X(cuMemcpyHtoDAsync)                                                         \
  X(cuModuleGetFunction)                                                       \
  X(cuModuleLoadDataEx)                                                        \
  X(cuModuleUnload)                                                            \
  X(cuOccupancyMaxActiveClusters)                                              \
  X(cuStreamCreate)                                                            \
  X(cuStreamDestroy)                                                           \
  X(cuStreamSynchronize)                                                       \
  X(cuTensorMapEncodeTiled)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define HEDDLE_CUDA_MEMBER(function) void *function;
#define HEDDLE_DRIVER(function)                                                \
  ((__typeof__(function) *)launcherCudaSymbols.function)

#ifdef __cplusplus
namespace heddle::runtime::launcher {
extern "C" {
#endif

typedef struct {
  HEDDLE_CUDA_SYMBOLS(HEDDLE_CUDA_MEMBER)
} CudaSymbols;

// The program defines it, and fills it before it uses the driver.
extern CudaSymbols launcherCudaSymbols;
extern const Driver launcherCuda;

#ifdef __cplusplus
}
} // namespace heddle::runtime::launcher
#endif

#endif // HEDDLE_RUNTIME_LAUNCH_C_CUDASYMBOLS_H
