// Whole searches, with a stand-in for the compiler and for the GPU.

#include "tools/tuner/Tuner.h"
#include "support/File.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <csignal>
#include <iostream>
#include <thread>

namespace heddle::testing {
namespace {

using namespace tuner;
using ::testing::Not;

/// The function writes 7. The knob `kernel` names what tries to.
Compiled compile(const Settings &knobs) {
  std::string name = knobs.at("kernel");
  if (name == "refused") {
    std::cerr << "s.mlir:1:1: error: too many stages\nnote: here\n";
    throw Error("the compiler refused it");
  }
  if (name == "crashes")
    std::raise(SIGKILL);
  if (name == "stalls")
    std::this_thread::sleep_for(std::chrono::seconds(1));
  Bundle bundle = makeBundle(name == "same" ? "us1" : name, "sm_90a",
                             {makeBuffer("x", Role::Output, F32, {1})});
  bundle.manifest.checks = {{{}, {}, {{0, 0, 7, 0}}}};
  return {bundle, name == "spills" ? "8 bytes spill stores" : ""};
}

struct Tuner : ::testing::Test {
  Tuner() {
    for (int time = 1; time <= 9; ++time)
      gpu.kernels["us" + std::to_string(time)] = {
          {8},
          [](const FakeLaunch &launch) { *launch.get<float *>(0) = 7; },
          time * 1e-6};
    gpu.kernels["spills"] = gpu.kernels["us1"];
    gpu.kernels["wrong"] = {{8}, [](const FakeLaunch &) {}, 1e-7};
    gpu.kernels["faults"] = {
        {8}, [&](const FakeLaunch &) { gpu.failures["synchronize"] = 700; }};
    gpu.kernels["hangs"] = {{8}, [](const FakeLaunch &) {
                              std::this_thread::sleep_for(
                                  std::chrono::hours(1));
                            }};
    setKernels({"us5", "us4", "us9", "us2", "us7", "us3"});
  }

  void setKernels(const std::vector<std::string> &names) {
    study.space.options = {{"kernel", names}};
  }

  int run(std::vector<std::string> words) {
    out.str("");
    errors.str("");
    Command search = {.name = "search",
                      .summary = "",
                      .options = getTuneOptions(),
                      .run = [&](const Arguments &arguments) {
                        return tune(study, arguments, out, errors);
                      }};
    if (words[0] == "search")
      words.emplace_back("--folder");
    words.push_back(folder);
    return runProgram({"test", "", {search, getTimeCommand(out, errors)}},
                      words, out, errors);
  }

  int64_t countSteps() const { return std::ranges::count(errors.str(), '\n'); }
  std::string readWinner() const { return readFile(folder / "winner.mlir"); }

  FakeGpu &gpu = FakeGpu::install();
  Study study = {"a study", "sm_90a", {}, compile, [](const Settings &knobs) {
                   return "script of " + formatSettings(knobs);
                 }};
  std::filesystem::path folder = makeFolder();
  std::ostringstream out, errors;
};

TEST_F(Tuner, SurvivesEveryKindOfBadCandidate) {
  setKernels({"us1", "refused", "spills", "crashes", "faults", "hangs", "wrong",
              "us3", "same"});
  ASSERT_EQ(run({"search", "--timeout", "5"}), 0) << errors.str();
  for (const char *step :
       {"refused: refused: too many stages\n", "spills: spills: 8 bytes",
        "crashes: failed: compiling: internal error",
        "faults: failed: a kernel failed", "hangs: failed: it had not finished",
        "wrong: failed: wrong result", "same: duplicate: of kernel=us1"})
    EXPECT_THAT(errors.str(), HasSubstr(step));
  EXPECT_THAT(out.str(),
              HasSubstr("1 refused, 1 spills, 1 duplicate, 2 timed, 4 failed.\n"
                        "1. kernel=us1: 1.0 us\n2. kernel=us3: 3.0 us\n"));
  EXPECT_THAT(readWinner(), HasSubstr("\nscript of kernel=us1"));
}

TEST_F(Tuner, ResumesWithoutRepeatingWork) {
  ASSERT_EQ(run({"search", "--candidates", "1"}), 0) << errors.str();
  EXPECT_THAT(readWinner(), HasSubstr("script of kernel=us5"));
  ASSERT_EQ(run({"search"}), 0);
  EXPECT_EQ(countSteps(), 2 * 5);
  EXPECT_THAT(readWinner(), HasSubstr("script of kernel=us2"));
  ASSERT_EQ(run({"search"}), 0);
  EXPECT_EQ(countSteps(), 0);

  study.description = "another";
  EXPECT_EQ(run({"search"}), 1);
}

TEST_F(Tuner, TheWinnerMustBeatTheBaseline) {
  study.space.baseline = {{"kernel", "us1"}, {"schedule", "default"}};
  ASSERT_EQ(run({"search", "--candidates", "1"}), 0) << errors.str();
  EXPECT_THAT(readWinner(), HasSubstr("of kernel=us1 schedule=default"));
  ASSERT_EQ(run({"search"}), 0) << errors.str();
  EXPECT_THAT(out.str(), HasSubstr("Of 7 candidates: 7 timed.\n"
                                   "1. kernel=us1 schedule=default: 1.0 us\n"
                                   "2. kernel=us2: 2.0 us\n"));
}

TEST_F(Tuner, StopsWhenTheBudgetIsSpent) {
  setKernels({"stalls", "us1", "us2"});
  ASSERT_EQ(run({"search", "--budget", "1"}), 0) << errors.str();
  EXPECT_LE(countSteps(), 1);
}

TEST_F(Tuner, CompilesOnOneMachineAndTimesOnAnother) {
  gpu.major = 8;
  ASSERT_EQ(run({"search"}), 0) << errors.str();
  EXPECT_THAT(out.str(), HasSubstr("6 compiled.\nTo time those compiled"));
  EXPECT_EQ(run({"tune"}), 1);
  EXPECT_THAT(errors.str(), HasSubstr("no GPU for sm_90a"));

  gpu.major = 9;
  ASSERT_EQ(run({"tune"}), 0);
  EXPECT_THAT(out.str(), HasSubstr(": 6 timed\n"));

  gpu.major = 8;
  ASSERT_EQ(run({"search"}), 0);
  EXPECT_THAT(readWinner(), HasSubstr("script of kernel=us2"));
}

TEST_F(Tuner, ShardsShareOutTheWorkAndTheirLogsMerge) {
  std::string logs;
  int64_t steps = 0;
  for (std::string shard : {"0", "1"}) {
    folder = makeFolder();
    ASSERT_EQ(run({"search", "--shard", shard + "/2"}), 0) << errors.str();
    EXPECT_THAT(out.str(), Not(HasSubstr("6 timed")));
    steps += countSteps();
    logs += readFile(folder / ("log-" + shard + "-of-2.jsonl"));
  }
  EXPECT_EQ(steps, 2 * 6);
  folder = makeFolder();
  writeFile(folder / "merged.jsonl", logs);
  ASSERT_EQ(run({"search"}), 0);
  EXPECT_EQ(countSteps(), 0);
  EXPECT_THAT(readWinner(), HasSubstr("script of kernel=us2"));
}

TEST_F(Tuner, FailsIfNothingWorks) {
  setKernels({"refused", "wrong"});
  EXPECT_EQ(run({"search"}), 1);
  EXPECT_THAT(errors.str(), HasSubstr("error: no candidate has worked"));
}

} // namespace
} // namespace heddle::testing
