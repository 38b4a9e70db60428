// The commands that work on bundles alone.

#include "support/Message.h"
#include "support/Progress.h"
#include "tools/bench/Report.h"
#include "tools/bench/Verification.h"
#include "tools/cli/Commands.h"
#include "tools/cli/Isolation.h"

#include <algorithm>

namespace heddle::runtime {
namespace {

constexpr uint64_t kDefaultTimeoutSeconds = 120;

/// With no `--shape`, dynamic sizes are those of the first check.
Bindings getSizesToTry(const Manifest &manifest, const Arguments &arguments) {
  if (arguments.has("--shape") || manifest.checks.empty())
    return getSizes(manifest, arguments);
  return getSizes(manifest, arguments, manifest.checks.front().sizes);
}

std::string bench(DeviceExecutor &executor, const Arguments &arguments) {
  Bindings sizes = getSizesToTry(executor.getBundle().manifest, arguments);
  uint64_t seed = arguments.getNumber("--seed").value_or(0);
  return encodeResult(executor, sizes, measure(executor, sizes, seed));
}

/// Prints each failure as it comes, and keeps the worst exit status.
struct Tally {
  /// Whether it is a success.
  bool add(const std::string &label, const Outcome &outcome) {
    if (outcome.status == kWrongCommandLine)
      throw UsageError(outcome.text);
    if (outcome.status == kSuccess)
      return true;
    errors << "error: " << label << ": " << outcome.text << std::endl;
    status = std::max(status, outcome.status);
    ++failures;
    return false;
  }

  std::ostream &errors;
  int status = kSuccess;
  size_t failures = 0;
};

class Reporter {
public:
  Reporter(std::span<const std::string> labels, const Arguments &arguments,
           std::ostream &out, std::ostream &errors)
      : labels(labels), tally{errors},
        report(arguments.has("--json") ? Report::createJson(out)
                                       : Report::createTable(out, labels)) {}

  void operator()(size_t index, const Outcome &outcome) {
    if (tally.add(labels[index], outcome))
      report->add(labels[index], outcome.text);
    else
      report->addFailure(labels[index], outcome.text);
  }

