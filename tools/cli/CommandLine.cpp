// Parses a command line, prints its help, and turns exceptions into statuses.

#include "tools/cli/CommandLine.h"

#include "support/Message.h"
#include "support/ParseInteger.h"
#include "support/Suggestion.h"
#include "support/Version.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <iostream>

namespace heddle::runtime {
namespace {

namespace fs = std::filesystem;

template <typename... Parts>
[[noreturn]] void misuse(const Parts &...parts) {
  throw UsageError(concat(parts...));
}

template <typename Named>
const Named &findByName(const std::vector<Named> &items,
                        const std::string &name, std::string_view kind) {
  std::vector<std::string> names;
  for (const Named &item : items) {
    if (item.name == name)
      return item;
    names.push_back(item.name);
  }
  misuse("unknown ", kind, " '", name, "'", suggest(name, names));
}

bool isHelp(const std::string &word) {
  return word == "--help" || word == "-h";
}

void printColumns(
    std::ostream &out,
    const std::vector<std::pair<std::string, std::string>> &rows) {
  size_t width = 0;
  for (const auto &row : rows)
    width = std::max(width, row.first.size());
  for (const auto &[left, right] : rows)
    out << "  " << left << std::string(width - left.size() + 2, ' ') << right
        << "\n";
}

void printHelp(std::ostream &out, const Program &program) {
  out << "usage: " << program.name << " COMMAND [ARGUMENT]...\n\n"
      << program.summary << ".\n\ncommands:\n";
  std::vector<std::pair<std::string, std::string>> rows;
  rows.reserve(program.commands.size());
  for (const Command &command : program.commands)
    rows.emplace_back(command.name, command.summary);
  printColumns(out, rows);
  out << "\n'" << program.name << " COMMAND --help' describes a command, and '"
      << program.name << " --version' prints the version.\n";
}

void printHelp(std::ostream &out, const std::string &call,
               const Command &command) {
  out << "usage: " << call << (command.operand.empty() ? "" : " ")
      << command.operand;
  std::vector<std::pair<std::string, std::string>> rows;
  for (const Option &option : command.options) {
    std::string form =
        option.name + (option.value.empty() ? "" : " " + option.value);
    if (option.isRequired)
      out << " " << form;
    rows.emplace_back(
        option.alias.empty() ? form : concat(option.alias, ", ", form),
        concat(option.help,
               option.choices.empty() ? "" : ": " + join(option.choices),
               option.repeats ? " (may be repeated)" : ""));
  }
  rows.emplace_back("-h, --help", "Print this help");
  out << " [OPTION]...\n\n" << command.summary << ".\n\noptions:\n";
  printColumns(out, rows);
  out << "\nexample:\n  " << call << (command.example.empty() ? "" : " ")
      << command.example << "\n";
}

/// Takes the option at the front of `words`, and its value.
void parseOption(const Command &command, std::span<const std::string> &words,
                 Arguments &arguments) {
  const std::string &word = words.front();
  words = words.subspan(1);
  size_t equals = word.find('=');
  std::string name = word.substr(0, equals), value;
  auto aliased = std::ranges::find(command.options, name, &Option::alias);
  const Option &option = aliased != command.options.end()
                             ? *aliased
                             : findByName(command.options, name, "option");

  if (equals != std::string::npos) {
    if (option.value.empty())
      misuse(name, " takes no value");
    value = word.substr(equals + 1);
  } else if (!option.value.empty() && !words.empty() &&
             !words.front().starts_with("--")) {
    value = words.front();
    words = words.subspan(1);
  }
  if (value.empty() && !option.value.empty())
    misuse(name, " needs a value: ", name, " ", option.value);
  if (!option.choices.empty() && !std::ranges::count(option.choices, value))
    misuse(name, " takes one of ", join(option.choices), ", not '", value, "'",
           suggestClose(value, option.choices));
  if (arguments.has(option.name) && !option.repeats)
    misuse(name, " is given twice");
  arguments.options[option.name].push_back(value);
}

/// Whether both are one regular file, or both will be.
bool areSameFile(const fs::path &lhs, const fs::path &rhs) {
  std::error_code ignored;
  if (fs::exists(lhs, ignored))
    return fs::is_regular_file(lhs, ignored) &&
           fs::equivalent(lhs, rhs, ignored);
  return fs::weakly_canonical(fs::absolute(lhs, ignored), ignored) ==
         fs::weakly_canonical(fs::absolute(rhs, ignored), ignored);
}

void checkPaths(const Command &command, Arguments &arguments) {
  std::vector<std::string> outputs;
  arguments.inputs = arguments.operands;
  for (const Option &option : command.options)
    if (option.path != Option::Path::None)
      std::ranges::copy(arguments.getAll(option.name),
                        std::back_inserter(option.path == Option::Path::Read
                                               ? arguments.inputs
                                               : outputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    arguments.checkWritable(outputs[i]);
    for (size_t earlier = 0; earlier < i; ++earlier)
      if (areSameFile(outputs[i], outputs[earlier]))
        misuse("two outputs would go to '", outputs[i],
               "'; give each its own name");
  }
}

/// Nothing if the words ask for help.
std::optional<Arguments> parse(const Command &command,
                               std::span<const std::string> words) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), isHelp))
    return std::nullopt;
  Arguments arguments;
  for (const Option &option : command.options)
    arguments.options[option.name] = {};
  std::vector<std::string> &operands = arguments.operands;
  while (!words.empty()) {
    if (words.front() == "--") {
      operands.insert(operands.end(), words.begin() + 1, words.end());
      break;
    }
    if (words.front().starts_with('-') && words.front() != "-") {
      parseOption(command, words, arguments);
    } else {
      operands.push_back(words.front());
      words = words.subspan(1);
    }
  }

  size_t most = !command.operand.empty();
  if (operands.size() < most && !command.operand.starts_with('['))
    misuse("'", command.name, "' needs its ", command.operand);
  if (operands.size() > most && !command.operand.ends_with("..."))
    misuse("'", command.name, "' takes ",
           most ? "one " + command.operand : "no operand", ", but '",
           operands[most], "' is one more");
  for (const Option &option : command.options)
    if (option.isRequired && !arguments.has(option.name))
      misuse("'", command.name, "' needs ", option.name, " ", option.value);
  checkPaths(command, arguments);
  return arguments;
}

} // namespace

