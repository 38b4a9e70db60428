// What a user asks to have compiled, and the options that say it.

#ifndef HEDDLE_TOOLS_DRIVER_REQUEST_H
#define HEDDLE_TOOLS_DRIVER_REQUEST_H

#include "gpu/Target.h"
#include "interpreter/Knobs.h"
#include "tools/cli/CommandLine.h"

namespace heddle::driver {

struct Request {
  /// Reads the options of `getOptions`, and loads the plugins that they name.
  Request(std::string file, const runtime::Arguments &arguments);

  /// The options of a request, and then `others`.
  static std::vector<runtime::Option>
  getOptions(std::initializer_list<std::vector<runtime::Option>> others = {});

  std::string file;
  /// Empty if the file has only one.
  std::string function;
  std::optional<std::string> schedule;
  std::vector<std::string> libraries;
  interpreter::KnobSettings knobs;
  /// May be null.
  const Target *target = nullptr;
  bool traces;
  /// Whether the target's default takes the ops that a script leaves.
  bool defaultsRest;
  /// Whether the target's tunable script stands in for its default.
  bool isForTuning = false;
};

/// Throws `UsageError` if there is no such target.
const Target &getTarget(const std::string &name);

/// "sm_80, sm_90a", for messages.
std::string listTargets();

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_REQUEST_H
