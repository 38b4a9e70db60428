// The commands of `heddle`. docs/command-line.md describes them.

#ifndef HEDDLE_TOOLS_DRIVER_COMMANDS_H
#define HEDDLE_TOOLS_DRIVER_COMMANDS_H

#include "tools/cli/CommandLine.h"

namespace heddle::driver {

/// Each may throw `Refused`, besides what `runtime::runProgram` reports.
runtime::Command getApplyCommand();
runtime::Command getCompileCommand();
runtime::Command getRunCommand();
runtime::Command getCheckCommand();
runtime::Command getBenchCommand();
runtime::Command getTuneCommand();
runtime::Command getExplainCommand();
runtime::Command getTargetsCommand();
runtime::Command getSchedulesCommand();

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_COMMANDS_H
