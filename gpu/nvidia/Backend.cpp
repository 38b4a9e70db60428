#include "gpu/nvidia/Backend.h"

#include "gpu/nvidia/Models.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

namespace heddle::nvidia {

void registerBackend(DialectRegistry &registry) {
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registry.addExtension(+[](MLIRContext *context, tile::TileDialect *) {
    context->loadDialect<NVVM::NVVMDialect>();
    attachCpAsync(*context);
    attachMmaSync(*context);
    attachPlatform(*context);
    attachTcgen05(*context);
    attachTma(*context);
    attachWgmma(*context);
  });
}

} // namespace heddle::nvidia
