// Loads code, configures and launches kernels, and encodes tensor maps.

#include "runtime/cuda/Module.h"

#include "runtime/Message.h"
#include "runtime/cuda/Driver.h"

#include <algorithm>
#include <bit>

namespace heddle::runtime::cuda {
namespace {

/// Larger clusters need a kernel's consent.
constexpr int64_t kPortableClusterBlocks = 8;

class CudaKernel : public DeviceKernel {
public:
  CudaKernel(CUfunction function, const Kernel &kernel, const Device &device)
      : function(function),
        multiprocessors(device.getProperties().multiprocessors) {
    config.blockDimX = kernel.block[0];
    config.blockDimY = kernel.block[1];
    config.blockDimZ = kernel.block[2];
    config.sharedMemBytes = kernel.sharedBytes;
    // Variants may share a function, so its limit is only ever raised.
    int limit = 0;
    HEDDLE_CUDA_CALL(cuFuncGetAttribute, &limit,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function);
    if (kernel.sharedBytes > limit)
      HEDDLE_CUDA_CALL(cuFuncSetAttribute, function,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       kernel.sharedBytes);
    if (std::ranges::max(kernel.cluster) > 1)
      formClusters(kernel.cluster);
    if (kernel.overlaps)
      addAttribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
  }
  CudaKernel(const CudaKernel &) = delete;

  int64_t getUsableMultiprocessors() const override { return multiprocessors; }

  void launch(const std::array<int64_t, 3> &grid, void **parameters,
              Stream stream) const override {
    CUlaunchConfig own = configure(grid);
    own.hStream = static_cast<CUstream>(stream);
    HEDDLE_CUDA_CALL(cuLaunchKernelEx, &own, function, parameters, nullptr);
  }

private:
  CUlaunchConfig configure(const std::array<int64_t, 3> &grid) const {
    CUlaunchConfig own = config;
    own.gridDimX = grid[0];
    own.gridDimY = grid[1];
    own.gridDimZ = grid[2];
    return own;
  }

  CUlaunchAttributeValue &addAttribute(CUlaunchAttributeID id) {
    config.attrs = attributes.data();
    attributes.at(config.numAttrs).id = id;
    return attributes[config.numAttrs++].value;
  }

  void formClusters(const std::array<int64_t, 3> &shape) {
    int64_t blocks = shape[0] * shape[1] * shape[2];
    if (blocks > kPortableClusterBlocks)
      HEDDLE_CUDA_CALL(cuFuncSetAttribute, function,
                       CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    addAttribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {
        unsigned(shape[0]), unsigned(shape[1]), unsigned(shape[2])};

    // The grid has no say in the answer, but has to be whole clusters.
    CUlaunchConfig trial =
        configure({shape[0] * multiprocessors, shape[1], shape[2]});
    int resident = 0;
    HEDDLE_CUDA_CALL(cuOccupancyMaxActiveClusters, &resident, function, &trial);
    multiprocessors =
        std::min<int64_t>(resident, multiprocessors / blocks) * blocks;
    if (multiprocessors == 0)
      fail("not even one cluster of ", formatList(shape),
           " blocks fits on this GPU; use a smaller cluster");
  }

  CUfunction function;
  int64_t multiprocessors;
  std::array<CUlaunchAttribute, 2> attributes = {};
  CUlaunchConfig config = {};
};

/// "sm_8" for "sm_86", and "sm_9" for "sm_90a".
std::string_view getGeneration(std::string_view architecture) {
  return architecture.substr(0, architecture.find_last_of("0123456789"));
}

class CudaModule : public DeviceModule {
public:
  CudaModule(const Bundle &bundle, const Device &device, CUdevice ordinal)
      : device(device) {
    HEDDLE_CUDA_CALL(cuDeviceGetAttribute, &maxSharedBytes,
                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                     ordinal);
    bool usesCubin = bundle.code.contains("cubin") &&
                     getGeneration(bundle.manifest.target) ==
                         getGeneration(device.getProperties().architecture);
    std::string extension = usesCubin ? "cubin" : "ptx";
    std::string file = concat(bundle.manifest.name, ".", extension);
    if (!bundle.code.contains(extension))
      fail("the ", device.describe(), " needs ", file,
           ", which the bundle lacks; compile it again");

    char log[4096] = {};
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                              CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, reinterpret_cast<void *>(sizeof log - 1)};
    CUmodule loaded = nullptr;
    CUresult result = HEDDLE_CUDA(cuModuleLoadDataEx)(
        &loaded, bundle.code.at(extension).c_str(), std::size(options), options,
        values);
    if (result != CUDA_SUCCESS)
      fail("the CUDA driver refuses ", file, ": ", describe(result),
           log[0] ? "\n" : "", log);
    module.reset(loaded, HEDDLE_CUDA(cuModuleUnload));
  }

