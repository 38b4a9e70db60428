// Compiles and times candidates in child processes, and logs what came of it.

#include "tools/tuner/Trials.h"

#include "runtime/bundle/ManifestJson.h"
#include "runtime/launch/Platform.h"
#include "support/Message.h"
#include "tools/bench/Benchmark.h"
#include "tools/cli/Isolation.h"

#include <algorithm>
#include <iomanip>
#include <sys/mman.h>
#include <unistd.h>

namespace heddle::tuner {
namespace {

using namespace runtime;
namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Status = Record::Status;

constexpr uint64_t kDefaultTimeoutSeconds = 60;

/// None, or 0, is as good as forever.
std::chrono::seconds getLimit(std::optional<uint64_t> seconds) {
  return std::chrono::seconds(
      seconds > 0U ? std::min<uint64_t>(*seconds, INT32_MAX) : INT32_MAX);
}

/// Runs the compiler with the standard error going to a file in memory, for
/// good, and throws the first error there in place of the compiler's own.
Compiled compileQuietly(const Compiler &compiler, const Settings &settings) {
  int messages = memfd_create("messages", 0);
  if (messages < 0 || dup2(messages, STDERR_FILENO) < 0)
    throw std::runtime_error("cannot capture the compiler's messages");
  close(messages);
  try {
    return compiler(settings);
  } catch (const UsageError &) {
    throw;
  } catch (const Error &) {
    std::string text(1 << 16, '\0');
    text.resize(std::max<ssize_t>(
        pread(STDERR_FILENO, text.data(), text.size(), 0), 0));
    constexpr std::string_view kMark = "error: ";
    size_t mark = text.find(kMark);
    if (mark == std::string::npos)
      throw;
    text.erase(0, mark + kMark.size());
    fail(text.substr(0, text.find('\n')));
  }
}

Record drop(Record record, Status status, std::string reason) {
  record.status = status;
  record.reason = std::move(reason);
  return record;
}

std::string getFingerprint(const Bundle &bundle) {
  // A cubin adds nothing to its PTX.
  std::string text = printManifest(bundle.manifest);
  for (const auto &[extension, contents] : bundle.code)
    if (extension != "cubin")
      text += contents;
  return tuner::getFingerprint(text);
}

} // namespace

std::optional<std::string> findSpill(const std::string &report) {
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);)
    for (const char *phrase :
         {" bytes stack frame", " bytes spill stores", " bytes spill loads",
          " vector spills", " bytes of scratch"}) {
      size_t end = line.find(phrase);
      if (end != std::string::npos &&
          !(" " + line.substr(0, end)).ends_with(" 0"))
        return line.substr(line.find_first_not_of(' '));
    }
  return std::nullopt;
}

std::optional<std::string> probeGpu(const std::optional<std::string> &wanted) {
  Outcome outcome =
      runIsolated(std::chrono::seconds(kDefaultTimeoutSeconds), [&] {
        return openDevice(std::nullopt, wanted)->getTarget();
      });
  if (outcome.status != kSuccess)
    return std::nullopt;
  return outcome.text;
}

std::vector<Option> Trials::getOptions() {
  return {{.name = "--budget",
           .value = "SECONDS",
           .help = "Start no candidate after this long (default: no limit)"},
          {.name = "--shard",
           .value = "I/N",
           .help = "Take only the Ith of N parts of the candidates, from 0"},
          {.name = "--timeout",
           .value = "SECONDS",
           .help = concat("The limit for compiling or timing one candidate "
                          "(default: ",
                          kDefaultTimeoutSeconds, ")")}};
}

Trials::Trials(const fs::path &folder, std::optional<std::string> study,
               const Arguments &arguments, std::ostream &progress)
    : shard(Shard::parse(arguments.get("--shard").value_or("0/1"))),
      log(folder, shard, std::move(study)), folder(folder), progress(progress),
      start(Clock::now()), budget(getLimit(arguments.getNumber("--budget"))),
      timeout(getLimit(
          arguments.getNumber("--timeout").value_or(kDefaultTimeoutSeconds))) {}

bool Trials::hasTimeLeft() const { return Clock::now() - start < budget; }

fs::path Trials::getBundlePath(const Record &record) const {
  return folder / "candidates" / record.getId();
}

