// The command lines of Heddle's tools, declared as data.
//
//     Command compile = {
//         .name = "compile",
//         .summary = "Write a bundle",
//         .operand = "FILE",
//         .options = {{.name = "--output", .alias = "-o", .value = "DIR",
//                      .help = "Where to write it", .isRequired = true}},
//         .example = "matmul.mlir -o matmul",
//         .run = [](const Arguments &arguments) {
//           write(arguments.operands[0], *arguments.get("--output"));
//           return kSuccess;
//         }};
//     return runProgram({"heddle", "A compiler", {compile}}, argc, argv);
//
// That takes `-o X`, `--output X` and `--output=X`, and answers `--help` and
// `--version`.

#ifndef HEDDLE_TOOLS_CLI_COMMANDLINE_H
#define HEDDLE_TOOLS_CLI_COMMANDLINE_H

#include "support/Error.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heddle::runtime {

/// Exit statuses.
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongCommandLine = 2;
inline constexpr int kInternalError = 70;

/// A wrong command line. A command throws it for what the parser cannot see.
class UsageError : public Error {
public:
  using Error::Error;
};

struct Option {
  /// With its dashes, as is `alias`.
  std::string name;
  std::string alias = {};
  /// What the help calls its value. A switch has none.
  std::string value = {};
  std::string help = {};
  /// If there are any, the value must be one of them.
  std::vector<std::string> choices = {};
  bool repeats = false;
  bool isRequired = false;
  /// What the command does with the path that it names. Operands are read.
  enum class Path { None, Read, Written } path = Path::None;
};

/// A parsed command line. Options go by their `name`; asking for one that the
/// command does not declare is a fault.
struct Arguments {
  bool has(const std::string &option) const;
  std::optional<std::string> get(const std::string &option) const;
  const std::vector<std::string> &getAll(const std::string &option) const;
  /// Throws `UsageError` unless the value is a whole number, 0 or more.
  std::optional<uint64_t> getNumber(const std::string &option) const;

  /// Throws `UsageError` if writing there would replace one of `inputs`, or a
  /// file in one.
  void checkWritable(const std::filesystem::path &path) const;

  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> options;
  /// The paths that the command reads.
  std::vector<std::string> inputs = {};
};

struct Command {
  std::string name;
  /// One line, with no full stop.
  std::string summary;
  /// "FILE" takes exactly one operand, "FILE..." one or more, "[FILE]" one or
  /// none, and "" none.
  std::string operand = {};
  std::vector<Option> options = {};
  /// What follows the command's name in the help's example.
  std::string example = {};
  /// Returns the exit status, or throws.
  std::function<int(const Arguments &)> run;
};

struct Program {
  std::string name;
  std::string summary;
  std::vector<Command> commands;
};

/// How a piece of work ended: an exit status, and its result or the reason.
struct Outcome {
  int status = kSuccess;
  std::string text;
};

/// What `work` returns, or the status and the message of what it throws.
Outcome attempt(const std::function<std::string()> &work);

/// Runs the command that `words` name, and returns the exit status. Reports an
/// `Error` with `error:`, and any other exception with `internal error`.
int runProgram(const Program &program, std::span<const std::string> words,
               std::ostream &out, std::ostream &errors);

/// The same for `main`'s arguments, on the standard streams.
int runProgram(const Program &program, int argc, const char *const *argv);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_CLI_COMMANDLINE_H
