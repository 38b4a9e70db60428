//===-- CUDA --------------------------------------------------------------===//

#include <cuda.h>

typedef CUstream Stream;

typedef struct {
  CUdevice device;
  CUcontext context;
  bool retainsContext;
  char name[256];
  // Such as 90, for sm_90.
  int capability;
  int multiprocessors, sharedBytes;
  CUmodule code;
} Gpu;

typedef struct {
  CUfunction function;
  // How many of them a wave of its blocks can use.
  int64_t multiprocessors;
} LoadedKernel;

typedef union {
  uintptr_t pointer;
  int64_t scalar;
  _Alignas(128) CUtensorMap map;
} ParameterBytes;

static const char *describe(CUresult result) {
  const char *name = NULL;
  return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "unknown error";
}

static bool check(heddle_status *status, CUresult result, const char *call) {
  if (result != CUDA_SUCCESS)
    fail(status,
         result == CUDA_ERROR_OUT_OF_MEMORY ? HEDDLE_OUT_OF_MEMORY
                                            : HEDDLE_DRIVER_ERROR,
         "%s failed: %s (%d)", call, describe(result), (int)result);
  return result == CUDA_SUCCESS;
}

static int ask(heddle_status *status, const Gpu *gpu, CUdevice_attribute what) {
  int value = 0;
  return TRY(status, cuDeviceGetAttribute, &value, what, gpu->device) ? value
                                                                      : 0;
}

