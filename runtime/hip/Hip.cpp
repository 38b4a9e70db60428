// A `Device` on the HIP runtime of ROCm 5.3 or later.

#include "runtime/hip/Hip.h"

#include "runtime/launch/c/HipSymbols.h"
#include "support/Message.h"
#include "support/SharedLibrary.h"
#include "support/Targets.h"

#include <hip/hip_runtime_api.h>
#include <mutex>

#define HEDDLE_HIP(name) HEDDLE_SYMBOL(getRuntime(), name)
#define HEDDLE_HIP_CALL(name, ...) check(HEDDLE_HIP(name)(__VA_ARGS__), #name)

namespace heddle::runtime {

launcher::HipSymbols launcher::launcherHipSymbols;

namespace {

const SharedLibrary &getRuntime() {
  static const SharedLibrary runtime(
      "the HIP runtime",
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"},
      {"ROCM_PATH", "/opt/rocm"});
  return runtime;
}

/// Throws if the runtime lacks a function that the launcher calls.
const launcher::Driver &bindLauncher() {
#define HEDDLE_FIND(name) getRuntime().get<void>(HEDDLE_SYMBOL_NAME(name)),
  [[maybe_unused]] static const launcher::HipSymbols &bound =
      launcher::launcherHipSymbols = {HEDDLE_HIP_SYMBOLS(HEDDLE_FIND)};
  return launcher::launcherHip;
}

const char *getErrorName(hipError_t error) {
  return HEDDLE_HIP(hipGetErrorName)(error);
}

void check(hipError_t error, const char *call) {
  if (error != hipSuccess)
    fail(call, " failed: ", getErrorName(error));
}

/// Nothing can be done about a failure to destroy something.
template <typename T, typename Handle>
std::shared_ptr<T> own(T *handle, hipError_t (*destroy)(Handle)) {
  return {handle, [destroy](T *owned) { static_cast<void>(destroy(owned)); }};
}

int64_t getInfinityCacheBytes(std::string_view architecture) {
  const TargetFacts *target = findTarget(architecture);
  return target ? target->gpu.infinityCacheMebibytes << 20 : 0;
}

class HipGraph : public Graph {
public:
  HipGraph(hipGraph_t recorded, hipStream_t stream)
      : stream(stream), graph(own(recorded, HEDDLE_HIP(hipGraphDestroy))) {
    hipGraphExec_t made = nullptr;
    HEDDLE_HIP_CALL(hipGraphInstantiate, &made, recorded, nullptr, nullptr, 0);
    executable = own(made, HEDDLE_HIP(hipGraphExecDestroy));
  }

  void replay() override {
    HEDDLE_HIP_CALL(hipGraphLaunch, executable.get(), stream);
  }

private:
  hipStream_t stream;
  std::shared_ptr<ihipGraph> graph;
  std::shared_ptr<hipGraphExec> executable;
};

class HipTimestamp : public Timestamp {
public:
  explicit HipTimestamp(hipStream_t stream) {
    hipEvent_t made = nullptr;
    HEDDLE_HIP_CALL(hipEventCreate, &made);
    event = own(made, HEDDLE_HIP(hipEventDestroy));
    HEDDLE_HIP_CALL(hipEventRecord, made, stream);
  }

  double getSecondsSince(const Timestamp &earlier) const override {
    float milliseconds = 0;
    HEDDLE_HIP_CALL(hipEventElapsedTime, &milliseconds,
                    static_cast<const HipTimestamp &>(earlier).event.get(),
                    event.get());
    return milliseconds / 1e3;
  }

private:
  std::shared_ptr<ihipEvent_t> event;
};

class HipDevice : public Device {
public:
  explicit HipDevice(int index) : index(index) {
    int count = 0;
    hipError_t error = HEDDLE_HIP(hipGetDeviceCount)(&count);
    if (error != hipSuccess || count == 0)
      fail("the HIP runtime finds no device (", getErrorName(error),
           "); it needs the amdgpu driver, and access to /dev/kfd");
    properties = identify(bindLauncher(), index);
    properties.cacheBytes = std::max(
        properties.cacheBytes, getInfinityCacheBytes(properties.architecture));
  }

  const Properties &getProperties() const override { return properties; }
  const launcher::Driver &getDriver() const override { return bindLauncher(); }

  DeviceScope enter() override {
    int before = 0;
    HEDDLE_HIP_CALL(hipGetDevice, &before);
    DeviceScope scope(nullptr, [set = HEDDLE_HIP(hipSetDevice), before](
                                   void *) { static_cast<void>(set(before)); });
    HEDDLE_HIP_CALL(hipSetDevice, index);
    std::scoped_lock lock(mutex);
    if (!stream) {
      hipStream_t made = nullptr;
      HEDDLE_HIP_CALL(hipStreamCreateWithFlags, &made, hipStreamNonBlocking);
      stream = own(made, HEDDLE_HIP(hipStreamDestroy));
    }
    return scope;
  }

  Stream getStream() const override { return stream.get(); }

  DeviceMemory allocate(int64_t bytes) override {
    void *address = nullptr;
    // In C++ the header overloads this name with a template.
    hipError_t error = getRuntime().get<hipError_t(void **, size_t)>(
        "hipMalloc")(&address, bytes);
    if (error != hipSuccess)
      fail("cannot allocate ", bytes, " bytes on the ", describe(), ": ",
           getErrorName(error));
    return own(static_cast<std::byte *>(address), HEDDLE_HIP(hipFree));
  }

  void upload(std::byte *to, std::span<const std::byte> from) override {
    transfer(to, from.data(), from.size(), hipMemcpyHostToDevice);
  }

  void download(std::span<std::byte> to, const std::byte *from) override {
    transfer(to.data(), from, to.size(), hipMemcpyDeviceToHost);
  }

  void copy(std::byte *to, const std::byte *from, int64_t bytes) override {
    transfer(to, from, bytes, hipMemcpyDeviceToDevice);
  }

  std::unique_ptr<Graph> record(const std::function<void()> &enqueue) override {
    HEDDLE_HIP_CALL(hipStreamBeginCapture, stream.get(),
                    hipStreamCaptureModeRelaxed);
    hipGraph_t graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      if (HEDDLE_HIP(hipStreamEndCapture)(stream.get(), &graph) == hipSuccess)
        static_cast<void>(HEDDLE_HIP(hipGraphDestroy)(graph));
      throw;
    }
    HEDDLE_HIP_CALL(hipStreamEndCapture, stream.get(), &graph);
    return std::make_unique<HipGraph>(graph, stream.get());
  }

  std::unique_ptr<Timestamp> mark() override {
    return std::make_unique<HipTimestamp>(stream.get());
  }

  void wait() override {
    hipError_t error = HEDDLE_HIP(hipStreamSynchronize)(stream.get());
    if (error != hipSuccess)
      fail("a kernel failed on the ", describe(), ": ", getErrorName(error));
  }

private:
  void transfer(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    HEDDLE_HIP_CALL(hipMemcpyAsync, to, from, bytes, kind, stream.get());
    wait();
  }

  int index;
  Properties properties;
  std::mutex mutex;
  std::shared_ptr<ihipStream_t> stream;
};

} // namespace

std::shared_ptr<Device> openHipDevice(int index) {
  return std::make_shared<HipDevice>(index);
}

} // namespace heddle::runtime
