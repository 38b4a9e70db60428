// The launcher, from C++: this lends it memory, and throws its failures.

#ifndef HEDDLE_RUNTIME_LAUNCH_LAUNCHERCALL_H
#define HEDDLE_RUNTIME_LAUNCH_LAUNCHERCALL_H

#include "runtime/launch/LaunchTables.h"
#include "runtime/launch/c/Launcher.h"
#include "support/Error.h"

#include <functional>
#include <span>

namespace heddle::runtime {

/// An array does not fit the function. The message names it.
class ArgumentError : public Error {
public:
  using Error::Error;
};

/// Runs the steps, and throws their failure: an `ArgumentError` if it is one.
void callLauncher(const std::function<void(launcher::Outcome *)> &steps);

/// One call of a function. Its methods throw as `callLauncher` does.
class LauncherCall {
public:
  /// `module` may be null for `checkOverlaps`.
  LauncherCall(const LaunchTables &tables, const launcher::Module *module,
               const Bindings &bindings);

  /// `addresses` go by the manifest's positions. Only the caller's are read.
  void checkOverlaps(std::span<std::byte *const> addresses);

  int64_t getWorkspaceBytes();

  /// If no constant has an address, the module's own serve.
  void launch(std::span<std::byte *const> addresses,
              std::span<std::byte> workspace, void *stream);

private:
  void run(const std::function<void(launcher::Call *)> &steps);

  const LaunchTables &tables;
  const launcher::Module *module;
  std::vector<int64_t> sizes;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_LAUNCHERCALL_H
