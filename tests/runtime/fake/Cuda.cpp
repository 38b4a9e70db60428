// Stands in for libcuda, and refuses what its header says that it refuses.
// It has only functions that the driver of CUDA 12.0 has.

#include "tests/runtime/fake/FakeGpu.h"

#include <algorithm>
#include <bit>
#include <cuda.h>

using namespace heddle::testing;

static FakeGpu &gpu = FakeGpu::get();

/// From the CUDA programming guide's "Technical Specifications".
static int getMaxSharedBytes() {
  return gpu.major == 9 || gpu.major == 10  ? 227 << 10
         : gpu.major == 8 && gpu.minor == 0 ? 163 << 10
                                            : 99 << 10;
}

static bool hasContext() { return FakeGpu::getCurrentDevice() >= 0; }

using Function = std::pair<const std::string, FakeKernel>;

static CUresult require(bool condition,
                        CUresult error = CUDA_ERROR_INVALID_VALUE) {
  return condition ? CUDA_SUCCESS : error;
}

static CUresult getPlannedResult(const char *call) {
  return static_cast<CUresult>(gpu.failures[call]);
}

static void *toHost(CUdeviceptr address) {
  return std::bit_cast<void *>(address);
}

static CUresult copy(void *to, const void *from, size_t bytes, bool isValid) {
  if (isValid)
    std::memcpy(to, from, bytes);
  return require(isValid);
}

static std::array<unsigned, 3> getCluster(const CUlaunchConfig &config) {
  for (unsigned i = 0; i < config.numAttrs; ++i)
    if (config.attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      auto [x, y, z] = config.attrs[i].value.clusterDim;
      return {x, y, z};
    }
  return {1, 1, 1};
}

static bool overlaps(const CUlaunchConfig &config) {
  return std::any_of(
      config.attrs, config.attrs + config.numAttrs, [](const auto &attribute) {
        return attribute.id ==
                   CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
               attribute.value.programmaticStreamSerializationAllowed;
      });
}

static CUresult validate(const CUlaunchConfig &config, CUfunction function) {
  if (!hasContext())
    return CUDA_ERROR_INVALID_CONTEXT;
  const FakeKernel &kernel = getHandle<Function>(function).second;
  std::array grid = {config.gridDimX, config.gridDimY, config.gridDimZ};
  std::array block = {config.blockDimX, config.blockDimY, config.blockDimZ};
  std::array cluster = getCluster(config);
  constexpr unsigned kMaxGrid[] = {INT32_MAX, 65535, 65535};
  constexpr unsigned kMaxBlock[] = {1024, 1024, 64};
  uint64_t threads = 1, blocks = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] == 0 || grid[axis] > kMaxGrid[axis] || block[axis] == 0 ||
        block[axis] > kMaxBlock[axis])
      return CUDA_ERROR_INVALID_VALUE;
    if (cluster[axis] == 0 || grid[axis] % cluster[axis] != 0)
      return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    threads *= block[axis];
    blocks *= cluster[axis];
  }
  if (blocks > (gpu.major < 9 ? 1 : kernel.allowsLargeClusters ? 16 : 8))
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  return require(threads <= 1024 &&
                 config.sharedMemBytes <= unsigned(kernel.sharedLimit));
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
          : error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == CUDA_ERROR_NO_DEVICE     ? "CUDA_ERROR_NO_DEVICE"
                                              : nullptr;
  return require(*name);
}

CUresult cuGetErrorString(CUresult, const char **meaning) {
  *meaning = "its meaning";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) { return getPlannedResult("cuInit"); }

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return require(ordinal >= 0 && ordinal < gpu.devices);
}

CUresult cuDeviceGetName(char *name, int length, CUdevice) {
  std::strncpy(name, "Fake GPU", length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice) {
  std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.minor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu.multiprocessors},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
       getMaxSharedBytes()}};
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

