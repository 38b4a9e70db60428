// A bundle as the launcher's tables, which launcher/Tables.h describes.

#ifndef HEDDLE_RUNTIME_LAUNCH_LAUNCHTABLES_H
#define HEDDLE_RUNTIME_LAUNCH_LAUNCHTABLES_H

#include "runtime/bundle/Bundle.h"
#include "runtime/launch/c/Tables.h"

namespace heddle::runtime {

/// "input 0 ('arg0')", for a message.
std::string describeBuffer(const Manifest &manifest, int buffer);

/// They point into the bundle, which must outlive them and stay where it is.
class LaunchTables {
public:
  /// Throws if the manifest is not valid.
  explicit LaunchTables(const Bundle &bundle);
  LaunchTables(const LaunchTables &) = delete;

  launcher::Function function = {};
  /// For each of the function's buffers, its position in the manifest.
  std::vector<int> positions;
  /// How many of those are the caller's. The rest are constants.
  int argumentCount = 0;
  /// Of any one kernel.
  int mostParameters = 0;

private:
  class Builder;
  /// What `function` points to.
  std::vector<std::shared_ptr<const void>> arrays;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_LAUNCHTABLES_H
