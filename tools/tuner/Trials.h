// What a candidate goes through: compiling, then verifying and timing. Both
// happen in a child process, so nothing that a candidate does ends the search.

#ifndef HEDDLE_TOOLS_TUNER_TRIALS_H
#define HEDDLE_TOOLS_TUNER_TRIALS_H

#include "runtime/bundle/Bundle.h"
#include "tools/cli/CommandLine.h"
#include "tools/tuner/Log.h"

#include <chrono>

namespace heddle::tuner {

struct Compiled {
  /// With its checks.
  runtime::Bundle bundle;
  /// The assembler's, on registers and spills. May be empty.
  std::string report;
};

/// Throws `runtime::Error` to refuse the settings. The first error that it has
/// printed on the standard error, if any, is taken for the reason.
using Compiler = std::function<Compiled(const Settings &)>;

/// The line of an assembler's report that tells of a spill, if there is one. A
/// variable that never got a register counts too.
std::optional<std::string> findSpill(const std::string &report);

/// The target of the GPU present, if it also suits `wanted`. Unlike
/// `findDevice`, it leaves this process free to fork.
std::optional<std::string> probeGpu(const std::optional<std::string> &wanted);

/// A folder of candidates and its log, as one shard works on them.
class Trials {
public:
  /// `--budget`, `--shard` and `--timeout`.
  static std::vector<runtime::Option> getOptions();

  /// The budget starts now. Prints a line on `progress` for each outcome.
  Trials(const std::filesystem::path &folder, std::optional<std::string> study,
         const runtime::Arguments &arguments, std::ostream &progress);

  bool hasTimeLeft() const;

  /// Stops when the time is up, as does `timeWaiting`. Returns how many are fit
  /// to be timed.
  size_t compile(std::span<const Settings> candidates,
                 const Compiler &compiler);

  /// Times the shard's candidates that are compiled and, if there is a space,
  /// in it. Throws if there is no GPU for them.
  void timeWaiting(const Space *space = nullptr);

  /// Whether it has no record, or waits to be timed but has lost its bundle.
  bool needsCompiling(const Settings &settings) const;

  /// "3 timed, 1 refused".
  std::string summarize() const;

  const Shard shard;
  Log log;

private:
  std::filesystem::path getBundlePath(const Record &record) const;
  /// Logs what `job` makes of each record in a child process, until the time is
  /// up. `review` sees the outcome first, in this process.
  void isolate(const char *verb, std::span<const Record> records,
               const std::function<Record(Record)> &job,
               const std::function<void(Record &)> &review = nullptr);

  std::filesystem::path folder;
  std::ostream &progress;
  std::chrono::steady_clock::time_point start;
  std::chrono::seconds budget, timeout;
};

} // namespace heddle::tuner

#endif // HEDDLE_TOOLS_TUNER_TRIALS_H
