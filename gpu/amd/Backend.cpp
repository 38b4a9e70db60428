#include "gpu/amd/Backend.h"

#include "gpu/amd/Models.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"

using namespace mlir;

namespace heddle::amd {

void registerBackend(DialectRegistry &registry) {
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
  registry.addExtension(+[](MLIRContext *context, tile::TileDialect *) {
    context->getOrLoadDialect("rocdl");
    attachPlatform(*context);
    attachMatrixCores(*context);
    attachDirectLoads(*context);
  });
}

} // namespace heddle::amd
