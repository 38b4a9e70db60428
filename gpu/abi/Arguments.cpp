#include "gpu/abi/Arguments.h"

#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle {

std::optional<runtime::ElementType> getBufferType(Type type) {
  Type element = getElementTypeOrSelf(type);
  if (element.isIndex())
    return runtime::ElementType::I64;
  return runtime::parseElementType(llvm::formatv("{0}", element).str());
}

static bool isWritten(Value buffer) {
  return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    if (isa<CallOpInterface>(user) ||
        hasEffect<MemoryEffects::Write>(user, buffer))
      return true;
    auto isWrittenView = [](Value value) {
      return isa<BaseMemRefType>(value.getType()) && isWritten(value);
    };
    // A loop may carry the buffer in its arguments.
    for (Region &region : user->getRegions())
      if (llvm::any_of(region.getArguments(), isWrittenView))
        return true;
    Operation *definer =
        user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
    return llvm::any_of(definer->getResults(), isWrittenView);
  });
}

SmallVector<unsigned> getWrittenArguments(func::FuncOp function) {
  SmallVector<unsigned> written;
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()) && isWritten(argument))
      written.push_back(argument.getArgNumber());
  return written;
}

} // namespace heddle
