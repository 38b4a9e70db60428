#include "tools/driver/Registration.h"

#include "gpu/Registration.h"
#include "gpu/amd/Backend.h"
#include "gpu/nvidia/Backend.h"
#include "interpreter/Normalize.h"
#include "tools/driver/Plugins.h"
#include "transforms/Extension.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"

#include <mutex>

namespace heddle::driver {

mlir::DialectRegistry createRegistry() {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  registerTransformOps(registry);
  registerTileDialect(registry);
  amd::registerBackend(registry);
  nvidia::registerBackend(registry);
  registerPluginDialects(registry);
  return registry;
}

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    mlir::registerAllPasses();
    interpreter::registerNormalizePass();
    registerLoweringPasses();
  });
}

} // namespace heddle::driver
