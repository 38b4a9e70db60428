// `heddle tune` but for the compiler, and all of `heddle-run tune`. Nothing in
// this folder depends on MLIR.

#ifndef HEDDLE_TOOLS_TUNER_TUNER_H
#define HEDDLE_TOOLS_TUNER_TUNER_H

#include "tools/tuner/Trials.h"

namespace heddle::tuner {

/// What to tune.
struct Study {
  /// Text that differs whenever times must not be compared: the payload, the
  /// script, the target and the sizes.
  std::string description;
  std::string target;
  Space space;
  Compiler compile;
  /// The script, with these values in place of its knobs.
  std::function<std::string(const Settings &)> printSchedule;
};

/// Those that `tune` reads.
std::vector<runtime::Option> getTuneOptions();

/// Searches, and writes the best schedule that the logs know of. With no GPU it
/// only compiles. Returns the exit status.
int tune(const Study &study, const runtime::Arguments &arguments,
         std::ostream &out, std::ostream &progress);

/// `heddle-run tune`, which times what `tune` has compiled.
runtime::Command getTimeCommand(std::ostream &out, std::ostream &progress);

} // namespace heddle::tuner

#endif // HEDDLE_TOOLS_TUNER_TUNER_H
