// Parsing command lines, exit statuses, and jobs in a child process.

#include "tools/cli/CommandLine.h"
#include "tests/runtime/Fixtures.h"
#include "tools/cli/Isolation.h"

#include <csignal>
#include <unistd.h>

namespace heddle::testing {
namespace {

using namespace std::chrono_literals;

struct CommandLine : ::testing::Test {
  int run(const std::vector<std::string> &words) {
    Command make = {
        .name = "make",
        .summary = "Make it",
        .operand = "FILE",
        .options = {{.name = "--output", .alias = "-o", .value = "DIR"},
                    {.name = "--set", .value = "X", .repeats = true},
                    {.name = "--count", .value = "N"},
                    {.name = "--device", .value = "D", .choices = {"cuda"}},
                    {.name = "--trace", .help = "Say more"}},
        .run = [&](const Arguments &parsed) {
          arguments = parsed;
          parsed.getNumber("--count");
          if (parsed.operands[0] == "refused")
            throw Error("no");
          if (parsed.operands[0] == "fault")
            throw std::logic_error("oops");
          return kSuccess;
        }};
    errors.str("");
    return runProgram({"tool", "A tool", {make}}, words, out, errors);
  }

  Arguments arguments;
  std::ostringstream out, errors;
};

TEST_F(CommandLine, TakesEachSpelling) {
  ASSERT_EQ(run({"make", "-o", "x", "--set=a=1", "--trace", "--set", "b",
                 "--count", "12", "--", "-file"}),
            0);
  EXPECT_THAT(arguments.operands, ElementsAre("-file"));
  EXPECT_EQ(arguments.get("--output"), "x");
  EXPECT_THAT(arguments.getAll("--set"), ElementsAre("a=1", "b"));
  EXPECT_EQ(arguments.getNumber("--count"), 12);
  EXPECT_TRUE(arguments.has("--trace"));
  EXPECT_FALSE(arguments.has("--device"));
}

TEST_F(CommandLine, AWrongOneHasStatus2) {
  const std::pair<std::vector<std::string>, const char *> cases[] = {
      {{}, "usage: tool COMMAND"},
      {{"mkae"}, "did you mean 'make'?"},
      {{"make"}, "needs its FILE"},
      {{"make", "a", "b"}, "'b' is one more"},
      {{"make", "a", "--trase"}, "did you mean '--trace'?"},
      {{"make", "a", "--trace=1"}, "takes no value"},
      {{"make", "a", "-o", "--trace"}, "needs a value"},
      {{"make", "a", "-o", "x", "-o", "y"}, "given twice"},
      {{"make", "a", "--device", "hip"}, "takes one of cuda, not 'hip'"},
      {{"make", "a", "--count", "-1"}, "a whole number"},
  };
  for (const auto &[words, message] : cases) {
    EXPECT_EQ(run(words), 2) << message;
    EXPECT_THAT(errors.str(), HasSubstr(message));
  }
}

TEST_F(CommandLine, TellsARefusalFromAFault) {
  EXPECT_EQ(run({"make", "refused"}), 1);
  EXPECT_EQ(errors.str(), "error: no\n");
  EXPECT_EQ(run({"make", "fault"}), 70);
  EXPECT_EQ(errors.str(), "tool: internal error: oops\n");
}

TEST_F(CommandLine, HelpRunsNothing) {
  EXPECT_EQ(run({"make", "refused", "--help"}), 0);
  EXPECT_THAT(out.str(), HasSubstr("usage: tool make FILE"));
  EXPECT_THAT(out.str(), HasSubstr("Say more"));
}

TEST(Isolation, GoesOnInAFreshProcessAfterEachKindOfFailure) {
  int jobsInProcess = 0;
  std::vector<std::string> outcomes;
  runIsolated(
      7, 2s,
      [&](size_t job) {
        if (job == 2)
          throw Error("wrong");
        if (job == 4)
          raise(SIGTERM);
        if (job == 5)
          pause();
        return std::to_string(++jobsInProcess);
      },
      [&](size_t, const Outcome &outcome) {
        outcomes.push_back(std::to_string(outcome.status) + " " + outcome.text);
      });
  EXPECT_THAT(outcomes,
              ElementsAre("0 1", "0 2", "1 wrong", "0 1",
                          HasSubstr("70 internal error: its process ended"),
                          HasSubstr("1 it had not finished after 2 s"), "0 1"));
}

TEST(Isolation, PassesMoreTextThanAPipeHolds) {
  std::string text(1 << 20, 'x'), received;
  runIsolated(
      1, 60s, [&](size_t) { return text; },
      [&](size_t, const Outcome &outcome) { received = outcome.text; });
  EXPECT_TRUE(received == text);
}

} // namespace
} // namespace heddle::testing
