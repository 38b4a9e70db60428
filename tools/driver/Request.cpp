#include "tools/driver/Request.h"

#include "support/Message.h"
#include "support/Suggestion.h"
#include "tools/driver/Plugins.h"

using namespace heddle::runtime;

namespace heddle::driver {

static std::vector<std::string> getTargetNames() {
  std::vector<std::string> names;
  for (const Target &target : Target::getAll())
    names.push_back(target.name.str());
  return names;
}

std::string listTargets() { return join(getTargetNames()); }

const Target &getTarget(const std::string &name) {
  if (const Target *target = Target::lookup(name))
    return *target;
  throw UsageError(concat("unknown target '", name, "' (Heddle compiles for ",
                          listTargets(), ")",
                          suggestClose(name, getTargetNames())));
}

static interpreter::KnobSettings getKnobs(const Arguments &arguments) {
  interpreter::KnobSettings knobs;
  for (const std::string &setting : arguments.getAll("--set")) {
    auto [name, value] = llvm::StringRef(setting).split('=');
    if (name.empty() || value.empty())
      throw UsageError(concat("--set takes NAME=VALUE, not '", setting, "'"));
    if (!knobs.emplace(name, value).second)
      throw UsageError(concat("the knob '", name.str(), "' is set twice"));
  }
  return knobs;
}

Request::Request(std::string file, const Arguments &arguments)
    : file(std::move(file)), function(arguments.get("--function").value_or("")),
      schedule(arguments.get("--schedule")),
      libraries(arguments.getAll("--library")), knobs(getKnobs(arguments)),
      traces(arguments.has("--trace")),
      defaultsRest(!arguments.has("--schedule-only")) {
  if (llvm::Error error = loadPlugins(arguments.getAll("--load-dialect-plugin"),
                                      arguments.getAll("--load-pass-plugin")))
    fail(toString(std::move(error)));
  if (function.starts_with('@'))
    function.erase(0, 1);
  if (std::optional<std::string> name = arguments.get("--target"))
    target = &getTarget(*name);
}

std::vector<Option>
Request::getOptions(std::initializer_list<std::vector<Option>> others) {
  std::vector<Option> options = {
      {.name = "--target",
       .value = "T",
       .help = "The GPU to compile for: " + listTargets()},
      {.name = "--schedule",
       .value = "S.mlir",
       .help = "The schedule, instead of the file's own or the default",
       .path = Option::Path::Read},
      {.name = "--schedule-only",
       .help = "Do not give the default the ops that the schedule leaves"},
      {.name = "--library",
       .value = "L.mlir",
       .help = "A file of sequences that the schedule may include",
       .repeats = true,
       .path = Option::Path::Read},
      {.name = "--set",
       .value = "NAME=VALUE",
       .help = "Fix one of the schedule's knobs",
       .repeats = true},
      {.name = "--function",
       .value = "NAME",
       .help = "The function to take, if the file has several"},
      {.name = "--trace",
       .help = "Print each step, with what its handles hold"},
      {.name = "--load-dialect-plugin",
       .value = "P.so",
       .help = "An MLIR plugin that adds dialects or steps",
       .repeats = true,
       .path = Option::Path::Read},
      {.name = "--load-pass-plugin",
       .value = "P.so",
       .help = "An MLIR plugin that adds passes",
       .repeats = true,
       .path = Option::Path::Read}};
  for (const std::vector<Option> &more : others)
    llvm::append_range(options, more);
  return options;
}

} // namespace heddle::driver