// Takes the calling thread's context, or else the primary one of GPU 0.
static void openGpu(heddle_status *status, Gpu *gpu) {
  if (!TRY(status, cuInit, 0) || !TRY(status, cuCtxGetCurrent, &gpu->context))
    return;
  if (gpu->context)
    (void)TRY(status, cuCtxGetDevice, &gpu->device);
  else
    gpu->retainsContext =
        TRY(status, cuDeviceGet, &gpu->device, 0) &&
        TRY(status, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
  (void)TRY(status, cuDeviceGetName, gpu->name, (int)sizeof gpu->name - 1,
            gpu->device);
  int major = ask(status, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  int minor = ask(status, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  gpu->capability = major * 10 + minor;
  gpu->multiprocessors =
      ask(status, gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu->sharedBytes =
      ask(status, gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
}

static void closeGpu(heddle_status *status, const Gpu *gpu) {
  if (gpu->retainsContext)
    check(status, cuDevicePrimaryCtxRelease(gpu->device),
          "cuDevicePrimaryCtxRelease");
}

// Makes the GPU the calling thread's, until `leave`. A new thread has none.
typedef CUcontext Visit;

static bool enter(heddle_status *status, const Gpu *gpu, Visit *visit) {
  *visit = gpu->context;
  return TRY(status, cuCtxPushCurrent, *visit);
}

static void leave(heddle_status *status, Visit visit) {
  check(status, cuCtxPopCurrent(&visit), "cuCtxPopCurrent");
}

static void loadCode(heddle_status *status, Gpu *gpu) {
  // PTX runs on every later GPU, unless its target ends in "a".
  char *suffix;
  long needed = strtol(code.target + strlen("sm_"), &suffix, 10);
  if (*suffix ? gpu->capability != needed : gpu->capability < needed) {
    fail(status, HEDDLE_UNSUPPORTED_GPU,
         "code for %s does not run on the %s (sm_%d); compile for that GPU",
         code.target, gpu->name, gpu->capability);
    return;
  }
  if (code.cubin && gpu->capability / 10 == needed / 10 &&
      cuModuleLoadDataEx(&gpu->code, code.cubin, 0, NULL, NULL) == CUDA_SUCCESS)
    return;

  char log[1024] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  CUresult result =
      cuModuleLoadDataEx(&gpu->code, code.ptx, COUNT(options), options, values);
  if (result == CUDA_SUCCESS)
    return;
  gpu->code = NULL;
  fail(status, HEDDLE_DRIVER_ERROR,
       "the CUDA driver refuses the PTX: %s (%d)%s%s", describe(result),
       (int)result, log[0] ? "\n" : "", log);
}

static void unloadCode(heddle_status *status, const Gpu *gpu) {
  check(status, cuModuleUnload(gpu->code), "cuModuleUnload");
}

static int64_t countClusterBlocks(const Kernel *kernel) {
  return (int64_t)kernel->cluster[0] * kernel->cluster[1] * kernel->cluster[2];
}

// The result points to `attributes`.
static CUlaunchConfig configure(const Kernel *kernel, const int64_t grid[3],
                                Stream stream,
                                CUlaunchAttribute attributes[2]) {
  unsigned count = 0;
  if (countClusterBlocks(kernel) > 1)
    attributes[count++] = (CUlaunchAttribute){
        .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value.clusterDim = {kernel->cluster[0], kernel->cluster[1],
                             kernel->cluster[2]}};
  if (kernel->overlaps)
    attributes[count++] = (CUlaunchAttribute){
        .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        .value.programmaticStreamSerializationAllowed = 1};
  return (CUlaunchConfig){.gridDimX = (unsigned)grid[0],
                          .gridDimY = (unsigned)grid[1],
                          .gridDimZ = (unsigned)grid[2],
                          .blockDimX = kernel->block[0],
                          .blockDimY = kernel->block[1],
                          .blockDimZ = kernel->block[2],
                          .sharedMemBytes = (unsigned)kernel->sharedBytes,
                          .hStream = stream,
                          .attrs = count ? attributes : NULL,
                          .numAttrs = count};
}

// A cluster cannot straddle two groups of multiprocessors, so clusters may
// leave some unused.
static void fitClusters(heddle_status *status, const Gpu *gpu,
                        const Kernel *kernel, LoadedKernel *loaded) {
  const int64_t blocks = countClusterBlocks(kernel), portableBlocks = 8;
  if (blocks > portableBlocks)
    (void)TRY(status, cuFuncSetAttribute, loaded->function,
              CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  // The grid has no say in the answer, but has to be whole clusters.
  const int64_t grid[] = {(int64_t)kernel->cluster[0] * gpu->multiprocessors,
                          kernel->cluster[1], kernel->cluster[2]};
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = configure(kernel, grid, NULL, attributes);
  config.numAttrs = 1;
  int resident = 0;
  (void)TRY(status, cuOccupancyMaxActiveClusters, &resident, loaded->function,
            &config);
  loaded->multiprocessors =
      min(resident, gpu->multiprocessors / blocks) * blocks;
  if (loaded->multiprocessors == 0)
    fail(status, HEDDLE_UNSUPPORTED_GPU,
         "not even one cluster of %" PRId64
         " blocks fits on the %s; use a smaller cluster",
         blocks, gpu->name);
}

static void loadKernel(heddle_status *status, const Gpu *gpu,
                       const Kernel *kernel, LoadedKernel *loaded) {
  if (kernel->sharedBytes > gpu->sharedBytes)
    fail(status, HEDDLE_UNSUPPORTED_GPU,
         "%s needs %d bytes of shared memory, but the %s (sm_%d) has %d; "
         "compile for that GPU",
         kernel->name, kernel->sharedBytes, gpu->name, gpu->capability,
         gpu->sharedBytes);
  // Variants may share a function, so its limit is only ever raised.
  const CUfunction_attribute sharedLimit =
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int limit = 0;
  if (TRY(status, cuModuleGetFunction, &loaded->function, gpu->code,
          kernel->name) &&
      TRY(status, cuFuncGetAttribute, &limit, sharedLimit, loaded->function) &&
      kernel->sharedBytes > limit)
    (void)TRY(status, cuFuncSetAttribute, loaded->function, sharedLimit,
              kernel->sharedBytes);
  loaded->multiprocessors = gpu->multiprocessors;
  if (countClusterBlocks(kernel) > 1)
    fitClusters(status, gpu, kernel, loaded);
}

static uintptr_t allocate(heddle_status *status, size_t bytes) {
  CUdeviceptr address = 0;
  return TRY(status, cuMemAlloc, &address, bytes) ? (uintptr_t)address : 0;
}

static void release(heddle_status *status, uintptr_t address) {
  check(status, cuMemFree(address), "cuMemFree");
}

// On a stream of its own, so that it waits for no other work.
static void upload(heddle_status *status, uintptr_t to, const Constant *from) {
  Stream stream;
  if (!TRY(status, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    return;
  if (TRY(status, cuMemcpyHtoDAsync, to, from->contents, from->bytes, stream))
    check(status, cuStreamSynchronize(stream), "cuStreamSynchronize");
  check(status, cuStreamDestroy(stream), "cuStreamDestroy");
}

static void encodeTensorMap(heddle_status *status, uintptr_t buffer,
                            const TensorMap *map, ParameterBytes *encoded) {
  cuuint64_t sizes[5] = {0}, strides[5] = {0};
  const cuuint32_t steps[5] = {1, 1, 1, 1, 1};
  memcpy(sizes, map->sizes, sizeof map->sizes);
  memcpy(strides, map->strideBytes, sizeof map->strideBytes);
  memset(encoded, 0, sizeof *encoded);
  // No descriptor can describe an empty tensor, and no kernel copies from one.
  for (int i = 0; i < map->rank; ++i)
    if (sizes[i] == 0)
      return;
  // "No fill" is the fill with zeros.
  (void)TRY(
      status, cuTensorMapEncodeTiled, &encoded->map,
      (CUtensorMapDataType)map->type, (cuuint32_t)map->rank,
      (void *)(buffer + (uintptr_t)map->offsetBytes), sizes, strides, map->box,
      steps, CU_TENSOR_MAP_INTERLEAVE_NONE, (CUtensorMapSwizzle)map->swizzle,
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static void launchKernel(heddle_status *status, const Kernel *kernel,
                         const LoadedKernel *loaded, const int64_t grid[3],
                         Stream stream, void **parameters) {
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = configure(kernel, grid, stream, attributes);
  (void)TRY(status, cuLaunchKernelEx, &config, loaded->function, parameters,
            NULL);
}
