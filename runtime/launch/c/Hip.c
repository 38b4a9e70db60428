// The launcher's `Driver` for AMD's GPUs.

#include "runtime/launch/c/HipSymbols.h"

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

// Calls the driver, even after a failure.
#define DO(outcome, function, ...)                                             \
  check(outcome, HEDDLE_DRIVER(function)(__VA_ARGS__), #function)
// Calls the driver, unless something has failed. True if all is still well.
#define TRY(outcome, function, ...)                                            \
  ((outcome)->status == kOk &&                                                 \
   check(outcome, HEDDLE_DRIVER(function)(__VA_ARGS__), #function))

static bool check(Outcome *outcome, hipError_t error, const char *call) {
  if (error != hipSuccess)
    launcherFail(outcome,
                 error == hipErrorOutOfMemory ? kOutOfMemory : kDriverError,
                 "%s failed: %s (%d)", call,
                 HEDDLE_DRIVER(hipGetErrorName)(error), (int)error);
  return error == hipSuccess;
}

static void openGpu(Outcome *outcome, Gpu *gpu) {
  (void)TRY(outcome, hipGetDevice, &gpu->device);
}

static void identify(Outcome *outcome, Gpu *gpu) {
  // The first to load version 5 of the code object, as `HIP_VERSION` has it.
  const int leastVersion = 50300000;
  int version = 0;
  if (TRY(outcome, hipRuntimeGetVersion, &version) && version < leastVersion)
    launcherFail(outcome, kUnsupportedGpu,
                 "this is HIP %d.%d, which cannot load Heddle's code; use that "
                 "of ROCm 5.3 or later",
                 version / 10000000, version / 100000 % 100);
  // Later runtimes keep each layout of this struct under a symbol of its own.
  hipDeviceProp_t found;
  if (!TRY(outcome, hipGetDeviceProperties, &found, gpu->device))
    return;
  snprintf(gpu->name, sizeof gpu->name, "%s", found.name);
  // Such as "gfx942:sramecc+:xnack-".
  snprintf(gpu->architecture, sizeof gpu->architecture, "%.*s",
           (int)strcspn(found.gcnArchName, ":"), found.gcnArchName);
  // From gfx1010 on, HIP counts workgroup processors, of two compute units
  // each.
  bool isRdna = strlen(gpu->architecture) == strlen("gfx1010");
  gpu->multiprocessors = found.multiProcessorCount * (isRdna ? 2 : 1);
  gpu->l2Bytes = found.l2CacheSize;
}

// A device holds nothing to give back.
static void closeGpu(Outcome *outcome, const Gpu *gpu) {
  (void)outcome;
  (void)gpu;
}

static bool enter(Outcome *outcome, const Gpu *gpu, int *before) {
  return TRY(outcome, hipGetDevice, before) &&
         (*before == gpu->device || TRY(outcome, hipSetDevice, gpu->device));
}

static void leave(Outcome *outcome, const Gpu *gpu, int before) {
  if (before != gpu->device)
    DO(outcome, hipSetDevice, before);
}

static void *loadCode(Outcome *outcome, const Gpu *gpu,
                      const Function *function) {
  if (!function->hsaco)
    launcherFail(outcome, kUnsupportedGpu,
                 "the %s (%s) needs the HSACO, which the bundle lacks; compile "
                 "it again",
                 gpu->name, gpu->architecture);
  hipModule_t code = NULL;
  return TRY(outcome, hipModuleLoadData, &code, function->hsaco) ? code : NULL;
}

static void unloadCode(Outcome *outcome, void *code) {
  DO(outcome, hipModuleUnload, code);
}

static void loadKernel(Outcome *outcome, const Gpu *gpu, void *code,
                       const Kernel *kernel, LoadedKernel *loaded) {
  (void)gpu;
  for (int axis = 0; axis < 3; ++axis)
    if (kernel->cluster[axis] > 1)
      launcherFail(outcome, kUnsupportedGpu, "AMD's GPUs have no clusters");
  for (int i = 0; i < kernel->parameterCount; ++i)
    if (kernel->parameters[i].kind == kTensorMap)
      launcherFail(outcome, kUnsupportedGpu, "AMD's GPUs have no tensor maps");
  hipFunction_t function = NULL;
  (void)TRY(outcome, hipModuleGetFunction, &function, code, kernel->name);
  loaded->function = function;
}

static uintptr_t allocate(Outcome *outcome, size_t bytes) {
  void *address = NULL;
  return TRY(outcome, hipMalloc, &address, bytes) ? (uintptr_t)address : 0;
}

static void release(Outcome *outcome, uintptr_t address) {
  DO(outcome, hipFree, (void *)address);
}

static void upload(Outcome *outcome, uintptr_t to, const char *from,
                   size_t bytes) {
  hipStream_t stream;
  if (!TRY(outcome, hipStreamCreateWithFlags, &stream, hipStreamNonBlocking))
    return;
  if (TRY(outcome, hipMemcpyAsync, (void *)to, from, bytes,
          hipMemcpyHostToDevice, stream))
    DO(outcome, hipStreamSynchronize, stream);
  DO(outcome, hipStreamDestroy, stream);
}

static void launchKernel(Outcome *outcome, const Kernel *kernel,
                         const LoadedKernel *loaded, const unsigned grid[3],
                         void *stream, void **arguments) {
  (void)TRY(outcome, hipModuleLaunchKernel, loaded->function, grid[0], grid[1],
            grid[2], kernel->block[0], kernel->block[1], kernel->block[2],
            (unsigned)kernel->sharedBytes, stream, arguments, NULL);
}

HEDDLE_SHARED const Driver launcherHip = {.open = openGpu,
                                          .identify = identify,
                                          .close = closeGpu,
                                          .enter = enter,
                                          .leave = leave,
                                          .loadCode = loadCode,
                                          .unloadCode = unloadCode,
                                          .loadKernel = loadKernel,
                                          .allocate = allocate,
                                          .release = release,
                                          .upload = upload,
                                          .launch = launchKernel};