void Arguments::checkWritable(const fs::path &path) const {
  std::error_code ignored;
  if (!fs::exists(path, ignored))
    return;
  auto isIn = [&](const fs::path &file, const fs::path &folder) {
    return fs::equivalent(fs::canonical(file, ignored).parent_path(), folder,
                          ignored);
  };
  // A bundle's folder is replaced as a whole, and read as a whole.
  for (const std::string &input : inputs) {
    fs::path file = input == "-" ? "/dev/stdin" : input;
    if (areSameFile(path, file) || isIn(file, path) ||
        (isIn(path, file) && path.extension() != ".npy"))
      misuse("writing '", path.string(), "' would replace ",
             isIn(path, file) ? "a part of " : "", "the input '", input,
             "'; give the output another name");
  }
}

bool Arguments::has(const std::string &option) const {
  return !getAll(option).empty();
}

std::optional<std::string> Arguments::get(const std::string &option) const {
  return has(option) ? std::optional(getAll(option).back()) : std::nullopt;
}

const std::vector<std::string> &
Arguments::getAll(const std::string &option) const {
  if (!options.contains(option))
    throw std::logic_error("the command does not declare " + option);
  return options.at(option);
}

std::optional<uint64_t> Arguments::getNumber(const std::string &option) const {
  if (!has(option))
    return std::nullopt;
  const std::string &text = getAll(option).back();
  std::optional<uint64_t> number = parseInteger<uint64_t>(text);
  if (!number)
    misuse(option, " takes a whole number, 0 or more, not '", text, "'");
  return number;
}

/// Must be called while an exception is being handled.
static Outcome describeException() {
  try {
    throw;
  } catch (const UsageError &error) {
    return {kWrongCommandLine, error.what()};
  } catch (const Error &error) {
    return {kFailure, error.what()};
  } catch (const std::bad_alloc &) {
    return {kFailure, "the host is out of memory; use smaller sizes"};
  } catch (const std::exception &error) {
    return {kInternalError, concat("internal error: ", error.what())};
  }
}

Outcome attempt(const std::function<std::string()> &work) try {
  return {kSuccess, work()};
} catch (const std::exception &) {
  return describeException();
}

int runProgram(const Program &program, std::span<const std::string> words,
               std::ostream &out, std::ostream &errors) {
  std::string call = program.name;
  try {
    if (words.empty()) {
      printHelp(errors, program);
      return kWrongCommandLine;
    }
    if (words[0] == "--version") {
      out << program.name << " " << kVersion << "\n";
      return kSuccess;
    }
    bool wantsHelp = isHelp(words[0]) || words[0] == "help";
    if (wantsHelp && words.size() == 1) {
      printHelp(out, program);
      return kSuccess;
    }
    if (!wantsHelp && words[0].starts_with('-'))
      misuse("a command must come before '", words[0], "'",
             suggestClose(words[0], {{"--help", "--version"}}));
    const Command &command =
        findByName(program.commands, words[wantsHelp], "command");
    call += " " + command.name;
    std::optional<Arguments> arguments =
        wantsHelp ? std::nullopt : parse(command, words.subspan(1));
    if (arguments)
      return command.run(*arguments);
    printHelp(out, call, command);
    return kSuccess;
  } catch (const std::exception &) {
    auto [status, message] = describeException();
    errors << (status == kInternalError ? program.name : "error") << ": "
           << message << "\n";
    if (status == kWrongCommandLine)
      errors << "See '" << call << " --help'.\n";
    return status;
  }
}

int runProgram(const Program &program, int argc, const char *const *argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  // A file that grows past its limit is then a failed write like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  int status = runProgram(program, words, std::cout, std::cerr);
  if (std::cout.flush())
    return status;
  std::cerr << "error: cannot write to the standard output: "
            << std::strerror(errno) << "\n";
  return std::max(status, kFailure);
}

} // namespace heddle::runtime
