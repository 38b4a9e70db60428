// The HIP runtime's functions, for a program that finds them at run time. A
// bundle's C file links them instead, and leaves this file out.

#ifndef HEDDLE_RUNTIME_LAUNCH_C_HIPSYMBOLS_H
#define HEDDLE_RUNTIME_LAUNCH_C_HIPSYMBOLS_H

#include "runtime/launch/c/Launcher.h"

#include <hip/hip_runtime_api.h>

// All that Hip.c calls.
#define HEDDLE_HIP_SYMBOLS(X)                                                  \
  X(hipFree)                                                                   \
  X(hipGetDevice)                                                              \
  X(hipGetDeviceProperties)                                                    \
  X(hipGetErrorName)                                                           \
  X(hipMalloc)                                                                 \
  X(hipMemcpyAsync)                                                            \
  X(hipModuleGetFunction)                                                      \
  X(hipModuleLaunchKernel)                                                     \
  X(hipModuleLoadData)                                                         \
  X(hipModuleUnload)                                                           \
  X(hipRuntimeGetVersion)                                                      \
  X(hipSetDevice)                                                              \
  X(hipStreamCreateWithFlags)                                                  \
  X(hipStreamDestroy)                                                          \
  X(hipStreamSynchronize)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define HEDDLE_HIP_MEMBER(function) void *function;
#define HEDDLE_DRIVER(function)                                                \
  ((__typeof__(function) *)launcherHipSymbols.function)

#ifdef __cplusplus
namespace heddle::runtime::launcher {
extern "C" {
#endif

typedef struct {
  HEDDLE_HIP_SYMBOLS(HEDDLE_HIP_MEMBER)
} HipSymbols;

// The program defines it, and fills it before it uses the driver.
extern HipSymbols launcherHipSymbols;
extern const Driver launcherHip;

#ifdef __cplusplus
}
} // namespace heddle::runtime::launcher
#endif

#endif // HEDDLE_RUNTIME_LAUNCH_C_HIPSYMBOLS_H
