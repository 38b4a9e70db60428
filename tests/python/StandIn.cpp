// Lets a Python test drive the stand-in GPU.

#include "tests/runtime/fake/FakeGpu.h"

using namespace heddle::testing;

/// `parameters` has the bytes of each, one after another.
using Body = void(const char *kernel, const void *stream, int device,
                  const char *parameters);

extern "C" {

void installGpus(int devices) { FakeGpu::install().devices = devices; }

/// With a null `body`, the kernel does nothing.
void addKernel(const char *name, const size_t *parameterBytes, size_t count,
               Body *body) {
  FakeKernel &kernel = FakeGpu::get().kernels[name];
  kernel.parameterBytes.assign(parameterBytes, parameterBytes + count);
  if (!body) {
    kernel.body = [](const FakeLaunch &) {};
    return;
  }
  kernel.body = [body](const FakeLaunch &launch) {
    std::string bytes;
    for (const std::string &parameter : launch.parameters)
      bytes += parameter;
    body(launch.kernel.c_str(), launch.stream, launch.device, bytes.data());
  };
}

int getCurrentDevice() { return FakeGpu::getCurrentDevice(); }

size_t countLaunches() { return FakeGpu::get().launches.size(); }

size_t countAllocations() { return FakeGpu::get().allocations.size(); }

/// The driver's call, by the name that the stand-in gives it, returns `code`.
void failCall(const char *call, int code) {
  FakeGpu::get().failures[call] = code;
}

} // extern "C"
