// Shared libraries that add dialects, steps and passes. They are MLIR's own
// kind of plugin, so the same file serves `mlir-opt`.

#ifndef HEDDLE_TOOLS_DRIVER_PLUGINS_H
#define HEDDLE_TOOLS_DRIVER_PLUGINS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace heddle::driver {

/// Loads each for the rest of the process, and registers the passes.
llvm::Error loadPlugins(llvm::ArrayRef<std::string> dialectPlugins,
                        llvm::ArrayRef<std::string> passPlugins);

/// Adds what the dialect plugins that are loaded have.
void registerPluginDialects(mlir::DialectRegistry &registry);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_PLUGINS_H
