// Describes a `Gemm` to cuBLASLt, and asks its heuristic for algorithms.

#include "tools/bench/CublasLt.h"

#include "support/Message.h"
#include "support/SharedLibrary.h"

#include <bit>
#include <cublasLt.h>

#define HEDDLE_LT(name) HEDDLE_SYMBOL(getLibrary(), name)
#define HEDDLE_LT_CALL(name, ...) check(HEDDLE_LT(name)(__VA_ARGS__), #name)

namespace heddle::runtime::cuda {
namespace {

/// What cuBLAS recommends for Hopper.
constexpr uint64_t kWorkspaceBytes = 32 << 20;
constexpr int kCandidates = 8;

const SharedLibrary &getLibrary() {
  static const SharedLibrary library("cuBLASLt",
                                     {"libcublasLt.so.13", "libcublasLt.so.12"},
                                     {"CUDA_HOME", "/usr/local/cuda"});
  return library;
}

void check(cublasStatus_t status, const char *call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail(call, " failed: ", HEDDLE_LT(cublasLtGetStatusString)(status));
}

cudaDataType getDataType(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return CUDA_R_16F;
  case ElementType::BF16:
    return CUDA_R_16BF;
  case ElementType::F32:
    return CUDA_R_32F;
  case ElementType::F64:
    return CUDA_R_64F;
  case ElementType::F8E4M3FN:
    return CUDA_R_8F_E4M3;
  case ElementType::F8E5M2:
    return CUDA_R_8F_E5M2;
  case ElementType::I8:
    return CUDA_R_8I;
  case ElementType::I32:
    return CUDA_R_32I;
  default:
    fail("cuBLASLt has no ", getName(type));
  }
}

cublasComputeType_t getComputeType(const Gemm &gemm) {
  switch (gemm.accumulator) {
  case ElementType::F32:
    return gemm.allowsTf32 && gemm.left.type == ElementType::F32
               ? CUBLAS_COMPUTE_32F_FAST_TF32
               : CUBLAS_COMPUTE_32F;
  case ElementType::F64:
    return CUBLAS_COMPUTE_64F;
  case ElementType::I32:
    return CUBLAS_COMPUTE_32I;
  default:
    fail("cuBLASLt does not accumulate in ", getName(gemm.accumulator));
  }
}

using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

Layout createLayout(const Gemm::Matrix &matrix, int32_t batch) {
  cublasLtMatrixLayout_t made = nullptr;
  HEDDLE_LT_CALL(cublasLtMatrixLayoutCreate, &made, getDataType(matrix.type),
                 matrix.rows, matrix.columns, matrix.columnStride);
  Layout layout(made, HEDDLE_LT(cublasLtMatrixLayoutDestroy));
  auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    HEDDLE_LT_CALL(cublasLtMatrixLayoutSetAttribute, made, attribute, &value,
                   sizeof value);
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batchStride);
  }
  return layout;
}

/// Of the matrix's address, in bytes. Buffers have 256, and the heuristic sees
/// the strides for itself.
uint32_t getAlignment(const Gemm::Matrix &matrix) {
  uint64_t offset = matrix.offset * getByteWidth(matrix.type);
  return 1U << std::countr_zero(offset | 256);
}

/// All that cuBLASLt has to know about a product, but for the addresses.
struct Description {
  explicit Description(const Gemm &gemm)
      : gemm(gemm), addend(gemm.c.value_or(gemm.d)),
        left(createLayout(gemm.left, gemm.batch)),
        right(createLayout(gemm.right, gemm.batch)),
        c(createLayout(addend, gemm.batch)),
        d(createLayout(gemm.d, gemm.batch)) {
    cublasLtMatmulDesc_t made = nullptr;
    HEDDLE_LT_CALL(cublasLtMatmulDescCreate, &made, getComputeType(gemm),
                   getDataType(gemm.accumulator));
    operation.reset(made, HEDDLE_LT(cublasLtMatmulDescDestroy));
    auto getOp = [](const Gemm::Matrix &matrix) -> int32_t {
      return matrix.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, getOp(gemm.left));
    set(CUBLASLT_MATMUL_DESC_TRANSB, getOp(gemm.right));
    if (gemm.bias)
      set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                    gemm.hasGelu ? CUBLASLT_EPILOGUE_GELU_BIAS
                                 : CUBLASLT_EPILOGUE_BIAS);
    storeElement(gemm.accumulator, alpha, 1);
    storeElement(gemm.accumulator, beta, gemm.c ? 1 : 0);
  }

  template <typename T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) const {
    HEDDLE_LT_CALL(cublasLtMatmulDescSetAttribute, operation.get(), attribute,
                   static_cast<const void *>(&value), sizeof value);
  }

  Gemm gemm;
  /// Without a `c` it is `d`, which a beta of 0 leaves unread.
  Gemm::Matrix addend;
  Layout left, right, c, d;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  alignas(8) std::byte alpha[8] = {};
  alignas(8) std::byte beta[8] = {};
};

