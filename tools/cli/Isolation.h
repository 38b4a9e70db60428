// Going on after a kernel that faults or hangs.
//
// A fault leaves CUDA unusable for the rest of the process, and only the end of
// the process stops a kernel that hangs. So the jobs run in a child process,
// which is replaced after each failure.

#ifndef HEDDLE_TOOLS_CLI_ISOLATION_H
#define HEDDLE_TOOLS_CLI_ISOLATION_H

#include "tools/cli/CommandLine.h"

#include <chrono>

namespace heddle::runtime {

/// Runs `job(0)` to `job(count - 1)`, each for at most `limit`, and passes each
/// outcome to `report` in this process, which must not have opened a GPU.
/// `describe` names the `Progress` of a job, if it should show any.
void runIsolated(size_t count, std::chrono::milliseconds limit,
                 const std::function<std::string(size_t)> &job,
                 const std::function<void(size_t, const Outcome &)> &report,
                 const std::function<std::string(size_t)> &describe = nullptr);

/// The same for one job. A process that cannot be started is an outcome too.
Outcome runIsolated(std::chrono::milliseconds limit,
                    const std::function<std::string()> &job);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_CLI_ISOLATION_H