  std::unique_ptr<DeviceKernel> getKernel(const Kernel &kernel) override {
    if (kernel.sharedBytes > maxSharedBytes)
      fail("it needs ", kernel.sharedBytes, " bytes of shared memory, but the ",
           device.describe(), " has ", maxSharedBytes,
           "; compile with --target ", device.getTarget());
    CUfunction function = nullptr;
    HEDDLE_CUDA_CALL(cuModuleGetFunction, &function, module.get(),
                     kernel.name.c_str());
    return std::make_unique<CudaKernel>(function, kernel, device);
  }

private:
  const Device &device;
  int maxSharedBytes = 0;
  std::shared_ptr<CUmod_st> module;
};

CUtensorMapDataType getTensorMapType(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  case ElementType::BF16:
    return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  case ElementType::F32:
    return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  case ElementType::F64:
    return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  case ElementType::I16:
    return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  case ElementType::I32:
    return CU_TENSOR_MAP_DATA_TYPE_INT32;
  case ElementType::I64:
    return CU_TENSOR_MAP_DATA_TYPE_INT64;
  default:
    return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

CUtensorMapSwizzle getSwizzle(int64_t bytes) {
  return bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
         : bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
         : bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                       : CU_TENSOR_MAP_SWIZZLE_NONE;
}

} // namespace

std::unique_ptr<DeviceModule>
loadModule(const Bundle &bundle, const Device &device, CUdevice ordinal) {
  return std::make_unique<CudaModule>(bundle, device, ordinal);
}

ParameterBytes encodeTensorMap(const TensorMapLayout &layout) {
  constexpr int kMaxRank = 5;
  cuuint64_t sizes[kMaxRank] = {}, strides[kMaxRank] = {};
  cuuint32_t box[kMaxRank] = {}, steps[kMaxRank] = {1, 1, 1, 1, 1};
  std::ranges::copy(layout.sizes, sizes);
  std::ranges::copy(layout.strides, strides);
  std::ranges::copy(layout.box, box);

  CUtensorMap map = {};
  // "No fill" is the fill with zeros.
  CUresult result = HEDDLE_CUDA(cuTensorMapEncodeTiled)(
      &map,
      layout.tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                  : getTensorMapType(layout.type),
      layout.sizes.size(), layout.address, sizes, strides, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, getSwizzle(layout.swizzleBytes),
      CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (result != CUDA_SUCCESS)
    fail("the CUDA driver refuses a tensor map of ", getName(layout.type),
         " at ", static_cast<void *>(layout.address), " with the sizes ",
         formatList(layout.sizes), ", the strides ", formatList(layout.strides),
         ", a box of ", formatList(layout.box), " and a swizzle of ",
         layout.swizzleBytes, " bytes: ", describe(result),
         "; the address, the strides and a box's rows must be multiples of 16 "
         "bytes, and those rows no wider than the swizzle");
  return std::bit_cast<ParameterBytes>(map);
}

} // namespace heddle::runtime::cuda
