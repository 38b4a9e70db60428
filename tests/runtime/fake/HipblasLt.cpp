// Stands in for libhipblaslt. The numbers are those of its headers.

#include "tests/runtime/fake/FakeGpu.h"

#include <algorithm>

using namespace heddle::testing;
using heddle::runtime::ElementType;

namespace {

FakeGpu &gpu = FakeGpu::get();

constexpr int kSuccess = 0, kInvalidValue = 3, kTranspose = 112;

struct Layout {
  FakeMatrix matrix;
  int32_t batch = 1;
};

struct Operation {
  ElementType scaleType;
  int32_t opA = 111, opB = 111;
  uint32_t epilogue = 1;
  const std::byte *bias = nullptr;
  int32_t biasType = 255;
};

/// `hipblasLtMatmulAlgo_t`, and `hipblasLtMatmulHeuristicResult_t`.
struct Algo {
  uint8_t data[16];
  size_t maxWorkspaceBytes;
};
struct HeuristicResult {
  Algo algo;
  size_t workspaceSize;
  int state;
  float wavesCount;
  int reserved[4];
};

ElementType getType(int type) {
  using enum ElementType;
  return std::map<int, ElementType>{
      {0, F32},           {1, F64},          {2, F16},       {3, I8},
      {10, I32},          {14, BF16},        {28, F8E4M3FN}, {29, F8E5M2},
      {1000, F8E4M3FNUZ}, {1001, F8E5M2FNUZ}}
      .at(type);
}

/// To the field at that position.
template <typename... Fields>
int assign(int attribute, const void *value, size_t bytes, Fields &...fields) {
  std::pair<void *, size_t> places[] = {
      {static_cast<void *>(&fields), sizeof fields}...};
  if (attribute >= std::ssize(places) || bytes != places[attribute].second)
    return kInvalidValue;
  std::memcpy(places[attribute].first, value, bytes);
  return kSuccess;
}

} // namespace

extern "C" {

int hipblasLtCreate(void **handle) {
  createHandle(handle, 0);
  return kSuccess;
}

int hipblasLtDestroy(void *handle) {
  destroyHandle<int>(handle);
  return kSuccess;
}

int hipblasLtGetVersion(void *, int *version) {
  *version = gpu.hipblasLtVersion;
  return kSuccess;
}

int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows,
                                uint64_t columns, int64_t leading) {
  createHandle(layout, Layout{{getType(type), static_cast<int64_t>(rows),
                               static_cast<int64_t>(columns), leading}});
  return kSuccess;
}

int hipblasLtMatrixLayoutDestroy(void *layout) {
  destroyHandle<Layout>(layout);
  return kSuccess;
}

int hipblasLtMatrixLayoutSetAttribute(void *handle, int attribute,
                                      const void *value, size_t bytes) {
  auto &layout = getHandle<Layout>(handle);
  return assign(attribute, value, bytes, layout.batch,
                layout.matrix.batchStride);
}

int hipblasLtMatmulDescCreate(void **operation, int computeType,
                              int scaleType) {
  gpu.computeType = computeType;
  createHandle(operation, Operation{getType(scaleType)});
  return kSuccess;
}

int hipblasLtMatmulDescDestroy(void *operation) {
  destroyHandle<Operation>(operation);
  return kSuccess;
}

int hipblasLtMatmulDescSetAttribute(void *handle, int attribute,
                                    const void *value, size_t bytes) {
  auto &operation = getHandle<Operation>(handle);
  return assign(attribute, value, bytes, operation.opA, operation.opB,
                operation.epilogue, operation.bias, operation.biasType);
}

int hipblasLtMatmulPreferenceCreate(void **preference) {
  createHandle(preference, uint64_t{0});
  return kSuccess;
}

int hipblasLtMatmulPreferenceDestroy(void *preference) {
  destroyHandle<uint64_t>(preference);
  return kSuccess;
}

int hipblasLtMatmulPreferenceSetAttribute(void *preference, int attribute,
                                          const void *value, size_t bytes) {
  uint32_t searchMode = 0;
  return assign(attribute, value, bytes, searchMode,
                getHandle<uint64_t>(preference));
}

/// It has no algorithm for f64.
int hipblasLtMatmulAlgoGetHeuristic(void *, void *, void *a, void *, void *,
                                    void *, void *preference, int requested,
                                    HeuristicResult results[], int *count) {
  bool isServed = getHandle<Layout>(a).matrix.type != ElementType::F64;
  *count = isServed ? std::min<int>(requested, gpu.algorithms.size()) : 0;
  for (int i = 0; i < *count; ++i)
    results[i] = {{{static_cast<uint8_t>(i)}, getHandle<uint64_t>(preference)}};
  return kSuccess;
}

int hipblasLtMatmul(void *, void *description, const std::byte *alpha,
                    const void *a, void *aLayout, const void *b, void *bLayout,
                    const std::byte *beta, const void *c, void *cLayout,
                    void *d, void *dLayout, const Algo *algo, void *workspace,
                    size_t workspaceBytes, void *stream) {
  const auto &operation = getHandle<Operation>(description);
  auto place = [](void *layout, const void *address, int op = 111) {
    FakeMatrix matrix = getHandle<Layout>(layout).matrix;
    matrix.address = address;
    matrix.isTransposed = op == kTranspose;
    return matrix;
  };
  bool isDone = stream && workspaceBytes >= algo->maxWorkspaceBytes &&
                gpu.owns(workspace, workspaceBytes) &&
                gpu.multiply(algo->data[0], getHandle<Layout>(dLayout).batch,
                             loadElement(operation.scaleType, alpha),
                             place(aLayout, a, operation.opA),
                             place(bLayout, b, operation.opB),
                             loadElement(operation.scaleType, beta),
                             place(cLayout, c), place(dLayout, d));
  if (isDone && operation.epilogue != 1) {
    isDone = getType(operation.biasType) == place(dLayout, d).type;
    gpu.addBias(place(dLayout, d), operation.bias, operation.epilogue == 36);
  }
  return isDone ? kSuccess : kInvalidValue;
}
}