  int finish() {
    report->finish();
    return tally.status;
  }

private:
  std::span<const std::string> labels;
  Tally tally;
  std::unique_ptr<Report> report;
};

std::string describeWork(const char *verb, std::span<const std::string> labels,
                         size_t index) {
  return concat(verb, " ", labels[index], " (", index + 1, " of ",
                labels.size(), ")");
}

/// Loads each bundle that the command line names, and gives it to `job`.
void forEachBundle(const char *verb, const Arguments &arguments,
                   const std::function<std::string(DeviceExecutor &)> &job,
                   const std::function<void(size_t, const Outcome &)> &report) {
  std::shared_ptr<Device> device;
  auto run = [&](size_t index) {
    Bundle bundle = readBundle(arguments.operands[index]);
    if (!device || !device->suits(bundle.manifest.target))
      device = openDevice(arguments.get("--device"), bundle.manifest.target);
    DeviceExecutor executor(device, std::move(bundle));
    return job(executor);
  };
  size_t count = arguments.operands.size();
  std::chrono::seconds limit(std::min<uint64_t>(
      arguments.getNumber("--timeout").value_or(kDefaultTimeoutSeconds),
      INT32_MAX));
  auto describe = [&](size_t index) {
    return describeWork(verb, arguments.operands, index);
  };
  if (limit.count() > 0)
    return runIsolated(count, limit, run, report, describe);
  for (size_t index = 0; index < count; ++index)
    report(index, attempt([&] {
             Progress progress(describe(index));
             return run(index);
           }));
}

int runFolder(const Arguments &arguments, std::ostream &out,
              std::ostream &errors) {
  Bundle bundle = readBundle(arguments.operands[0]);
  auto device = openDevice(arguments.get("--device"), bundle.manifest.target);
  errors << "Running on the " << device->describe() << ".\n";
  DeviceExecutor executor(device, std::move(bundle));
  return runFunction(executor, arguments, out);
}

int verifyFolders(const Arguments &arguments, std::ostream &out,
                  std::ostream &errors) {
  uint64_t seed = arguments.getNumber("--seed").value_or(0);
  auto compare = [&](DeviceExecutor &executor) {
    return verify(executor,
                  getSizesToTry(executor.getBundle().manifest, arguments),
                  seed);
  };
  if (arguments.has("--json")) {
    Reporter reporter(arguments.operands, arguments, out, errors);
    forEachBundle(
        "verifying", arguments,
        [&](DeviceExecutor &executor) {
          return encodeResult(executor, compare(executor));
        },
        std::ref(reporter));
    return reporter.finish();
  }

  Tally tally{errors};
  forEachBundle(
      "verifying", arguments,
      [&](DeviceExecutor &executor) { return join(compare(executor), "; "); },
      [&](size_t index, const Outcome &outcome) {
        const std::string &label = arguments.operands[index];
        if (tally.add(label, outcome))
          out << label << ": verified: " << outcome.text << std::endl;
      });
  out << arguments.operands.size() - tally.failures << " passed, "
      << tally.failures << " failed\n";
  return tally.status;
}

int benchFolders(const Arguments &arguments, std::ostream &out,
                 std::ostream &errors) {
  Reporter reporter(arguments.operands, arguments, out, errors);
  forEachBundle(
      "timing", arguments,
      [&](DeviceExecutor &executor) { return bench(executor, arguments); },
      std::ref(reporter));
  return reporter.finish();
}

} // namespace

int benchBundles(const std::shared_ptr<Device> &device,
                 std::span<const LabeledBundle> bundles,
                 const Arguments &arguments, std::ostream &out,
                 std::ostream &errors) {
  std::vector<std::string> labels;
  for (const LabeledBundle &labeled : bundles)
    labels.push_back(labeled.label);
  Reporter reporter(labels, arguments, out, errors);
  for (size_t index = 0; index < bundles.size(); ++index)
    reporter(index, attempt([&] {
               Progress progress(describeWork("timing", labels, index));
               DeviceExecutor executor(device, bundles[index].bundle);
               return bench(executor, arguments);
             }));
  return reporter.finish();
}

Program getBundleRunner(std::ostream &out, std::ostream &errors) {
  Option device = {.name = "--device",
                   .value = "DEVICE",
                   .help = "The platform (default: the target's)",
                   .choices = {"cuda", "hip"}};
  Option timeout = {
      .name = "--timeout",
      .value = "SECONDS",
      .help =
          concat("The limit for each bundle (default: ", kDefaultTimeoutSeconds,
                 "); 0 sets none, and keeps all in one process")};
  std::vector<Option> runOptions = getRunOptions();
  runOptions.push_back(device);
  std::vector<Option> benchOptions = getBenchOptions();
  benchOptions.insert(benchOptions.end(), {device, timeout});

  auto onStreams = [&](auto command) {
    return [command, &out, &errors](const Arguments &arguments) {
      return command(arguments, out, errors);
    };
  };
  return {"heddle-run",
          "Runs compiled bundles on a GPU",
          {{.name = "run",
            .summary = "Run a bundle",
            .operand = "BUNDLE",
            .options = runOptions,
            .example = "matmul --input a.npy --input b.npy --output c.npy",
            .run = onStreams(runFolder)},
           {.name = "verify",
            .summary = "Compare bundles with their checks and with the vendor "
                       "library",
            .operand = "BUNDLE...",
            .options = benchOptions,
            .example = "matmul",
            .run = onStreams(verifyFolders)},
           {.name = "bench",
            .summary = "Verify bundles, then time them beside the vendor "
                       "library",
            .operand = "BUNDLE...",
            .options = benchOptions,
            .example = "matmul --json",
            .run = onStreams(benchFolders)}}};
}

} // namespace heddle::runtime
