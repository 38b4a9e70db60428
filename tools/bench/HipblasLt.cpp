// Describes a `Gemm` to hipBLASLt, and asks its heuristic for algorithms.
// Debian 12 has no package of its headers, so the parts of its C interface that
// are needed are stated here, as hipblaslt.h has them in ROCm 6 and 7.

#include "tools/bench/HipblasLt.h"

#include "support/Message.h"
#include "support/SharedLibrary.h"

namespace heddle::runtime::hip {
namespace {

constexpr uint64_t kWorkspaceBytes = 128 << 20;
constexpr int kCandidates = 8;
/// 0.10.0, as `hipblasLtGetVersion` gives it. Early ones had other enums.
constexpr int kLeastVersion = 1000;

/// `hipblasStatus_t`, where 0 is success.
using Status = int;

/// `hipDataType`, `hipblasComputeType_t`, `hipblasOperation_t` and
/// `hipblasLtEpilogue_t`.
enum class DataType {
  F32 = 0,
  F64 = 1,
  F16 = 2,
  I8 = 3,
  I32 = 10,
  BF16 = 14,
  E4M3 = 28,
  E5M2 = 29,
  E4M3Fnuz = 1000,
  E5M2Fnuz = 1001,
};
enum class ComputeType { F32 = 2, Tf32 = 6, F64 = 7, I32 = 9 };
enum class Operation { None = 111, Transpose = 112 };
enum class Epilogue { Bias = 4, GeluBias = 36 };

/// The attributes of a layout, of a description and of a preference.
enum { kBatchCount = 0, kBatchStride = 1 };
enum { kTransA = 0, kTransB = 1, kEpilogue = 2, kBias = 3, kBiasType = 4 };
enum { kMaxWorkspaceBytes = 1 };

/// `hipblasLtMatmulHeuristicResult_t`, which starts with its algorithm.
struct Choice {
  uint8_t algorithm[16];
  size_t maxWorkspaceBytes, workspaceBytes;
  Status state;
  float waves;
  int reserved[4];
};

const SharedLibrary &getLibrary() {
  static const SharedLibrary library("hipBLASLt",
                                     {"libhipblaslt.so.1", "libhipblaslt.so.0"},
                                     {"ROCM_PATH", "/opt/rocm"});
  return library;
}

/// The arguments must have the very types of the function's parameters, but for
/// what a pointer points to.
template <typename... Arguments>
void call(const std::string &name, Arguments... arguments) {
  if (Status status =
          getLibrary().get<Status(Arguments...)>(name.c_str())(arguments...))
    fail(name, " failed with the status ", status);
}

/// One of the library's opaque objects. Its functions start with its `kind`.
class Object {
public:
  template <typename... Arguments>
  explicit Object(std::string kind, Arguments... arguments)
      : kind(std::move(kind)) {
    void *made = nullptr;
    call(this->kind + "Create", &made, arguments...);
    handle.reset(made, getLibrary().get<Status(void *)>(
                           (this->kind + "Destroy").c_str()));
  }

  template <typename T>
  void set(int attribute, T value) const {
    call(kind + "SetAttribute", get(), attribute, &value, sizeof value);
  }

