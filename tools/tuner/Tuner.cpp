// The rounds of a search, and its report.

#include "tools/tuner/Tuner.h"

#include "support/File.h"
#include "support/Message.h"

#include <algorithm>
#include <iomanip>

namespace heddle::tuner {

using namespace runtime;

/// How many candidates are compiled between two looks at the best so far.
static constexpr uint64_t kRound = 8;
static constexpr uint64_t kDefaultCandidates = 32;
/// After so many in a row that are unfit, the script does not suit the payload.
static constexpr size_t kPatience = 256;
static constexpr size_t kRanksShown = 5;

std::vector<Option> getTuneOptions() {
  std::vector<Option> options = {
      {.name = "--folder",
       .value = "DIR",
       .help = "Where the candidates and the log are kept, to resume from",
       .isRequired = true},
      {.name = "--output",
       .alias = "-o",
       .value = "S.mlir",
       .help = "Where to write the winner (default: DIR/winner.mlir)",
       .path = Option::Path::Written},
      {.name = "--candidates",
       .value = "N",
       .help = concat("Stop after N new ones that are fit to time (default: ",
                      kDefaultCandidates, ", or no limit with --budget)")},
      {.name = "--compile-only",
       .help = "Leave the timing to 'heddle-run tune', as without a GPU"}};
  for (Option &option : Trials::getOptions())
    options.push_back(std::move(option));
  return options;
}

static void search(const Study &study, Trials &trials, uint64_t wanted,
                   bool times) {
  const std::optional<Settings> &baseline = study.space.baseline;
  auto isWanted = [&](const Settings &settings) {
    return trials.shard.owns(settings) && trials.needsCompiling(settings);
  };
  for (size_t unfit = 0; unfit < kPatience;) {
    if (times)
      trials.timeWaiting(&study.space);
    std::vector<const Record *> ranks = trials.log.rank(study.space);
    std::erase_if(ranks, [&](auto *rank) { return rank->knobs == baseline; });
    std::vector<Settings> round = study.space.findNearest(
        ranks.empty() ? study.space.getStart() : ranks[0]->knobs,
        std::min(wanted, kRound), isWanted);
    if (round.empty() || !trials.hasTimeLeft())
      return;
    size_t fit = trials.compile(round, study.compile);
    wanted -= fit;
    unfit = fit ? 0 : unfit + round.size();
    // Not earlier: if the start has the same kernels, it is the one to time.
    if (baseline && isWanted(*baseline))
      trials.compile({&*baseline, 1}, study.compile);
  }
}

int tune(const Study &study, const Arguments &arguments, std::ostream &out,
         std::ostream &progress) {
  std::filesystem::path folder = arguments.getAll("--folder").front();
  uint64_t wanted =
      arguments.getNumber("--candidates")
          .value_or(arguments.has("--budget") ? UINT64_MAX
                                              : kDefaultCandidates);
  std::filesystem::path output =
      arguments.get("--output").value_or(folder / "winner.mlir");
  arguments.checkWritable(output);
  createFolder(folder / "candidates");
  createFolder(std::filesystem::absolute(output).parent_path());

  Trials trials(folder, getFingerprint(study.description), arguments, progress);
  bool times = !arguments.has("--compile-only") && probeGpu(study.target);
  search(study, trials, wanted, times);

  out << concat("Of ", std::setprecision(15), study.space.size(),
                " candidates: ", trials.summarize(), ".\n");
  bool anyWaits = std::ranges::any_of(trials.log.getRecords(), [](auto &entry) {
    return entry.second.status == Record::Status::Compiled;
  });
  if (anyWaits && !times)
    out << "To time those compiled, run 'heddle-run tune " << folder.string()
        << "' on a GPU, bring back its log, and repeat this command.\n";
  std::vector<const Record *> ranks = trials.log.rank(study.space);
  if (ranks.empty()) {
    if (!anyWaits && trials.shard.count == 1)
      fail("no candidate has worked; the log in ", folder.string(),
           " has the reasons");
    return kSuccess;
  }
  for (size_t i = 0; i < std::min(ranks.size(), kRanksShown); ++i)
    out << i + 1 << ". " << ranks[i]->str() << "\n";
  writeFile(output, concat("// Tuned on the ", ranks[0]->device, ".\n// ",
                           ranks[0]->str(), "\n",
                           study.printSchedule(ranks[0]->knobs)));
  out << "Wrote the winner to " << output.string() << ".\n";
  return kSuccess;
}

Command getTimeCommand(std::ostream &out, std::ostream &progress) {
  auto run = [&](const Arguments &arguments) {
    for (const std::string &folder : arguments.operands) {
      Trials trials(folder, std::nullopt, arguments, progress);
      if (trials.log.getRecords().empty())
        fail(folder, " has no candidates; 'heddle tune --folder' writes them");
      trials.timeWaiting();
      out << folder << ": " << trials.summarize() << "\n";
    }
    return kSuccess;
  };
  return {.name = "tune",
          .summary = "Time the candidates that 'heddle tune' has compiled",
          .operand = "DIR...",
          .options = Trials::getOptions(),
          .example = "tuning --budget 60",
          .run = run};
}

} // namespace heddle::tuner