class CublasLt : public VendorLibrary {
public:
  CublasLt(Device &device, cudaStream_t stream) : stream(stream) {
    cublasLtHandle_t made = nullptr;
    HEDDLE_LT_CALL(cublasLtCreate, &made);
    handle.reset(made, HEDDLE_LT(cublasLtDestroy));
    workspace = device.allocate(kWorkspaceBytes);
  }

  std::string getName() const override {
    size_t version = HEDDLE_LT(cublasLtGetVersion)();
    return concat("cuBLASLt ", version / 10000, ".", version / 100 % 100, ".",
                  version % 100);
  }

  std::vector<Algorithm> getAlgorithms(const Gemm &gemm,
                                       Rounding rounding) override {
    auto product = std::make_shared<const Description>(gemm);
    // The heuristic looks at the bias's alignment, and reads nothing there.
    if (gemm.bias)
      product->set(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                   workspace.get() + getAlignment(*gemm.bias));
    cublasLtMatmulHeuristicResult_t choices[kCandidates] = {};
    int count = 0;
    cublasStatus_t status = HEDDLE_LT(cublasLtMatmulAlgoGetHeuristic)(
        handle.get(), product->operation.get(), product->left.get(),
        product->right.get(), product->c.get(), product->d.get(),
        createPreference(*product, rounding).get(), kCandidates, choices,
        &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED)
      check(status, "cublasLtMatmulAlgoGetHeuristic");

    std::vector<Algorithm> algorithms;
    for (const auto &choice : std::span(choices, count))
      if (choice.state == CUBLAS_STATUS_SUCCESS)
        algorithms.emplace_back([=, this](std::span<std::byte *const> buffers) {
          multiply(*product, choice.algo, buffers);
        });
    if (algorithms.empty())
      fail("cuBLASLt has no algorithm for these types, layouts and alignments");
    return algorithms;
  }

private:
  static std::shared_ptr<cublasLtMatmulPreferenceOpaque_t>
  createPreference(const Description &product, Rounding rounding) {
    cublasLtMatmulPreference_t made = nullptr;
    HEDDLE_LT_CALL(cublasLtMatmulPreferenceCreate, &made);
    std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference(
        made, HEDDLE_LT(cublasLtMatmulPreferenceDestroy));
    auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      HEDDLE_LT_CALL(cublasLtMatmulPreferenceSetAttribute, made, attribute,
                     &value, sizeof value);
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    const Gemm &gemm = product.gemm;
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, getAlignment(gemm.left));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, getAlignment(gemm.right));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
        getAlignment(product.addend));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, getAlignment(gemm.d));
    if (rounding == Rounding::Once)
      set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
          uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    return preference;
  }

  void multiply(const Description &product, const cublasLtMatmulAlgo_t &algo,
                std::span<std::byte *const> buffers) const {
    const Gemm &gemm = product.gemm;
    if (gemm.bias)
      product.set(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                  gemm.bias->getAddress(buffers));
    HEDDLE_LT_CALL(cublasLtMatmul, handle.get(), product.operation.get(),
                   product.alpha, gemm.left.getAddress(buffers),
                   product.left.get(), gemm.right.getAddress(buffers),
                   product.right.get(), product.beta,
                   product.addend.getAddress(buffers), product.c.get(),
                   gemm.d.getAddress(buffers), product.d.get(), &algo,
                   workspace.get(), kWorkspaceBytes, stream);
  }

  cudaStream_t stream;
  std::shared_ptr<cublasLtContext> handle;
  DeviceMemory workspace;
};

} // namespace

std::unique_ptr<VendorLibrary> openCublasLt(Device &device) {
  auto stream = static_cast<cudaStream_t>(device.getStream());
  return std::make_unique<CublasLt>(device, stream);
}

} // namespace heddle::runtime::cuda
