// A function's inputs and outputs, as arrays see them. A scalar is an array of
// rank 0.

#ifndef HEDDLE_VERIFY_REFERENCE_SIGNATURE_H
#define HEDDLE_VERIFY_REFERENCE_SIGNATURE_H

#include "gpu/abi/Arguments.h"
#include "runtime/bundle/Array.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <span>

namespace heddle::reference {

/// Fails with a diagnostic unless the function has a body, and arrays can hold
/// each argument and result.
mlir::LogicalResult verifySignature(mlir::func::FuncOp function);

/// What can be said of an input without its elements.
struct ArrayType {
  runtime::ElementType element;
  std::vector<int64_t> shape;
};

std::vector<ArrayType> getArrayTypes(std::span<const runtime::Array> arrays);

/// Throws `runtime::Error` unless the inputs suit the arguments.
void checkInputs(mlir::TypeRange arguments, llvm::ArrayRef<ArrayType> inputs);

/// The error for operands that disagree on the size of a loop.
inline constexpr llvm::StringLiteral kSizesDisagree =
    "the operands' sizes disagree with each other";

/// "file:line:column: message", or the message alone if there is no such place.
std::string locate(mlir::Location location, const llvm::Twine &message);
inline std::string locate(mlir::Operation *op, const llvm::Twine &message) {
  return locate(op->getLoc(), message);
}

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_SIGNATURE_H