/// A context is its GPU's ordinal, plus one.
static CUcontext getContext(CUdevice device) {
  return std::bit_cast<CUcontext>(intptr_t{device} + 1);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ++gpu.liveHandles;
  *context = getContext(device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  --gpu.liveHandles;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = getContext(FakeGpu::getCurrentDevice());
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  FakeGpu::getCurrentDevice() = std::bit_cast<intptr_t>(context) - 1;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  *device = FakeGpu::getCurrentDevice();
  return require(*device >= 0, CUDA_ERROR_INVALID_CONTEXT);
}

/// The devices under the calling thread's current one.
static thread_local std::vector<int> coveredDevices;

CUresult cuCtxPushCurrent(CUcontext context) {
  if (!context)
    return CUDA_ERROR_INVALID_CONTEXT;
  coveredDevices.push_back(FakeGpu::getCurrentDevice());
  return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  if (coveredDevices.empty())
    return CUDA_ERROR_INVALID_CONTEXT;
  cuCtxGetCurrent(context);
  FakeGpu::getCurrentDevice() = coveredDevices.back();
  coveredDevices.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  createHandle(stream, 0);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  destroyHandle<int>(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) {
  return gpu.recording ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                       : getPlannedResult("synchronize");
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  if (!hasContext())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (CUresult result = getPlannedResult("allocate"))
    return result;
  *address = std::bit_cast<CUdeviceptr>(gpu.allocate(bytes));
  return require(bytes > 0);
}

CUresult cuMemFree(CUdeviceptr address) {
  gpu.release(toHost(address));
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream) {
  return copy(toHost(to), from, bytes, gpu.owns(toHost(to), bytes));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream) {
  return copy(to, toHost(from), bytes, gpu.owns(toHost(from), bytes));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                           CUstream) {
  return copy(toHost(to), toHost(from), bytes,
              gpu.owns(toHost(to), bytes) && gpu.owns(toHost(from), bytes));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count,
                            CUjit_option *options, void **values) {
  if (!hasContext())
    return CUDA_ERROR_INVALID_CONTEXT;
  gpu.loadedCode = static_cast<const char *>(code);
  if (CUresult result = getPlannedResult(
          gpu.loadedCode.starts_with("\177ELF") ? "load cubin" : "load")) {
    for (unsigned i = 0; i < count; ++i)
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
        std::strcpy(static_cast<char *>(values[i]), "line 1: bad PTX");
    return result;
  }
  createHandle(module, 0);
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  destroyHandle<int>(module);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name) {
  if (gpu.loadedCode.starts_with("\177ELF"))
    if (CUresult result = getPlannedResult("load cubin lazily"))
      return result;
  if (!gpu.kernels.contains(name))
    return CUDA_ERROR_NOT_FOUND;
  *function = reinterpret_cast<CUfunction>(&*gpu.kernels.find(name));
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction function) {
  *value = getHandle<Function>(function).second.sharedLimit;
  return require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  FakeKernel &kernel = getHandle<Function>(function).second;
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
    kernel.allowsLargeClusters = value;
  else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
           value <= getMaxSharedBytes())
    kernel.sharedLimit = value;
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                      const CUlaunchConfig *config) {
  *clusters = gpu.residentClusters;
  return config->numAttrs > 0 ? validate(*config, function)
                              : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **extra) {
  if (CUresult result =
          extra ? CUDA_ERROR_INVALID_VALUE : validate(*config, function))
    return result;
  gpu.launch({getHandle<Function>(function).first,
              {config->gridDimX, config->gridDimY, config->gridDimZ},
              {config->blockDimX, config->blockDimY, config->blockDimZ},
              getCluster(*config),
              config->sharedMemBytes,
              config->hStream,
              overlaps(*config)},
             parameters);
  return CUDA_SUCCESS;
}

static unsigned getElementBytes(CUtensorMapDataType type) {
  switch (type) {
  case CU_TENSOR_MAP_DATA_TYPE_UINT8:
    return 1;
  case CU_TENSOR_MAP_DATA_TYPE_UINT16:
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
  case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
    return 2;
  case CU_TENSOR_MAP_DATA_TYPE_UINT64:
  case CU_TENSOR_MAP_DATA_TYPE_INT64:
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
    return 8;
  default:
    return 4;
  }
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
    CUtensorMapFloatOOBfill fill) {
  if (!hasContext())
    return CUDA_ERROR_INVALID_CONTEXT;
  if (gpu.major < 9)
    return CUDA_ERROR_NOT_SUPPORTED;
  // Heddle asks for no interleaving, other fill or step, so none is modelled.
  bool isValid = std::bit_cast<uintptr_t>(map) % 64 == 0 && address &&
                 std::bit_cast<uintptr_t>(address) % 16 == 0 && rank >= 1 &&
                 rank <= 5 && interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                 fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE &&
                 swizzle <= CU_TENSOR_MAP_SWIZZLE_128B;
  for (cuuint32_t i = 0; isValid && i < rank; ++i)
    isValid =
        sizes[i] >= 1 && sizes[i] <= 1ULL << 32 && box[i] >= 1 &&
        box[i] <= 256 && steps[i] == 1 &&
        (i + 1 == rank || (strides[i] % 16 == 0 && strides[i] < 1ULL << 40));
  unsigned rowBytes = isValid ? box[0] * getElementBytes(type) : 0;
  if (!isValid || rowBytes % 16 != 0 ||
      (swizzle != CU_TENSOR_MAP_SWIZZLE_NONE && rowBytes > 16U << swizzle))
    return CUDA_ERROR_INVALID_VALUE;

  FakeTensorMap fields = {static_cast<std::byte *>(address), type, swizzle,
                          promotion, static_cast<int>(rank)};
  std::copy_n(sizes, rank, fields.sizes.begin());
  std::copy_n(strides, rank - 1, fields.strides.begin());
  std::copy_n(box, rank, fields.box.begin());
  static_assert(sizeof fields <= sizeof *map);
  std::memcpy(map, &fields, sizeof fields);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  if (gpu.recording)
    return CUDA_ERROR_ILLEGAL_STATE;
  gpu.recording.emplace();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream, CUgraph *graph) {
  createHandle(graph, gpu.recording.value());
  gpu.recording.reset();
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  destroyHandle<FakeGpu::Graph>(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long) {
  createHandle(executable, getHandle<FakeGpu::Graph>(graph));
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  destroyHandle<FakeGpu::Graph>(executable);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream) {
  gpu.replay(getHandle<FakeGpu::Graph>(executable));
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  createHandle(event, 0.0);
  return require(!(flags & CU_EVENT_DISABLE_TIMING));
}

CUresult cuEventDestroy(CUevent event) {
  destroyHandle<double>(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream) {
  getHandle<double>(event) = gpu.clock;
  return CUDA_SUCCESS;
}

// The header may rename it to a version that came with CUDA 12.8.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                       CUevent end) {
  *milliseconds = (getHandle<double>(end) - getHandle<double>(start)) * 1e3;
  return CUDA_SUCCESS;
}
