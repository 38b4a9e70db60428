// Stands in for libamdhip64.

#include "tests/runtime/fake/FakeGpu.h"

#include <algorithm>
#include <hip/hip_runtime_api.h>

using namespace heddle::testing;

static FakeGpu &gpu = FakeGpu::get();

static hipError_t getPlannedResult(const char *call) {
  return static_cast<hipError_t>(gpu.failures[call]);
}

const char *hipGetErrorName(hipError_t error) {
  return error == hipErrorIllegalAddress ? "hipErrorIllegalAddress"
         : error == hipErrorOutOfMemory  ? "hipErrorOutOfMemory"
                                         : "hipErrorUnknown";
}

hipError_t hipRuntimeGetVersion(int *version) {
  *version = gpu.hipVersion;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
  *count = gpu.devices;
  return getPlannedResult("hipGetDeviceCount");
}

hipError_t hipGetDevice(int *device) {
  *device = std::max(FakeGpu::getCurrentDevice(), 0);
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  if (device < 0 || device >= gpu.devices)
    return hipErrorInvalidDevice;
  FakeGpu::getCurrentDevice() = device;
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
  *properties = {};
  std::strcpy(properties->name, "Fake GPU");
  std::strcpy(properties->gcnArchName, gpu.amdArchitecture.c_str());
  properties->multiProcessorCount = gpu.multiprocessors;
  properties->l2CacheSize = 50 << 20;
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned) {
  createHandle(stream, 0);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  destroyHandle<int>(stream);
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t) {
  return gpu.recording ? hipErrorStreamCaptureUnsupported
                       : getPlannedResult("synchronize");
}

hipError_t hipMalloc(void **address, size_t bytes) {
  if (hipError_t error = getPlannedResult("allocate"))
    return error;
  *address = gpu.allocate(bytes);
  return hipSuccess;
}

hipError_t hipFree(void *address) {
  gpu.release(address);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes,
                          hipMemcpyKind kind, hipStream_t) {
  if (gpu.owns(to, bytes) != (kind != hipMemcpyDeviceToHost) ||
      gpu.owns(from, bytes) != (kind != hipMemcpyHostToDevice))
    return hipErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *code) {
  gpu.loadedCode = static_cast<const char *>(code);
  if (hipError_t error = getPlannedResult("load"))
    return error;
  createHandle(module, 0);
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  destroyHandle<int>(module);
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t,
                                const char *name) {
  if (!gpu.kernels.contains(name))
    return hipErrorNotFound;
  *function = reinterpret_cast<hipFunction_t>(&*gpu.kernels.find(name));
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned gridX,
                                 unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned sharedBytes,
                                 hipStream_t stream, void **parameters,
                                 void **extra) {
  for (uint64_t threads : {uint64_t{gridX} * blockX, uint64_t{gridY} * blockY,
                           uint64_t{gridZ} * blockZ})
    if (threads == 0 || threads > UINT32_MAX)
      return hipErrorInvalidValue;
  unsigned ldsBytes =
      gpu.amdArchitecture.starts_with("gfx950") ? 160 << 10 : 64 << 10;
  if (extra || uint64_t{blockX} * blockY * blockZ > 1024 ||
      sharedBytes > ldsBytes)
    return hipErrorInvalidValue;
  gpu.launch({getHandle<decltype(gpu.kernels)::value_type>(function).first,
              {gridX, gridY, gridZ},
              {blockX, blockY, blockZ},
              {1, 1, 1},
              sharedBytes,
              stream},
             parameters);
  return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t, hipStreamCaptureMode) {
  if (gpu.recording)
    return hipErrorIllegalState;
  gpu.recording.emplace();
  return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t, hipGraph_t *graph) {
  createHandle(graph, gpu.recording.value());
  gpu.recording.reset();
  return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  destroyHandle<FakeGpu::Graph>(graph);
  return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph,
                               hipGraphNode_t *, char *, size_t) {
  createHandle(executable, getHandle<FakeGpu::Graph>(graph));
  return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  destroyHandle<FakeGpu::Graph>(executable);
  return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t) {
  gpu.replay(getHandle<FakeGpu::Graph>(executable));
  return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event) {
  createHandle(event, 0.0);
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  destroyHandle<double>(event);
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  getHandle<double>(event) = gpu.clock;
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start,
                               hipEvent_t end) {
  *milliseconds = (getHandle<double>(end) - getHandle<double>(start)) * 1e3;
  return hipSuccess;
}
