//===-- HIP ---------------------------------------------------------------===//

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
#include <hip/hip_runtime_api.h>

typedef hipStream_t Stream;

typedef struct {
  int device;
  hipDeviceProp_t properties;
  int multiprocessors;
  hipModule_t code;
} Gpu;

typedef struct {
  hipFunction_t function;
} LoadedKernel;

typedef union {
  uintptr_t pointer;
  int64_t scalar;
} ParameterBytes;

static bool check(heddle_status *status, hipError_t error, const char *call) {
  if (error != hipSuccess)
    fail(status,
         error == hipErrorOutOfMemory ? HEDDLE_OUT_OF_MEMORY
                                      : HEDDLE_DRIVER_ERROR,
         "%s failed: %s (%d)", call, hipGetErrorName(error), (int)error);
  return error == hipSuccess;
}

// Takes the calling thread's device.
static void openGpu(heddle_status *status, Gpu *gpu) {
  if (TRY(status, hipGetDevice, &gpu->device) &&
      TRY(status, hipGetDeviceProperties, &gpu->properties, gpu->device))
    gpu->multiprocessors = gpu->properties.multiProcessorCount;
}

// A device holds nothing to give back.
static void closeGpu(heddle_status *status, const Gpu *gpu) {
  (void)status;
  (void)gpu;
}

// Makes the GPU the calling thread's, until `leave`.
typedef struct {
  int before, during;
} Visit;

static bool enter(heddle_status *status, const Gpu *gpu, Visit *visit) {
  *visit = (Visit){.during = gpu->device};
  return TRY(status, hipGetDevice, &visit->before) &&
         (visit->before == visit->during ||
          TRY(status, hipSetDevice, visit->during));
}

static void leave(heddle_status *status, Visit visit) {
  if (visit.before != visit.during)
    check(status, hipSetDevice(visit.before), "hipSetDevice");
}

static void loadCode(heddle_status *status, Gpu *gpu) {
  // Such as "gfx942:sramecc+:xnack-".
  const char *architecture = gpu->properties.gcnArchName;
  size_t length = strcspn(architecture, ":");
  if (length != strlen(code.target) ||
      strncmp(architecture, code.target, length) != 0)
    fail(status, HEDDLE_UNSUPPORTED_GPU,
         "code for %s does not run on the %s (%.*s); compile for that GPU",
         code.target, gpu->properties.name, (int)length, architecture);
  if (!TRY(status, hipModuleLoadData, &gpu->code, code.hsaco))
    gpu->code = NULL;
}

static void unloadCode(heddle_status *status, const Gpu *gpu) {
  check(status, hipModuleUnload(gpu->code), "hipModuleUnload");
}

static void loadKernel(heddle_status *status, const Gpu *gpu,
                       const Kernel *kernel, LoadedKernel *loaded) {
  (void)TRY(status, hipModuleGetFunction, &loaded->function, gpu->code,
            kernel->name);
}

static uintptr_t allocate(heddle_status *status, size_t bytes) {
  void *address = NULL;
  return TRY(status, hipMalloc, &address, bytes) ? (uintptr_t)address : 0;
}

static void release(heddle_status *status, uintptr_t address) {
  check(status, hipFree((void *)address), "hipFree");
}

// On a stream of its own, so that it waits for no other work.
static void upload(heddle_status *status, uintptr_t to, const Constant *from) {
  Stream stream;
  if (!TRY(status, hipStreamCreateWithFlags, &stream, hipStreamNonBlocking))
    return;
  if (TRY(status, hipMemcpyAsync, (void *)to, from->contents, from->bytes,
          hipMemcpyHostToDevice, stream))
    check(status, hipStreamSynchronize(stream), "hipStreamSynchronize");
  check(status, hipStreamDestroy(stream), "hipStreamDestroy");
}

static void encodeTensorMap(heddle_status *status, uintptr_t buffer,
                            const TensorMap *map, ParameterBytes *encoded) {
  (void)buffer;
  (void)map;
  (void)encoded;
  fail(status, HEDDLE_UNSUPPORTED_GPU, "AMD's GPUs have no tensor maps");
}

static void launchKernel(heddle_status *status, const Kernel *kernel,
                         const LoadedKernel *loaded, const int64_t grid[3],
                         Stream stream, void **parameters) {
  (void)TRY(status, hipModuleLaunchKernel, loaded->function, (unsigned)grid[0],
            (unsigned)grid[1], (unsigned)grid[2], kernel->block[0],
            kernel->block[1], kernel->block[2], (unsigned)kernel->sharedBytes,
            stream, parameters, NULL);
}