bool Trials::needsCompiling(const Settings &settings) const {
  auto known = log.getRecords().find(settings);
  return known == log.getRecords().end() ||
         (known->second.status == Status::Compiled &&
          !fs::exists(getBundlePath(known->second)));
}

void Trials::isolate(const char *verb, std::span<const Record> records,
                     const std::function<Record(Record)> &job,
                     const std::function<void(Record &)> &review) {
  struct TimeIsUp {};
  if (!hasTimeLeft())
    return;
  try {
    runIsolated(
        records.size(), timeout,
        [&](size_t index) { return job(records[index]).encode(); },
        [&](size_t index, const Outcome &outcome) {
          if (outcome.status == kWrongCommandLine)
            throw UsageError(outcome.text);
          Record record =
              outcome.status == kSuccess
                  ? Record::decode(outcome.text)
                  : drop(records[index], Status::Failed, outcome.text);
          if (review)
            review(record);
          log.add(record);
          progress << "[" << std::setw(4)
                   << (Clock::now() - start) / std::chrono::seconds(1) << " s] "
                   << record.str() << "\n"
                   << std::flush;
          if (!hasTimeLeft())
            throw TimeIsUp();
        },
        [&](size_t) { return concat(verb, " a candidate"); });
  } catch (const TimeIsUp &) {
    return;
  }
}

size_t Trials::compile(std::span<const Settings> candidates,
                       const Compiler &compiler) {
  auto job = [&](Record record) {
    Compiled compiled;
    try {
      compiled = compileQuietly(compiler, record.knobs);
    } catch (const UsageError &) {
      throw;
    } catch (const Error &error) {
      return drop(record, Status::Refused, error.what());
    }
    if (std::optional<std::string> spill = findSpill(compiled.report))
      return drop(record, Status::Spills, *spill);
    try {
      writeBundle(compiled.bundle, getBundlePath(record));
    } catch (const Error &error) {
      // No fault of the candidate's, so it must not enter the log.
      throw UsageError(error.what());
    }
    record.kernels = getFingerprint(compiled.bundle);
    return record;
  };

  size_t fit = 0;
  auto review = [&](Record &record) {
    if (record.status == Status::Failed)
      record.reason.insert(0, "compiling: ");
    if (record.status != Status::Compiled)
      return;
    for (const auto &[others, known] : log.getRecords())
      if (known.kernels == record.kernels && others != record.knobs) {
        fs::remove_all(getBundlePath(record));
        record = {record.knobs, Status::Duplicate,
                  "of " + formatSettings(others)};
        return;
      }
    ++fit;
  };
  std::vector<Record> records;
  for (const Settings &knobs : candidates)
    records.push_back({knobs});
  isolate("compiling", records, job, review);
  return fit;
}

void Trials::timeWaiting(const Space *space) {
  std::vector<Record> waiting;
  for (const auto &[knobs, record] : log.getRecords())
    if (record.status == Status::Compiled && shard.owns(knobs) &&
        !needsCompiling(knobs) && (!space || space->contains(knobs)))
      waiting.push_back(record);
  if (waiting.empty())
    return;
  // Otherwise each would be logged as failed, and never tried again.
  std::string target = readBundle(getBundlePath(waiting[0])).manifest.target;
  if (!probeGpu(target))
    fail("there is no GPU for ", target, " here to time the candidates on");

  std::shared_ptr<Device> device;
  isolate("timing", waiting, [&](Record record) {
    if (!device)
      device = openDevice(std::nullopt, target);
    DeviceExecutor executor(device, readBundle(getBundlePath(record)));
    const std::vector<Check> &checks = executor.getBundle().manifest.checks;
    Measurement result =
        measure(executor, checks.empty() ? Bindings() : checks[0].sizes, 0);
    record.microseconds = result.timing.getMedian() * 1e6;
    if (!(record.microseconds > 0))
      fail("it took no time that the GPU could measure");
    if (result.baseline)
      record.vendorMicroseconds = result.baseline->timing.getMedian() * 1e6;
    record.device = device->describe();
    record.status = Status::Timed;
    return record;
  });
}

std::string Trials::summarize() const {
  std::map<Status, int> counts;
  for (const auto &entry : log.getRecords())
    ++counts[entry.second.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (auto [status, count] : counts)
    parts.push_back(concat(count, " ", getName(status)));
  return parts.empty() ? "none tried" : join(parts);
}

} // namespace heddle::tuner
