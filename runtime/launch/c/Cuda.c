// The launcher's `Driver` for NVIDIA's GPUs.

#include "runtime/launch/c/CudaSymbols.h"

#include <cuda.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Calls the driver, even after a failure.
#define DO(outcome, function, ...)                                             \
  check(outcome, HEDDLE_DRIVER(function)(__VA_ARGS__), #function)
// Calls the driver, unless something has failed. True if all is still well.
#define TRY(outcome, function, ...)                                            \
  ((outcome)->status == kOk &&                                                 \
   check(outcome, HEDDLE_DRIVER(function)(__VA_ARGS__), #function))

// Returns `text`, with such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)".
static const char *describe(char text[kListBytes], CUresult result) {
  const char *name = NULL, *meaning = NULL;
  if (HEDDLE_DRIVER(cuGetErrorName)(result, &name) == CUDA_SUCCESS &&
      HEDDLE_DRIVER(cuGetErrorString)(result, &meaning) == CUDA_SUCCESS)
    snprintf(text, kListBytes, "%s (%s)", meaning, name);
  else
    snprintf(text, kListBytes, "CUDA error %d", (int)result);
  return text;
}

static Status classify(CUresult result) {
  return result == CUDA_ERROR_OUT_OF_MEMORY ? kOutOfMemory : kDriverError;
}

static bool check(Outcome *outcome, CUresult result, const char *call) {
  char reason[kListBytes];
  if (result != CUDA_SUCCESS)
    launcherFail(outcome, classify(result), "%s failed: %s", call,
                 describe(reason, result));
  return result == CUDA_SUCCESS;
}

static int ask(Outcome *outcome, const Gpu *gpu, CUdevice_attribute what) {
  int value = 0;
  (void)TRY(outcome, cuDeviceGetAttribute, &value, what, gpu->device);
  return value;
}

static void openGpu(Outcome *outcome, Gpu *gpu) {
  CUcontext context = NULL;
  if (!TRY(outcome, cuInit, 0) || !TRY(outcome, cuCtxGetCurrent, &context))
    return;
  if (context)
    (void)TRY(outcome, cuCtxGetDevice, &gpu->device);
  else
    gpu->retainsContext =
        TRY(outcome, cuDeviceGet, &gpu->device, 0) &&
        TRY(outcome, cuDevicePrimaryCtxRetain, &context, gpu->device);
  gpu->context = context;
}

static void identify(Outcome *outcome, Gpu *gpu) {
  (void)TRY(outcome, cuDeviceGetName, gpu->name, (int)sizeof gpu->name - 1,
            gpu->device);
  snprintf(gpu->architecture, sizeof gpu->architecture, "sm_%d%d",
           ask(outcome, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           ask(outcome, gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  gpu->multiprocessors =
      ask(outcome, gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  gpu->l2Bytes = ask(outcome, gpu, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
}

static void closeGpu(Outcome *outcome, const Gpu *gpu) {
  if (gpu->retainsContext)
    DO(outcome, cuDevicePrimaryCtxRelease, gpu->device);
}

// The driver keeps a stack of contexts for each thread.
static bool enter(Outcome *outcome, const Gpu *gpu, int *before) {
  (void)before;
  return TRY(outcome, cuCtxPushCurrent, gpu->context);
}

static void leave(Outcome *outcome, const Gpu *gpu, int before) {
  (void)gpu;
  (void)before;
  CUcontext popped;
  DO(outcome, cuCtxPopCurrent, &popped);
}

// 8 for "sm_86", and 9 for "sm_90a".
static long getGeneration(const char *architecture) {
  return strtol(architecture + strlen("sm_"), NULL, 10) / 10;
}

// A driver that loads lazily may find fault only when it is asked for a kernel.
static CUresult loadCubin(CUmodule *code, const Function *function) {
  CUresult result =
      HEDDLE_DRIVER(cuModuleLoadDataEx)(code, function->cubin, 0, NULL, NULL);
  if (result != CUDA_SUCCESS)
    return result;
  CUfunction first;
  result = HEDDLE_DRIVER(cuModuleGetFunction)(&first, *code,
                                              function->kernels[0].name);
  if (result != CUDA_SUCCESS)
    HEDDLE_DRIVER(cuModuleUnload)(*code);
  return result;
}

// A cubin runs only on its own generation, and a driver refuses one from a
// toolkit of a later major version. Then the driver compiles the PTX.
static void *loadCode(Outcome *outcome, const Gpu *gpu,
                      const Function *function) {
  CUmodule code = NULL;
  char reason[kListBytes], ofCubin[2 * kListBytes] = "";
  if (function->cubin &&
      getGeneration(function->target) == getGeneration(gpu->architecture)) {
    CUresult refusal = loadCubin(&code, function);
    if (refusal == CUDA_SUCCESS)
      return code;
    launcherAppend(ofCubin, sizeof ofCubin,
                   "the CUDA driver refuses the cubin: %s; ",
                   describe(reason, refusal));
  }
  if (!function->ptx) {
    launcherFail(outcome, kUnsupportedGpu,
                 "%sthe %s (%s) needs the PTX, which the bundle lacks; compile "
                 "it again",
                 ofCubin, gpu->name, gpu->architecture);
    return NULL;
  }

  char log[kMessageBytes / 2] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  CUresult result = HEDDLE_DRIVER(cuModuleLoadDataEx)(&code, function->ptx, 2,
                                                      options, values);
  if (result == CUDA_SUCCESS)
    return code;
  launcherFail(outcome, classify(result),
               "%sthe CUDA driver refuses the PTX: %s%s%s", ofCubin,
               describe(reason, result), log[0] ? "\n" : "", log);
  return NULL;
}

static void unloadCode(Outcome *outcome, void *code) {
  DO(outcome, cuModuleUnload, code);
}

static int64_t countClusterBlocks(const Kernel *kernel) {
  return (int64_t)kernel->cluster[0] * kernel->cluster[1] * kernel->cluster[2];
}

// The result points to `attributes`, of which the cluster's is the first.
static CUlaunchConfig configure(const Kernel *kernel, const unsigned grid[3],
                                CUstream stream,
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
  return (CUlaunchConfig){.gridDimX = grid[0],
                          .gridDimY = grid[1],
                          .gridDimZ = grid[2],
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
static void fitClusters(Outcome *outcome, const Gpu *gpu, const Kernel *kernel,
                        LoadedKernel *loaded) {
  const int64_t blocks = countClusterBlocks(kernel), portableBlocks = 8;
  if (blocks > portableBlocks)
    (void)TRY(outcome, cuFuncSetAttribute, loaded->function,
              CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  // The grid has no say in the answer, but has to be whole clusters.
  const unsigned grid[] = {kernel->cluster[0] * (unsigned)gpu->multiprocessors,
                           kernel->cluster[1], kernel->cluster[2]};
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = configure(kernel, grid, NULL, attributes);
  config.numAttrs = 1;
  int resident = 0;
  (void)TRY(outcome, cuOccupancyMaxActiveClusters, &resident, loaded->function,
            &config);
  loaded->multiprocessors =
      (int)(compute(kMin, resident, gpu->multiprocessors / blocks) * blocks);
  if (loaded->multiprocessors == 0)
    launcherFail(outcome, kUnsupportedGpu,
                 "not even one cluster of %" PRId64
                 " blocks fits on the %s; use a smaller cluster",
                 blocks, gpu->name);
}

static void loadKernel(Outcome *outcome, const Gpu *gpu, void *code,
                       const Kernel *kernel, LoadedKernel *loaded) {
  int sharedBytes =
      ask(outcome, gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (kernel->sharedBytes > sharedBytes)
    launcherFail(outcome, kUnsupportedGpu,
                 "a block needs %d bytes of shared memory, but the %s (%s) has "
                 "%d; compile for that GPU",
                 kernel->sharedBytes, gpu->name, gpu->architecture,
                 sharedBytes);
  // Variants may share a function, so its limit is only ever raised.
  const CUfunction_attribute sharedLimit =
      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUfunction function = NULL;
  int limit = 0;
  if (TRY(outcome, cuModuleGetFunction, &function, code, kernel->name) &&
      TRY(outcome, cuFuncGetAttribute, &limit, sharedLimit, function) &&
      kernel->sharedBytes > limit)
    DO(outcome, cuFuncSetAttribute, function, sharedLimit, kernel->sharedBytes);
  loaded->function = function;
  if (countClusterBlocks(kernel) > 1)
    fitClusters(outcome, gpu, kernel, loaded);
}

static uintptr_t allocate(Outcome *outcome, size_t bytes) {
  CUdeviceptr address = 0;
  return TRY(outcome, cuMemAlloc, &address, bytes) ? (uintptr_t)address : 0;
}

static void release(Outcome *outcome, uintptr_t address) {
  DO(outcome, cuMemFree, address);
}

static void upload(Outcome *outcome, uintptr_t to, const char *from,
                   size_t bytes) {
  CUstream stream;
  if (!TRY(outcome, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    return;
  if (TRY(outcome, cuMemcpyHtoDAsync, to, from, bytes, stream))
    DO(outcome, cuStreamSynchronize, stream);
  DO(outcome, cuStreamDestroy, stream);
}

#define CUDA_MAP_TYPE(name) CU_TENSOR_MAP_DATA_TYPE_##name,
static const CUtensorMapDataType kMapTypes[] = {
    HEDDLE_MAP_TYPES(CUDA_MAP_TYPE)};

static CUtensorMapSwizzle getSwizzle(int bytes) {
  return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
         : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                       : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static void encodeTensorMap(Outcome *outcome, const TensorMap *map,
                            const int64_t *slots, uintptr_t address,
                            Argument *argument) {
  _Static_assert(sizeof(CUtensorMap) == sizeof *argument, "a map's size");
  memset(argument, 0, sizeof *argument);
  cuuint64_t sizes[kMostMapRank] = {0}, strides[kMostMapRank] = {0};
  for (int i = 0; i < map->rank; ++i) {
    sizes[i] = (cuuint64_t)getValue(slots, map->sizes[i]);
    if (i + 1 < map->rank)
      strides[i] = (cuuint64_t)getValue(slots, map->strideBytes[i]);
    // An empty tensor has no descriptor, and no kernel copies from it.
    if (sizes[i] == 0)
      return;
  }
  const cuuint32_t steps[kMostMapRank] = {1, 1, 1, 1, 1};
  void *bytes = argument->tensorMap;
  // "No fill" is the fill with zeros.
  CUresult result = HEDDLE_DRIVER(cuTensorMapEncodeTiled)(
      (CUtensorMap *)bytes, kMapTypes[map->type], (cuuint32_t)map->rank,
      (void *)address, sizes, strides, map->box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, getSwizzle(map->swizzleBytes),
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result == CUDA_SUCCESS)
    return;
  char text[3][kListBytes];
  launcherFail(
      outcome, kDriverError,
      "the CUDA driver refuses a tensor map at 0x%" PRIxPTR " with the sizes "
      "%s, the strides %s, a box of %u by %u and a swizzle of %d bytes: %s; "
      "the address, the strides and a box's rows must be multiples of 16 "
      "bytes, and those rows no wider than the swizzle",
      address, launcherFormatList(text[0], slots, map->sizes, map->rank),
      launcherFormatList(text[1], slots, map->strideBytes, map->rank - 1),
      map->box[0], map->rank > 1 ? map->box[1] : 1, map->swizzleBytes,
      describe(text[2], result));
}

static void launchKernel(Outcome *outcome, const Kernel *kernel,
                         const LoadedKernel *loaded, const unsigned grid[3],
                         void *stream, void **arguments) {
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = configure(kernel, grid, stream, attributes);
  (void)TRY(outcome, cuLaunchKernelEx, &config, loaded->function, arguments,
            NULL);
}

HEDDLE_SHARED const Driver launcherCuda = {.open = openGpu,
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
                                           .encodeTensorMap = encodeTensorMap,
                                           .launch = launchKernel};
