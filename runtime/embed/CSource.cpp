// Fills in the templates of parts/, and appends the bundle's files.

#include "runtime/embed/CSource.h"

#include "runtime/embed/Interface.h"
#include "runtime/embed/Syntax.h"
#include "runtime/embed/Tables.h"
#include "support/Message.h"

#include <algorithm>
#include <cctype>

using namespace heddle::runtime;

namespace heddle::embed {
namespace {

using Texts = std::map<std::string, std::string>;

/// The files of parts/, by their names after a `$`, and those of the launcher.
Texts getParts() {
  return {
#include "runtime/embed/Parts.inc"
  };
}

/// Replaces each key, `NAME` or one that starts with `$`, with its value, which
/// is not searched in turn.
std::string expand(std::string_view text, const Texts &values) {
  std::string expanded;
  while (size_t start = text.find_first_of("$N") + 1) {
    expanded += text.substr(0, start - 1);
    text.remove_prefix(start - 1);
    // Backwards, so that a key comes before those that it starts with.
    auto found = std::find_if(values.rbegin(), values.rend(), [&](auto &entry) {
      return text.starts_with(entry.first);
    });
    bool isKey = found != values.rend();
    expanded += isKey ? std::string_view(found->second) : text.substr(0, 1);
    text.remove_prefix(isKey ? found->first.size() : 1);
  }
  return expanded.append(text);
}

/// The launcher's files follow one another, so none has to include another.
std::string dropOwnIncludes(std::string text) {
  constexpr std::string_view kInclude = "#include \"runtime/";
  for (size_t at; (at = text.find(kInclude)) != std::string::npos;)
    text.erase(at, text.find_first_not_of('\n', text.find('\n', at)) - at);
  return text;
}

/// An array of the items, or null if there are none.
Phrase listOrNull(const std::string &type, std::vector<Phrase> items) {
  if (items.empty())
    return "NULL";
  return {"(" + type + "[]){", std::move(items), "}"};
}

Phrase listSizes(const launcher::Function &function) {
  std::vector<Phrase> sizes;
  for (int i = 0; i < function.sizeCount; ++i)
    sizes.emplace_back("sizes." + toIdentifier(function.sizeNames[i]));
  return listOrNull("const int64_t", sizes);
}

Phrase listPointers(const Interface &interface) {
  std::vector<Phrase> pointers;
  for (int argument : interface.arguments)
    pointers.emplace_back(
        toIdentifier(interface.manifest.buffers[argument].name));
  return listOrNull("const void *", pointers);
}

/// An `#include` has no escapes, so it cannot name every file.
bool canInclude(std::string_view stem) {
  return std::ranges::all_of(stem, [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '-' || c == '.';
  });
}

} // namespace

std::map<std::string, Writer> printCSources(const Bundle &bundle) {
  const Manifest &manifest = bundle.manifest;
  Interface interface(manifest);
  bool isAmd = interface.isAmd;

  Texts values = getParts();
  for (auto &[name, part] : values)
    part = expand(part, {{"NAME", interface.prefix}});
  LaunchTables tables(bundle);
  std::vector<File> files;
  Phrase sizes = listSizes(tables.function);
  values.insert({
      {"$TARGET", toIdentifier(manifest.target)},
      {"$LIBRARY", isAmd ? "-lamdhip64" : "-lcuda"},
      {"$PLATFORM", dropOwnIncludes(values.at(isAmd ? "$HIP" : "$CUDA"))},
      {"$DRIVER", isAmd ? "launcherHip" : "launcherCuda"},
      {"$STREAM", interface.stream},
      {"$STREAM_ALIASES",
       isAmd ? "a hipStream_t points" : "a CUstream and a cudaStream_t point"},
      {"$SIZES_TYPE", interface.printSizesType()},
      {"$BUFFERS", interface.describeArguments()},
      {"$WORKSPACE_SIZE", interface.declareWorkspaceSize()},
      {"$LAUNCH", interface.declareLaunch()},
      {"$CALL_MEASURE",
       Phrase("return measureWorkspace(", {"module", sizes, "bytes"}, ");")
           .print(2)},
      {"$CALL_LAUNCH", Phrase("return launchFunction(",
                              {"module", sizes, listPointers(interface),
                               "workspace", "workspace_bytes", "stream"},
                              ");")
                           .print(2)},
      {"$TABLES", printTables(tables, bundle, files)},
  });

  values["$LAUNCHER"] = dropOwnIncludes(values.at("$LAUNCHER"));

  std::string header = expand(values.at("$Header.h.in"), values);
  values["$HEADER"] = canInclude(manifest.name)
                          ? concat("#include \"", manifest.name, ".h\"")
                          : header;
  // Constants may be large, so their text is never held whole.
  auto writeSource = [files, text = expand(values.at("$Source.c.in"), values)](
                         std::ostream &out) {
    out << text;
    for (const File &file : files) {
      out << "\n" << file.declare() << " =";
      writeLiterals(out, file.contents, file.isText);
      out << ";\n";
    }
  };
  return {{"h", [header](std::ostream &out) { out << header; }},
          {"c", writeSource}};
}

} // namespace heddle::embed
