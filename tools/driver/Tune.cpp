// heddle tune: gives the tuner a schedule's knobs, and the compiler.

#include "support/File.h"
#include "support/Message.h"
#include "support/Progress.h"
#include "tools/cli/Commands.h"
#include "tools/driver/Commands.h"
#include "tools/driver/Kernel.h"
#include "tools/tuner/Tuner.h"

#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

static Request withKnobs(Request request, const tuner::Settings &knobs) {
  request.knobs = knobs;
  return request;
}

static tuner::Compiled compile(Request request,
                               const Arguments &arguments) try {
  Compilation compilation(std::move(request));
  Bundle bundle = scheduleAndLower(compilation);
  addChecks(compilation, bundle.manifest, arguments);
  GeneratedCode code = generate(compilation, CodeLevel::Binary);
  bundle.code = std::move(code.files);
  return {std::move(bundle), std::move(code.report)};
} catch (const Refused &) {
  fail("the compiler refused it");
}

/// A log is about one script, and a built-in one may change with a release. So
/// a search uses a copy in its folder.
static void useCopy(Request &request, const std::filesystem::path &folder,
                    std::string_view kind, const std::string &script) {
  request.schedule =
      folder / concat(kind, "-", request.target->name.str(), ".mlir");
  createFolder(folder);
  std::error_code ignored; // Writing reports what matters.
  if (!std::filesystem::exists(*request.schedule, ignored))
    writeFile(*request.schedule, script);
}

/// The same request for the target's default, unless `--set` asks for what that
/// has no knob for.
static std::optional<Request> getBaseline(Request request,
                                          const std::filesystem::path &folder) {
  request.isForTuning = false;
  Compilation compilation(withKnobs(request, {}));
  for (const auto &knob : request.knobs)
    if (!compilation.getOpenKnobs().contains(knob.first))
      return std::nullopt;
  useCopy(request, folder, "default", compilation.printSchedule());
  return request;
}

/// A built-in script's first options reach every knob that has an op to act on.
/// The others could only give duplicates.
static void dropIdleKnobs(const Request &request,
                          interpreter::KnobOptions &knobs) {
  Compilation first(withKnobs(request, {}));
  first.getUnscheduledFunction();
  interpreter::KnobWitness witness;
  first.applySchedule(&witness);
  std::erase_if(knobs, [&](const auto &knob) {
    return !witness.reached.contains(knob.first);
  });
}

static int tune(const Arguments &arguments) {
  Request request(arguments.operands[0], arguments);
  if (request.file == "-" || request.schedule == "-")
    throw UsageError("'tune' reads its files for each candidate, so it cannot "
                     "take the standard input");
  request.target = &chooseTarget(request.target,
                                 [] { return tuner::probeGpu(std::nullopt); });
  request.isForTuning = true;
  std::optional<Request> baseline;
  bool isBuiltIn = false;
  if (std::optional<std::string> script =
          Compilation(withKnobs(request, {})).getTunableScript()) {
    std::filesystem::path folder = *arguments.get("--folder");
    isBuiltIn = true;
    baseline = getBaseline(request, folder);
    useCopy(request, folder, "tunable", *script);
  }

  // What is wrong with every candidate is reported here, once.
  Compilation compilation(request);
  Bindings sizes = getSizes(describe(compilation, *request.target), arguments);

  tuner::Study study;
  study.target = request.target->name;
  study.space.options = compilation.getOpenKnobs();
  if (study.space.options.empty())
    fail("the schedule leaves nothing to tune; it needs a transform.tune.knob "
         "or transform.tune.alternatives that selects no option");
  if (isBuiltIn)
    dropIdleKnobs(request, study.space.options);
  for (const auto &[name, value] : request.knobs)
    study.space.options[name] = {value};

  if (baseline)
    study.space.baseline.emplace(request.knobs).emplace("schedule", "default");

  auto getRequest = [&](const tuner::Settings &knobs) {
    return baseline && knobs == study.space.baseline
               ? *baseline
               : withKnobs(request, knobs);
  };
  study.compile = [&](const tuner::Settings &knobs) {
    return compile(getRequest(knobs), arguments);
  };
  study.printSchedule = [&](const tuner::Settings &knobs) {
    Compilation winner(getRequest(knobs));
    winner.foldKnobs();
    return winner.printSchedule();
  };
  study.description =
      concat(study.target, compilation.printPayload(),
             Compilation(withKnobs(request, {})).printSchedule());
  for (const auto &[name, size] : sizes)
    study.description += concat(name, "=", size);
  return tuner::tune(study, arguments, std::cout, Progress::getLog());
}

Command getTuneCommand() {
  return {
      .name = "tune",
      .summary = "Search a schedule's knobs, and write the fastest schedule",
      .operand = "FILE",
      .options =
          Request::getOptions({tuner::getTuneOptions(), {getShapeOption()}}),
      .example = "matmul.mlir --target sm_90a --folder tuning --budget 300",
      .run = tune};
}

} // namespace heddle::driver
