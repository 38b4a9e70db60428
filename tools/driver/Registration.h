// The ops and passes that every tool knows: upstream's, Heddle's, and those of
// the plugins that are loaded.

#ifndef HEDDLE_TOOLS_DRIVER_REGISTRATION_H
#define HEDDLE_TOOLS_DRIVER_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace heddle::driver {

mlir::DialectRegistry createRegistry();

/// Needed only where passes go by name. May be called more than once.
void registerPasses();

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_REGISTRATION_H
