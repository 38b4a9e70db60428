// A GPU for tests, behind stand-ins for the CUDA driver, the HIP runtime and
// their vendor libraries.
//
// The stand-ins are shared libraries with the real names, compiled against the
// real headers, so the runtime finds and calls them as it does the real ones.
// Device memory is host memory, a kernel is a C++ function, and time passes
// only by the durations that a test states.

#ifndef HEDDLE_TESTS_RUNTIME_FAKE_FAKEGPU_H
#define HEDDLE_TESTS_RUNTIME_FAKE_FAKEGPU_H

#include "runtime/bundle/ElementType.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heddle::testing {

struct FakeLaunch {
  template <typename T>
  T get(int parameter) const {
    T value;
    std::memcpy(static_cast<void *>(&value), parameters.at(parameter).data(),
                sizeof value);
    return value;
  }

  std::string kernel;
  std::array<unsigned, 3> grid, block, cluster;
  unsigned sharedBytes;
  const void *stream;
  /// Whether it may start before the kernel ahead of it has ended.
  bool overlaps = false;
  /// The one that was current on the launching thread.
  int device = -1;
  std::vector<std::string> parameters = {};
};

struct FakeKernel {
  std::vector<size_t> parameterBytes;
  std::function<void(const FakeLaunch &)> body = [](const FakeLaunch &) {};
  double seconds = 1e-3;
  int sharedLimit = 48 << 10;
  bool allowsLargeClusters = false;
};

/// What the stand-in for CUDA puts in a tensor map.
struct FakeTensorMap {
  bool operator==(const FakeTensorMap &) const = default;

  std::byte *address;
  int type, swizzle, promotion, rank;
  std::array<uint64_t, 5> sizes = {};
  std::array<uint64_t, 4> strides = {};
  std::array<uint32_t, 5> box = {};
};

/// Column-major, as BLAS has them.
struct FakeMatrix {
  runtime::ElementType type;
  int64_t rows, columns, leading;
  int64_t batchStride = 0;
  bool isTransposed = false;
  const void *address = nullptr;
};

struct FakeGpu {
  /// A kernel, or a product of the vendor library.
  struct Work {
    std::string name;
    const void *firstOperand;
    double seconds;
  };
  using Graph = std::vector<Work>;

  /// The one that the stand-ins use. The test program defines it.
  static FakeGpu &get();
  /// Loads the stand-ins, and starts afresh.
  static FakeGpu &install();

  /// The calling thread's GPU, or -1 if it has chosen none.
  static int &getCurrentDevice();

  void *allocate(size_t bytes);
  void release(void *address);
  /// False if the bytes are not within one allocation.
  bool owns(const void *address, size_t bytes) const;

  /// Runs `body`, unless a graph is being recorded. A replay only takes time.
  void enqueue(const Work &work, const std::function<void()> &body);
  /// Several threads may launch at once.
  void launch(FakeLaunch launch, void **parameters);
  void replay(const Graph &graph);

  /// False if the shapes disagree.
  bool multiply(int algorithm, int64_t batch, double alpha, const FakeMatrix &a,
                const FakeMatrix &b, double beta, const FakeMatrix &c,
                const FakeMatrix &d);
  /// In place, on one matrix. The bias has an element for each row.
  void addBias(const FakeMatrix &d, const std::byte *bias, bool hasGelu) const;

  // What a test sets.
  /// They are alike, and share their memory.
  int devices = 1;
  int major = 9, minor = 0;
  std::string amdArchitecture = "gfx942:sramecc+:xnack-";
  /// As `HIP_VERSION` has it.
  int hipVersion = 60'342'134;
  /// As `hipblasLtGetVersion` gives it. This is too old, so rocBLAS serves.
  int hipblasLtVersion = 800;
  int multiprocessors = 132;
  int residentClusters = 66;
  std::map<std::string, FakeKernel> kernels;
  /// The vendor library's choices. One with no duration refuses to run.
  std::vector<std::optional<double>> algorithms = {2e-3};
  /// Added to each of its results.
  double vendorError = 0;
  /// The codes that calls, by name, fail with.
  std::map<std::string, int> failures;

  // What a test observes.
  std::string loadedCode;
  std::vector<FakeLaunch> launches;
  std::vector<Graph> replays;
  /// Of the last product, as a `cublasComputeType_t` or a
  /// `hipblasComputeType_t`.
  int computeType = 0;
  std::map<const std::byte *, size_t> allocations;
  /// Contexts, streams, modules, graphs and events.
  int liveHandles = 0;

  double clock = 0;
  std::optional<Graph> recording;
};

/// The stand-ins' opaque handles point to whatever serves them.
template <typename Handle, typename T>
void createHandle(Handle *handle, T value) {
  ++FakeGpu::get().liveHandles;
  *handle = reinterpret_cast<Handle>(new T(std::move(value)));
}

template <typename T, typename Handle>
T &getHandle(Handle handle) {
  return *reinterpret_cast<T *>(handle);
}

template <typename T, typename Handle>
void destroyHandle(Handle handle) {
  --FakeGpu::get().liveHandles;
  delete reinterpret_cast<T *>(handle);
}

} // namespace heddle::testing

#endif // HEDDLE_TESTS_RUNTIME_FAKE_FAKEGPU_H