  void *get() const { return handle.get(); }

private:
  std::string kind;
  std::shared_ptr<void> handle;
};

DataType getDataType(ElementType type) {
  using enum ElementType;
  static const std::map<ElementType, DataType> types = {
      {F16, DataType::F16},
      {BF16, DataType::BF16},
      {F32, DataType::F32},
      {F64, DataType::F64},
      {I8, DataType::I8},
      {I32, DataType::I32},
      {F8E4M3FN, DataType::E4M3},
      {F8E5M2, DataType::E5M2},
      {F8E4M3FNUZ, DataType::E4M3Fnuz},
      {F8E5M2FNUZ, DataType::E5M2Fnuz}};
  if (!types.contains(type))
    fail("hipBLASLt has no ", getName(type));
  return types.at(type);
}

ComputeType getComputeType(const Gemm &gemm) {
  switch (gemm.accumulator) {
  case ElementType::F32:
    return gemm.allowsTf32 && gemm.left.type == ElementType::F32
               ? ComputeType::Tf32
               : ComputeType::F32;
  case ElementType::F64:
    return ComputeType::F64;
  case ElementType::I32:
    return ComputeType::I32;
  default:
    fail("hipBLASLt does not accumulate in ", getName(gemm.accumulator));
  }
}

Object createLayout(const Gemm::Matrix &matrix, int32_t batch) {
  Object layout("hipblasLtMatrixLayout", getDataType(matrix.type),
                uint64_t(matrix.rows), uint64_t(matrix.columns),
                matrix.columnStride);
  if (batch > 1) {
    layout.set(kBatchCount, batch);
    layout.set(kBatchStride, matrix.batchStride);
  }
  return layout;
}

/// All that hipBLASLt has to know about a product, but for the addresses.
struct Description {
  explicit Description(const Gemm &gemm)
      : gemm(gemm), addend(gemm.c.value_or(gemm.d)),
        left(createLayout(gemm.left, gemm.batch)),
        right(createLayout(gemm.right, gemm.batch)),
        c(createLayout(addend, gemm.batch)),
        d(createLayout(gemm.d, gemm.batch)),
        operation("hipblasLtMatmulDesc", getComputeType(gemm),
                  getDataType(gemm.accumulator)) {
    auto getOperation = [](const Gemm::Matrix &matrix) {
      return matrix.isTransposed ? Operation::Transpose : Operation::None;
    };
    operation.set(kTransA, getOperation(gemm.left));
    operation.set(kTransB, getOperation(gemm.right));
    if (gemm.bias) {
      operation.set(kEpilogue,
                    gemm.hasGelu ? Epilogue::GeluBias : Epilogue::Bias);
      operation.set(kBiasType, getDataType(gemm.bias->type));
    }
    storeElement(gemm.accumulator, alpha, 1);
    storeElement(gemm.accumulator, beta, gemm.c ? 1 : 0);
  }

  Gemm gemm;
  /// Without a `c` it is `d`, which a beta of 0 leaves unread.
  Gemm::Matrix addend;
  Object left, right, c, d, operation;
  alignas(8) std::byte alpha[8] = {};
  alignas(8) std::byte beta[8] = {};
};

class HipblasLt : public VendorLibrary {
public:
  explicit HipblasLt(Device &device) : stream(device.getStream()) {
    call("hipblasLtGetVersion", handle.get(), &version);
    if (version < kLeastVersion)
      fail(HipblasLt::getName(), " is older than 0.10");
    workspace = device.allocate(kWorkspaceBytes);
  }

  std::string getName() const override {
    return concat("hipBLASLt ", version / 100000, ".", version / 100 % 1000,
                  ".", version % 100);
  }

  std::vector<Algorithm> getAlgorithms(const Gemm &gemm, Rounding) override {
    auto product = std::make_shared<const Description>(gemm);
    // The heuristic wants to see a bias, and reads nothing there.
    if (gemm.bias)
      product->operation.set(kBias, workspace.get());
    Object preference("hipblasLtMatmulPreference");
    preference.set(kMaxWorkspaceBytes, kWorkspaceBytes);
    Choice choices[kCandidates] = {};
    int count = 0;
    call("hipblasLtMatmulAlgoGetHeuristic", handle.get(),
         product->operation.get(), product->left.get(), product->right.get(),
         product->c.get(), product->d.get(), preference.get(), kCandidates,
         choices, &count);

    std::vector<Algorithm> algorithms;
    for (const Choice &choice : std::span(choices, count))
      if (choice.state == 0)
        algorithms.emplace_back([=, this](std::span<std::byte *const> buffers) {
          multiply(*product, choice, buffers);
        });
    if (algorithms.empty())
      fail("hipBLASLt has no algorithm for these types and layouts");
    return algorithms;
  }

private:
  void multiply(const Description &product, const Choice &choice,
                std::span<std::byte *const> buffers) const {
    const Gemm &gemm = product.gemm;
    if (gemm.bias)
      product.operation.set(kBias, gemm.bias->getAddress(buffers));
    call("hipblasLtMatmul", handle.get(), product.operation.get(),
         product.alpha, gemm.left.getAddress(buffers), product.left.get(),
         gemm.right.getAddress(buffers), product.right.get(), product.beta,
         product.addend.getAddress(buffers), product.c.get(),
         gemm.d.getAddress(buffers), product.d.get(), &choice, workspace.get(),
         size_t{kWorkspaceBytes}, stream);
  }

  Stream stream;
  Object handle{"hipblasLt"};
  int version = 0;
  DeviceMemory workspace;
};

} // namespace

std::unique_ptr<VendorLibrary> openHipblasLt(Device &device) {
  return std::make_unique<HipblasLt>(device);
}

} // namespace heddle::runtime::hip
