// Fills in the templates of parts/, and appends the bundle's files.

#include "embed/CSource.h"

#include "embed/Run.h"
#include "embed/Syntax.h"
#include "runtime/Message.h"
#include "runtime/Workspace.h"

#include <algorithm>
#include <cctype>

using namespace heddle::runtime;

namespace heddle::embed {
namespace {

using Texts = std::map<std::string, std::string>;

/// The files of parts/, by their names after a `$`.
Texts getParts() {
  return {
#include "embed/Parts.inc"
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

/// One of the bundle's files, as an array.
struct File {
  std::string declare() const {
    return concat("static _Alignas(16) const char ", variable, "[",
                  contents.size() + 1, "]");
  }

  std::string variable;
  std::string_view contents;
  bool isText = false;
};

Phrase describe(const Kernel &kernel) {
  auto list = [](const std::array<int64_t, 3> &sizes) {
    return concat("{", join(sizes), "}");
  };
  return {"{",
          {field("name", quote(kernel.name)),
           field("block", list(kernel.block)),
           field("cluster", list(kernel.cluster)),
           field("sharedBytes", concat(kernel.sharedBytes)),
           field("parameterCount", concat(kernel.parameters.size())),
           field("overlaps", kernel.overlaps ? "true" : "false")},
          "}"};
}

/// What the fixed parts know about the bundle. Adds the files that it names.
std::string printTables(const Bundle &bundle, std::vector<File> &files) {
  const Manifest &manifest = bundle.manifest;
  std::vector<Phrase> code = {field("target", quote(manifest.target))};
  for (const auto &[extension, contents] : bundle.code) {
    files.push_back({extension + "File", contents, extension == "ptx"});
    code.push_back(field(extension, files.back().variable));
  }
  std::vector<Phrase> kernels, constants;
  for (const auto &[buffer, contents] : bundle.constants) {
    files.push_back({concat("constant", buffer, "File"), contents});
    constants.push_back(
        {"{", {files.back().variable, concat(contents.size())}, "}"});
  }
  size_t mostParameters = 1;
  for (const Variant &variant : manifest.variants)
    for (const Kernel &kernel : variant.kernels) {
      kernels.push_back(describe(kernel));
      mostParameters = std::max(mostParameters, kernel.parameters.size());
    }
  kernels.emplace_back("{0}");
  constants.emplace_back("{0}");

  std::string text;
  for (const File &file : files)
    text += file.declare() + ";\n";
  for (const Phrase &table :
       {Phrase("static const Code code = {", code, "};"),
        Phrase("static const Kernel kernels[] = {", kernels, "};"),
        Phrase("static const Constant constants[] = {", constants, "};")})
    text += concat("\n", table.print(0), "\n");
  return concat(text, "\nenum { kMostParameters = ", mostParameters,
                ", kWorkspaceAlignment = ", Workspace::kAlignment, " };\n");
}

/// The `Call` that a launch starts with.
std::string printCall(const Interface &interface) {
  std::vector<Phrase> pointers, fields = {field("module", "module")};
  for (int argument : interface.arguments)
    pointers.emplace_back(
        toIdentifier(interface.manifest.buffers[argument].name));
  if (!interface.sizes.empty())
    fields.push_back(field("sizes", "&sizes"));
  if (!pointers.empty())
    fields.push_back(field("arguments", {"(const void *[]){", pointers, "}"}));
  fields.insert(fields.end(), {field("workspace", "workspace"),
                               field("workspaceBytes", "workspace_bytes"),
                               field("stream", "stream")});
  return Phrase("Call call = {", fields, "};").print(2);
}

/// An `#include` has no escapes, so it cannot name every file.
bool canInclude(std::string_view stem) {
  return std::ranges::all_of(stem, [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '-' || c == '.';
  });
}

} // namespace

std::map<std::string, std::string> printCSources(const Bundle &bundle) {
  const Manifest &manifest = bundle.manifest;
  Interface interface(manifest);
  bool isAmd = interface.isAmd;

  Texts values = getParts();
  for (auto &[name, part] : values)
    part = expand(part, {{"NAME", interface.prefix}});
  std::vector<File> files;
  values.insert({
      {"$TARGET", toIdentifier(manifest.target)},
      {"$LIBRARY", isAmd ? "-lamdhip64" : "-lcuda"},
      {"$PLATFORM", values.at(isAmd ? "$Hip.c" : "$Cuda.c")},
      {"$STREAM", interface.stream},
      {"$STREAM_ALIASES",
       isAmd ? "a hipStream_t points" : "a CUstream and a cudaStream_t point"},
      {"$SIZES_TYPE", interface.printSizesType()},
      {"$BUFFERS", interface.describeArguments()},
      {"$WORKSPACE_SIZE", interface.declareWorkspaceSize()},
      {"$LAUNCH", interface.declareLaunch()},
      {"$PASS_SIZES", interface.sizes.empty() ? "" : ", .sizes = &sizes"},
      {"$CALL", printCall(interface)},
      {"$TABLES", printTables(bundle, files)},
      {"$RUN", printRun(interface)},
  });

  Texts sources;
  sources["h"] = expand(values.at("$Header.h.in"), values);
  values["$HEADER"] = canInclude(manifest.name)
                          ? concat("#include \"", manifest.name, ".h\"")
                          : sources["h"];
  std::string &source = sources["c"];
  source = expand(values.at("$Source.c.in"), values);
  // A string that grows holds its contents twice, and constants may be large.
  constexpr size_t kCharactersPerByte = 5;
  size_t room = source.size();
  for (const File &file : files)
    room += file.contents.size() * kCharactersPerByte;
  source.reserve(room);
  for (const File &file : files) {
    source += concat("\n", file.declare(), " =");
    appendLiterals(source, file.contents, file.isText);
    source += ";\n";
  }
  return sources;
}

} // namespace heddle::embed
