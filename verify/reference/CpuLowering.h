// Upstream's way from a payload to the `llvm` dialect: buffers, then loops.

#ifndef HEDDLE_VERIFY_REFERENCE_CPULOWERING_H
#define HEDDLE_VERIFY_REFERENCE_CPULOWERING_H

#include "verify/reference/PayloadCopy.h"

namespace heddle::reference {

/// The lowered function. It takes a pointer to a row of memref descriptors for
/// its results, if it has any, then a pointer to a descriptor for each
/// argument. Tensors and scalars pass as row-major memrefs, and any argument
/// may be overwritten.
inline constexpr llvm::StringLiteral kEntry = "_mlir_ciface_heddle_payload";

/// `void(int64_t message)`: an assertion failed. It must not return.
inline constexpr llvm::StringLiteral kFail = "heddle_fail";
/// `double(int32_t elementType, int32_t bits)`, and its inverse
/// `int32_t(int32_t elementType, double value)`: LLVM has no 8-bit floats.
inline constexpr llvm::StringLiteral kDecode = "heddle_decode";
inline constexpr llvm::StringLiteral kEncode = "heddle_encode";
/// `double(int32_t elementType, int32_t mode, double value)`: `roundInMode`.
inline constexpr llvm::StringLiteral kRound = "heddle_round";

/// Lowers the payload in place, and returns the messages that `kFail` refers
/// to. The code allocates through upstream's generic allocation functions.
mlir::FailureOr<std::vector<std::string>>
lowerForCpu(PayloadCopy &payload, llvm::ArrayRef<int> sparse);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CPULOWERING_H
