// A `Device` on the HIP runtime of ROCm 5 or later.

#include "runtime/hip/Hip.h"

#include "runtime/Message.h"
#include "runtime/SharedLibrary.h"
#include "runtime/hip/Rocblas.h"

#include <algorithm>
#include <hip/hip_runtime_api.h>
#include <mutex>

#define HEDDLE_HIP(name) HEDDLE_SYMBOL(getRuntime(), name)
#define HEDDLE_HIP_CALL(name, ...) check(HEDDLE_HIP(name)(__VA_ARGS__), #name)

namespace heddle::runtime {
namespace {

const SharedLibrary &getRuntime() {
  static const SharedLibrary runtime(
      "the HIP runtime",
      {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"},
      getInstallRoot("ROCM_PATH", "/opt/rocm"));
  return runtime;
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

class HipKernel : public DeviceKernel {
public:
  HipKernel(hipFunction_t function, const Kernel &kernel, const Device &device)
      : function(function), block(kernel.block),
        sharedBytes(kernel.sharedBytes), device(device) {
    if (std::ranges::max(kernel.cluster) > 1)
      fail("AMD's GPUs have no clusters");
  }

  int64_t getUsableMultiprocessors() const override {
    return device.getProperties().multiprocessors;
  }

  void launch(const std::array<int64_t, 3> &grid, void **parameters,
              Stream stream) const override {
    HEDDLE_HIP_CALL(hipModuleLaunchKernel, function, grid[0], grid[1], grid[2],
                    block[0], block[1], block[2], sharedBytes,
                    static_cast<hipStream_t>(stream), parameters, nullptr);
  }

private:
  hipFunction_t function;
  std::array<int64_t, 3> block;
  int64_t sharedBytes;
  const Device &device;
};

class HipModule : public DeviceModule {
public:
  HipModule(const Bundle &bundle, const Device &device) : device(device) {
    std::string file = bundle.manifest.name + ".hsaco";
    if (!bundle.code.contains("hsaco"))
      fail("the ", device.describe(), " needs ", file,
           ", which the bundle lacks; compile it again");
    hipModule_t loaded = nullptr;
    hipError_t error =
        HEDDLE_HIP(hipModuleLoadData)(&loaded, bundle.code.at("hsaco").data());
    if (error != hipSuccess)
      fail("the HIP runtime refuses ", file, ": ", getErrorName(error));
    module = own(loaded, HEDDLE_HIP(hipModuleUnload));
  }

  std::unique_ptr<DeviceKernel> getKernel(const Kernel &kernel) override {
    hipFunction_t function = nullptr;
    HEDDLE_HIP_CALL(hipModuleGetFunction, &function, module.get(),
                    kernel.name.c_str());
    return std::make_unique<HipKernel>(function, kernel, device);
  }

private:
  const Device &device;
  std::shared_ptr<ihipModule_t> module;
};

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
    // Later runtimes keep each layout of this struct under a symbol of its own.
    hipDeviceProp_t found = {};
    HEDDLE_HIP_CALL(hipGetDeviceProperties, &found, index);
    // Such as "gfx942:sramecc+:xnack-".
    std::string architecture = found.gcnArchName;
    properties = {found.name, architecture.substr(0, architecture.find(':')),
                  found.multiProcessorCount, found.l2CacheSize};
  }

  const Properties &getProperties() const override { return properties; }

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

  std::unique_ptr<DeviceModule> load(const Bundle &bundle) override {
    return std::make_unique<HipModule>(bundle, *this);
  }

  ParameterBytes encode(const TensorMapLayout &) override {
    fail("AMD's GPUs have no tensor maps");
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

  VendorLibrary &getVendorLibrary() override {
    if (!library)
      library = hip::openRocblas(stream.get());
    return *library;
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
  std::unique_ptr<VendorLibrary> library;
};

} // namespace

std::shared_ptr<Device> openHipDevice(int index) {
  return std::make_shared<HipDevice>(index);
}

} // namespace heddle::runtime
