// Stands in for librocblas.

#include "tests/runtime/fake/FakeGpu.h"

using namespace heddle::testing;
using heddle::runtime::ElementType;

static constexpr int kTranspose = 112;

static ElementType getType(int type) {
  return std::map<int, ElementType>{
      {150, ElementType::F16}, {151, ElementType::F32},
      {152, ElementType::F64}, {160, ElementType::I8},
      {162, ElementType::I32}, {168, ElementType::BF16}}
      .at(type);
}

// NOLINTBEGIN(readability-identifier-naming): the names are rocBLAS's.
extern "C" {

int rocblas_create_handle(void **handle) {
  createHandle(handle, false);
  return 0;
}

int rocblas_destroy_handle(void *handle) {
  destroyHandle<bool>(handle);
  return 0;
}

int rocblas_set_stream(void *handle, void *stream) {
  getHandle<bool>(handle) = stream;
  return 0;
}

int rocblas_get_version_string(char *version, size_t length) {
  std::strncpy(version, "4.3.0", length);
  return 0;
}

const char *rocblas_status_to_string(int) { return "refused"; }

int rocblas_gemm_strided_batched_ex(
    void *handle, int opA, int opB, int m, int n, int k, const void *alpha,
    const void *a, int aType, int lda, int64_t aStride, const void *b,
    int bType, int ldb, int64_t bStride, const void *beta, const void *c,
    int cType, int ldc, int64_t cStride, void *d, int dType, int ldd,
    int64_t dStride, int batch, int computeType, int, int32_t, uint32_t) {
  auto load = [&](const void *scale) {
    return loadElement(getType(computeType),
                       static_cast<const std::byte *>(scale));
  };
  bool tA = opA == kTranspose, tB = opB == kTranspose;
  FakeGpu &gpu = FakeGpu::get();
  return !getHandle<bool>(handle) || gpu.algorithms.empty() ||
         !gpu.multiply(
             0, batch, load(alpha),
             {getType(aType), tA ? k : m, tA ? m : k, lda, aStride, tA, a},
             {getType(bType), tB ? n : k, tB ? k : n, ldb, bStride, tB, b},
             load(beta), {getType(cType), m, n, ldc, cStride, false, c},
             {getType(dType), m, n, ldd, dStride, false, d});
}
}
// NOLINTEND(readability-identifier-naming)
