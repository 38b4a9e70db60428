// A function's inputs and outputs, as arrays see them.

#include "verify/reference/Signature.h"

#include "support/Error.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle::reference {

LogicalResult verifySignature(func::FuncOp function) {
  if (function.isExternal())
    return function.emitError("cannot run a function that has no body");
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes())) {
    auto memref = dyn_cast<MemRefType>(type);
    bool hasLayout =
        memref ? memref.isStrided()
               : isa<RankedTensorType>(type) || type.isIntOrIndexOrFloat();
    if (!hasLayout || !getBufferType(type))
      return function.emitError("cannot pass a ")
             << type << "; use a ranked tensor, a strided memref or a scalar, "
             << "of floats or signless integers";
  }
  return success();
}

std::vector<ArrayType> getArrayTypes(std::span<const runtime::Array> arrays) {
  std::vector<ArrayType> types;
  for (const runtime::Array &array : arrays)
    types.push_back({array.type, array.shape});
  return types;
}

void checkInputs(TypeRange arguments, ArrayRef<ArrayType> inputs) {
  if (arguments.size() != inputs.size())
    throw runtime::Error(
        llvm::formatv("the function takes {0} inputs, but {1} were given",
                      arguments.size(), inputs.size()));
  for (auto [position, type, input] : llvm::enumerate(arguments, inputs)) {
    auto shaped = dyn_cast<ShapedType>(type);
    ArrayRef<int64_t> shape = shaped ? shaped.getShape() : ArrayRef<int64_t>();
    if (input.element != getBufferType(type) ||
        failed(verifyCompatibleShape(shape, input.shape)))
      throw runtime::Error(llvm::formatv(
          "input {0} must be a {1}, but has type {2} and shape [{3}]", position,
          type, runtime::getName(input.element),
          llvm::make_range(input.shape.begin(), input.shape.end())));
  }
}

std::string locate(Location location, const Twine &message) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return message.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn(), message.str());
}

} // namespace heddle::reference
