// Calls rocBLAS, which picks its own algorithm. Debian 12 has no package of its
// headers, so the few parts of its C interface that are needed are stated here.

#include "tools/bench/Rocblas.h"

#include "support/Message.h"
#include "support/SharedLibrary.h"

#include <algorithm>

namespace heddle::runtime::hip {
namespace {

/// `rocblas_status`, where 0 is success.
using Status = int;
using Handle = void *;

/// `rocblas_operation` and `rocblas_datatype`.
enum class Operation { None = 111, Transpose = 112 };
enum class DataType { F16 = 150, F32, F64, I8 = 160, I32 = 162, BF16 = 168 };

/// `rocblas_gemm_strided_batched_ex`. Each matrix is an address, a type, a
/// leading dimension and a batch stride.
using Multiply = Status(Handle, Operation, Operation, int m, int n, int k,
                        const void *alpha, const void *a, DataType, int,
                        int64_t, const void *b, DataType, int, int64_t,
                        const void *beta, const void *c, DataType, int, int64_t,
                        void *d, DataType, int, int64_t, int batch,
                        DataType accumulator, int algorithm, int32_t solution,
                        uint32_t flags);

DataType getDataType(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return DataType::F16;
  case ElementType::BF16:
    return DataType::BF16;
  case ElementType::F32:
    return DataType::F32;
  case ElementType::F64:
    return DataType::F64;
  case ElementType::I8:
    return DataType::I8;
  case ElementType::I32:
    return DataType::I32;
  default:
    fail("rocBLAS has no ", getName(type));
  }
}

Operation getOperation(const Gemm::Matrix &matrix) {
  return matrix.isTransposed ? Operation::Transpose : Operation::None;
}

class Rocblas : public VendorLibrary {
public:
  explicit Rocblas(void *stream)
      : library("rocBLAS",
                {"librocblas.so.5", "librocblas.so.4", "librocblas.so.3"},
                {"ROCM_PATH", "/opt/rocm"}) {
    Handle made = nullptr;
    call<Status(Handle *)>("rocblas_create_handle", &made);
    handle.reset(made, library.get<Status(Handle)>("rocblas_destroy_handle"));
    call<Status(Handle, void *)>("rocblas_set_stream", made, stream);
  }

  std::string getName() const override {
    char version[256] = {};
    call<Status(char *, size_t)>("rocblas_get_version_string", version,
                                 sizeof version);
    return concat("rocBLAS ", version);
  }

  std::vector<Algorithm> getAlgorithms(const Gemm &gemm, Rounding) override {
    if (gemm.bias)
      fail("rocBLAS has no epilogues");
    if (std::max({gemm.batch, gemm.m, gemm.n, gemm.k, gemm.left.columnStride,
                  gemm.right.columnStride, gemm.d.columnStride,
                  gemm.c.value_or(gemm.d).columnStride}) > INT32_MAX)
      fail("rocBLAS takes sizes of at most 31 bits");
    return {[gemm, this](std::span<std::byte *const> buffers) {
      multiply(gemm, buffers);
    }};
  }

private:
  template <typename Function, typename... Arguments>
  void call(const char *name, Arguments... arguments) const {
    if (Status status = library.get<Function>(name)(arguments...))
      fail(name, " failed: ",
           library.get<const char *(Status)>("rocblas_status_to_string")(
               status));
  }

  void multiply(const Gemm &gemm, std::span<std::byte *const> buffers) const {
    alignas(8) std::byte alpha[8], beta[8];
    storeElement(gemm.accumulator, alpha, 1);
    storeElement(gemm.accumulator, beta, gemm.c ? 1 : 0);
    const Gemm::Matrix &a = gemm.left, &b = gemm.right, &d = gemm.d;
    const Gemm::Matrix &c = gemm.c ? *gemm.c : d;
    call<Multiply>(
        "rocblas_gemm_strided_batched_ex", handle.get(), getOperation(a),
        getOperation(b), gemm.m, gemm.n, gemm.k, alpha, a.getAddress(buffers),
        getDataType(a.type), a.columnStride, a.batchStride,
        b.getAddress(buffers), getDataType(b.type), b.columnStride,
        b.batchStride, beta, c.getAddress(buffers), getDataType(c.type),
        c.columnStride, c.batchStride, d.getAddress(buffers),
        getDataType(d.type), d.columnStride, d.batchStride, gemm.batch,
        getDataType(gemm.accumulator), /*algorithm=*/0, /*solution=*/0,
        /*flags=*/0);
  }

  SharedLibrary library;
  std::shared_ptr<void> handle;
};

} // namespace

std::unique_ptr<VendorLibrary> openRocblas(void *stream) {
  return std::make_unique<Rocblas>(stream);
}

} // namespace heddle::runtime::hip
