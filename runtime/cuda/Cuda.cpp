// A `Device` on the CUDA driver's primary context, which cuBLASLt and the
// array libraries share.

#include "runtime/cuda/Cuda.h"

#include "runtime/cuda/Driver.h"
#include "runtime/launch/c/CudaSymbols.h"
#include "support/Message.h"

#include <bit>
#include <mutex>

namespace heddle::runtime {

launcher::CudaSymbols launcher::launcherCudaSymbols;

namespace {

/// Throws if the driver lacks a function that the launcher calls.
const launcher::Driver &bindLauncher() {
#define HEDDLE_FIND(name) cuda::getDriver().get<void>(HEDDLE_SYMBOL_NAME(name)),
  [[maybe_unused]] static const launcher::CudaSymbols &bound =
      launcher::launcherCudaSymbols = {HEDDLE_CUDA_SYMBOLS(HEDDLE_FIND)};
  return launcher::launcherCuda;
}

CUdeviceptr toCuda(const std::byte *address) {
  return std::bit_cast<CUdeviceptr>(address);
}

class CudaGraph : public Graph {
public:
  CudaGraph(CUgraph graph, CUstream stream) : stream(stream) {
    CUgraphExec made = nullptr;
    HEDDLE_CUDA_CALL(cuGraphInstantiateWithFlags, &made, graph, 0);
    executable.reset(made, HEDDLE_CUDA(cuGraphExecDestroy));
  }

  void replay() override {
    HEDDLE_CUDA_CALL(cuGraphLaunch, executable.get(), stream);
  }

private:
  CUstream stream;
  std::shared_ptr<CUgraphExec_st> executable;
};

class CudaTimestamp : public Timestamp {
public:
  explicit CudaTimestamp(CUstream stream) {
    CUevent made = nullptr;
    HEDDLE_CUDA_CALL(cuEventCreate, &made, CU_EVENT_DEFAULT);
    event.reset(made, HEDDLE_CUDA(cuEventDestroy));
    HEDDLE_CUDA_CALL(cuEventRecord, made, stream);
  }

  double getSecondsSince(const Timestamp &earlier) const override {
    float milliseconds = 0;
    // The header renames it to a version that needs the driver of CUDA 12.8.
    auto *measure = cuda::getDriver().get<decltype(cuEventElapsedTime)>(
        "cuEventElapsedTime");
    cuda::check(measure(&milliseconds,
                        static_cast<const CudaTimestamp &>(earlier).event.get(),
                        event.get()),
                "cuEventElapsedTime");
    return milliseconds / 1e3;
  }

private:
  std::shared_ptr<CUevent_st> event;
};

class CudaDevice : public Device {
public:
  explicit CudaDevice(int index) {
    HEDDLE_CUDA_CALL(cuInit, 0);
    HEDDLE_CUDA_CALL(cuDeviceGet, &ordinal, index);
    properties = identify(bindLauncher(), ordinal);
  }

  const Properties &getProperties() const override { return properties; }
  const launcher::Driver &getDriver() const override { return bindLauncher(); }

  DeviceScope enter() override {
    std::scoped_lock lock(mutex);
    if (!context) {
      CUcontext primary = nullptr;
      HEDDLE_CUDA_CALL(cuDevicePrimaryCtxRetain, &primary, ordinal);
      context.reset(primary,
                    [release = HEDDLE_CUDA(cuDevicePrimaryCtxRelease),
                     device = ordinal](CUcontext) { release(device); });
    }
    CUcontext before = nullptr;
    HEDDLE_CUDA_CALL(cuCtxGetCurrent, &before);
    std::shared_ptr<CUctx_st> scope(before, HEDDLE_CUDA(cuCtxSetCurrent));
    HEDDLE_CUDA_CALL(cuCtxSetCurrent, context.get());
    if (!stream) {
      CUstream made = nullptr;
      HEDDLE_CUDA_CALL(cuStreamCreate, &made, CU_STREAM_NON_BLOCKING);
      stream.reset(made, HEDDLE_CUDA(cuStreamDestroy));
    }
    return scope;
  }

  Stream getStream() const override { return stream.get(); }

  DeviceMemory allocate(int64_t bytes) override {
    CUdeviceptr address = 0;
    CUresult result = HEDDLE_CUDA(cuMemAlloc)(&address, bytes);
    if (result != CUDA_SUCCESS)
      fail("cannot allocate ", bytes, " bytes on the ", describe(), ": ",
           cuda::describe(result));
    return {std::bit_cast<std::byte *>(address),
            [release = HEDDLE_CUDA(cuMemFree)](std::byte *memory) {
              release(toCuda(memory));
            }};
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    HEDDLE_CUDA_CALL(cuMemcpyHtoDAsync, toCuda(to), from.data(), from.size(),
                     stream.get());
    wait();
  }

  void download(std::span<std::byte> to, const std::byte *from) override {
    HEDDLE_CUDA_CALL(cuMemcpyDtoHAsync, to.data(), toCuda(from), to.size(),
                     stream.get());
    wait();
  }

  void copy(std::byte *to, const std::byte *from, int64_t bytes) override {
    HEDDLE_CUDA_CALL(cuMemcpyDtoDAsync, toCuda(to), toCuda(from), bytes,
                     stream.get());
    wait();
  }

  std::unique_ptr<Graph> record(const std::function<void()> &enqueue) override {
    HEDDLE_CUDA_CALL(cuStreamBeginCapture, stream.get(),
                     CU_STREAM_CAPTURE_MODE_RELAXED);
    CUgraph graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      if (HEDDLE_CUDA(cuStreamEndCapture)(stream.get(), &graph) == CUDA_SUCCESS)
        HEDDLE_CUDA(cuGraphDestroy)(graph);
      throw;
    }
    HEDDLE_CUDA_CALL(cuStreamEndCapture, stream.get(), &graph);
    std::shared_ptr<CUgraph_st> owner(graph, HEDDLE_CUDA(cuGraphDestroy));
    return std::make_unique<CudaGraph>(graph, stream.get());
  }

  std::unique_ptr<Timestamp> mark() override {
    return std::make_unique<CudaTimestamp>(stream.get());
  }

  void wait() override {
    CUresult result = HEDDLE_CUDA(cuStreamSynchronize)(stream.get());
    if (result != CUDA_SUCCESS)
      fail("a kernel failed on the ", describe(), ": ", cuda::describe(result));
  }

private:
  CUdevice ordinal = 0;
  Properties properties;
  std::mutex mutex;
  std::shared_ptr<CUctx_st> context;
  std::shared_ptr<CUstream_st> stream;
};

} // namespace

std::shared_ptr<Device> openCudaDevice(int index) {
  return std::make_shared<CudaDevice>(index);
}

} // namespace heddle::runtime
