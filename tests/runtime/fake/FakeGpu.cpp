// The memory, queue and arithmetic that all the stand-ins share.

#include "tests/runtime/fake/FakeGpu.h"

#include <cmath>
#include <dlfcn.h>
#include <filesystem>
#include <mutex>
#include <stdexcept>

namespace heddle::testing {

static constexpr std::align_val_t kAlignment{256};

FakeGpu &FakeGpu::get() {
  static FakeGpu gpu;
  return gpu;
}

FakeGpu &FakeGpu::install() {
  for (const auto &file :
       std::filesystem::directory_iterator("tests/runtime/fake"))
    if (file.path().stem().extension() == ".so" &&
        !dlopen(file.path().c_str(), RTLD_NOW))
      throw std::runtime_error(dlerror());
  return get() = {};
}

int &FakeGpu::getCurrentDevice() {
  static thread_local int device = -1;
  return device;
}

void *FakeGpu::allocate(size_t bytes) {
  auto *address = static_cast<std::byte *>(::operator new(bytes, kAlignment));
  allocations[address] = bytes;
  return address;
}

void FakeGpu::release(void *address) {
  allocations.erase(static_cast<std::byte *>(address));
  ::operator delete(address, kAlignment);
}

bool FakeGpu::owns(const void *address, size_t bytes) const {
  const auto *first = static_cast<const std::byte *>(address);
  auto after = allocations.upper_bound(first);
  if (after == allocations.begin())
    return false;
  auto [start, size] = *std::prev(after);
  return first + bytes <= start + size;
}

void FakeGpu::enqueue(const Work &work, const std::function<void()> &body) {
  if (recording)
    return recording->push_back(work);
  clock += work.seconds;
  body();
}

void FakeGpu::launch(FakeLaunch launch, void **parameters) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  const FakeKernel &kernel = kernels.at(launch.kernel);
  launch.device = getCurrentDevice();
  for (size_t bytes : kernel.parameterBytes)
    launch.parameters.emplace_back(static_cast<char *>(*parameters++), bytes);
  void *first = launch.parameters.empty() ? nullptr : launch.get<void *>(0);
  enqueue({launch.kernel, first, kernel.seconds}, [&] {
    launches.push_back(launch);
    kernel.body(launch);
  });
}

void FakeGpu::replay(const Graph &graph) {
  replays.push_back(graph);
  for (const Work &work : graph)
    clock += work.seconds;
}

bool FakeGpu::multiply(int algorithm, int64_t batch, double alpha,
                       const FakeMatrix &a, const FakeMatrix &b, double beta,
                       const FakeMatrix &c, const FakeMatrix &d) {
  int64_t k = a.isTransposed ? a.rows : a.columns;
  if ((a.isTransposed ? a.columns : a.rows) != d.rows ||
      (b.isTransposed ? b.rows : b.columns) != d.columns ||
      (b.isTransposed ? b.columns : b.rows) != k || c.rows != d.rows ||
      c.columns != d.columns || !algorithms.at(algorithm))
    return false;
  auto compute = [&](int64_t z, int64_t i, int64_t j) {
    auto at = [z](const FakeMatrix &x, int64_t row, int64_t column) {
      int64_t position =
          x.isTransposed ? column + row * x.leading : row + column * x.leading;
      return static_cast<std::byte *>(const_cast<void *>(x.address)) +
             (z * x.batchStride + position) * getByteWidth(x.type);
    };
    double sum = beta == 0 ? 0 : beta * loadElement(c.type, at(c, i, j));
    for (int64_t l = 0; l < k; ++l)
      sum += alpha * loadElement(a.type, at(a, i, l)) *
             loadElement(b.type, at(b, l, j));
    storeElement(d.type, at(d, i, j), sum + vendorError);
  };
  enqueue({"vendor", b.address, *algorithms[algorithm]}, [&] {
    for (int64_t z = 0; z < batch; ++z)
      for (int64_t i = 0; i < d.rows; ++i)
        for (int64_t j = 0; j < d.columns; ++j)
          compute(z, i, j);
  });
  return true;
}

void FakeGpu::addBias(const FakeMatrix &d, const std::byte *bias,
                      bool hasGelu) const {
  auto *data = static_cast<std::byte *>(const_cast<void *>(d.address));
  int width = getByteWidth(d.type);
  for (int64_t index = 0; !recording && index < d.rows * d.columns; ++index) {
    int64_t row = index % d.rows;
    std::byte *element = data + (index / d.rows * d.leading + row) * width;
    double x =
        loadElement(d.type, element) + loadElement(d.type, bias + row * width);
    if (hasGelu)
      x *= 0.5 + 0.5 * std::tanh(0.7978845608 * (x + 0.044715 * x * x * x));
    storeElement(d.type, element, x);
  }
}

} // namespace heddle::testing
