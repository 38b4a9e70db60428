// Stands in for libcublasLt.

#include "tests/runtime/fake/FakeGpu.h"

#include <cublasLt.h>

using namespace heddle::testing;
using heddle::runtime::ElementType;

namespace {

FakeGpu &gpu = FakeGpu::get();

struct Layout {
  FakeMatrix matrix;
  int32_t batch = 1;
};

struct Operation {
  cublasComputeType_t computeType;
  ElementType scaleType;
  int32_t opA = CUBLAS_OP_N, opB = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const std::byte *bias = nullptr;
};

ElementType getType(cudaDataType type) {
  return std::map<cudaDataType, ElementType>{
      {CUDA_R_16F, ElementType::F16},
      {CUDA_R_16BF, ElementType::BF16},
      {CUDA_R_32F, ElementType::F32},
      {CUDA_R_64F, ElementType::F64},
      {CUDA_R_8F_E4M3, ElementType::F8E4M3FN},
      {CUDA_R_8F_E5M2, ElementType::F8E5M2},
      {CUDA_R_8I, ElementType::I8},
      {CUDA_R_32I, ElementType::I32}}
      .at(type);
}

cublasStatus_t require(bool condition) {
  return condition ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

template <typename T>
cublasStatus_t assign(T &field, const void *value, size_t bytes) {
  if (bytes == sizeof field)
    std::memcpy(static_cast<void *>(&field), value, bytes);
  return require(bytes == sizeof field);
}

} // namespace

size_t cublasLtGetVersion() { return 130102; }

const char *cublasLtGetStatusString(cublasStatus_t) { return "refused"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  createHandle(handle, 0);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  destroyHandle<int>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  createHandle(layout, Layout{{getType(type), static_cast<int64_t>(rows),
                               static_cast<int64_t>(columns), leading}});
  return require(leading >= static_cast<int64_t>(rows));
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  destroyHandle<Layout>(layout);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                 cublasLtMatrixLayoutAttribute_t attribute,
                                 const void *value, size_t bytes) {
  auto &layout = getHandle<Layout>(handle);
  if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
    return assign(layout.batch, value, bytes);
  if (attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)
    return assign(layout.matrix.batchStride, value, bytes);
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *operation,
                                        cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  createHandle(operation, Operation{computeType, getType(scaleType)});
  return require((computeType == CUBLAS_COMPUTE_32I) ==
                 (scaleType == CUDA_R_32I));
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  destroyHandle<Operation>(operation);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                               cublasLtMatmulDescAttributes_t attribute,
                               const void *value, size_t bytes) {
  auto &operation = getHandle<Operation>(handle);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA)
    return assign(operation.opA, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB)
    return assign(operation.opB, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE)
    return assign(operation.epilogue, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER)
    return assign(operation.bias, value, bytes);
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t
cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  createHandle(preference, uint64_t{0});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t
cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  destroyHandle<uint64_t>(preference);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t preference,
    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
    size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(getHandle<uint64_t>(preference), value, bytes);
  return require(bytes == sizeof(uint32_t));
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
    cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
    cublasLtMatmulPreference_t preference, int requested,
    cublasLtMatmulHeuristicResult_t choices[], int *count) {
  *count = std::min<int>(requested, gpu.algorithms.size());
  // Each takes all the workspace that it was offered.
  for (int i = 0; i < *count; ++i) {
    choices[i] = {};
    choices[i].algo.data[0] = i;
    choices[i].algo.data[1] = getHandle<uint64_t>(preference);
  }
  return *count ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t
cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description,
               const void *alpha, const void *a, cublasLtMatrixLayout_t aLayout,
               const void *b, cublasLtMatrixLayout_t bLayout, const void *beta,
               const void *c, cublasLtMatrixLayout_t cLayout, void *d,
               cublasLtMatrixLayout_t dLayout, const cublasLtMatmulAlgo_t *algo,
               void *workspace, size_t workspaceBytes, cudaStream_t stream) {
  const auto &operation = getHandle<Operation>(description);
  gpu.computeType = operation.computeType;
  int32_t batch = getHandle<Layout>(dLayout).batch;
  for (cublasLtMatrixLayout_t layout : {aLayout, bLayout, cLayout})
    if (getHandle<Layout>(layout).batch != batch)
      return CUBLAS_STATUS_INVALID_VALUE;
  auto place = [](cublasLtMatrixLayout_t layout, const void *address, int op) {
    FakeMatrix matrix = getHandle<Layout>(layout).matrix;
    matrix.address = address;
    matrix.isTransposed = op == CUBLAS_OP_T;
    return matrix;
  };
  auto load = [&](const void *scale) {
    return loadElement(operation.scaleType,
                       static_cast<const std::byte *>(scale));
  };
  bool isDone = stream && workspaceBytes >= algo->data[1] &&
                gpu.owns(workspace, workspaceBytes) &&
                gpu.multiply(algo->data[0], batch, load(alpha),
                             place(aLayout, a, operation.opA),
                             place(bLayout, b, operation.opB), load(beta),
                             place(cLayout, c, CUBLAS_OP_N),
                             place(dLayout, d, CUBLAS_OP_N));
  if (isDone && operation.epilogue != CUBLASLT_EPILOGUE_DEFAULT)
    gpu.addBias(place(dLayout, d, CUBLAS_OP_N), operation.bias,
                operation.epilogue == CUBLASLT_EPILOGUE_GELU_BIAS);
  return require(isDone);
}
