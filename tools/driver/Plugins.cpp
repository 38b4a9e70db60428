#include "tools/driver/Plugins.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/Support/FileSystem.h"

namespace heddle::driver {

static std::vector<mlir::DialectPlugin> &getDialectPlugins() {
  static std::vector<mlir::DialectPlugin> plugins;
  return plugins;
}

template <typename Plugin>
static llvm::Expected<Plugin> load(const std::string &path,
                                   llvm::StringRef kind) {
  // The dynamic linker would not look for a bare name in the current folder.
  bool isHere =
      !llvm::StringRef(path).contains('/') && llvm::sys::fs::exists(path);
  llvm::Expected<Plugin> plugin = Plugin::load(isHere ? "./" + path : path);
  if (plugin)
    return plugin;
  return llvm::createStringError("cannot load '" + path + "' as a " + kind +
                                 " plugin: " + toString(plugin.takeError()));
}

llvm::Error loadPlugins(llvm::ArrayRef<std::string> dialectPlugins,
                        llvm::ArrayRef<std::string> passPlugins) {
  for (const std::string &path : dialectPlugins) {
    auto plugin = load<mlir::DialectPlugin>(path, "dialect");
    if (!plugin)
      return plugin.takeError();
    getDialectPlugins().push_back(std::move(*plugin));
  }
  for (const std::string &path : passPlugins) {
    auto plugin = load<mlir::PassPlugin>(path, "pass");
    if (!plugin)
      return plugin.takeError();
    plugin->registerPassRegistryCallbacks();
  }
  return llvm::Error::success();
}

void registerPluginDialects(mlir::DialectRegistry &registry) {
  for (const mlir::DialectPlugin &plugin : getDialectPlugins())
    plugin.registerDialectRegistryCallbacks(registry);
}

} // namespace heddle::driver
