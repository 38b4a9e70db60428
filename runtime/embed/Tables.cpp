#include "runtime/embed/Tables.h"

#include "runtime/embed/Syntax.h"
#include "support/Message.h"

#include <algorithm>
#include <span>

using heddle::runtime::concat;
using namespace heddle::runtime::launcher;

namespace heddle::embed {
namespace {

#define HEDDLE_SPELLING(name) "k" #name,
constexpr const char *kOperators[] = {HEDDLE_OPERATORS(HEDDLE_SPELLING)};
constexpr const char *kMapTypes[] = {HEDDLE_MAP_TYPES(HEDDLE_SPELLING)};
constexpr const char *kParameterKinds[] = {"kScalar", "kPointer", "kTensorMap"};

/// The fields of an initializer. Those that are zero are left out.
class Fields {
public:
  Fields &add(std::string_view name, const Phrase &value) {
    if (std::string text = value.flatten();
        text != "0" && text != "false" && text != "FIXED(0)" && text != "NULL")
      fields.push_back(field(name, value));
    return *this;
  }

  Phrase enclose(std::string open = "{", std::string close = "}") const {
    return {std::move(open), fields, std::move(close)};
  }

private:
  std::vector<Phrase> fields;
};

class Printer {
public:
  explicit Printer(std::vector<File> &files) : files(files) {}

  std::string print(const Function &function,
                    const std::map<std::string, std::string> &code) {
    Fields fields;
    fields.add("target", describe(function.target));
    for (const auto &[extension, contents] : code)
      fields.add(extension, addFile(extension, contents, extension == "ptx"));
    std::string arrays;
    auto addArray = [&](const char *type, const char *name, const char *counter,
                        const auto *items, int count) {
      if (count == 0)
        return;
      fields.add(counter, describe(count)).add(name, name);
      arrays += Phrase(concat("static ", type, " ", name, "[] = {"),
                       describeEach(items, count), "};\n\n")
                    .print(0);
    };
    addArray("const char *const", "sizeNames", "sizeCount", function.sizeNames,
             function.sizeCount);
    addArray("const Term", "terms", "termCount", function.terms,
             function.termCount);
    addArray("const Buffer", "buffers", "bufferCount", function.buffers,
             function.bufferCount);
    addArray("const Kernel", "kernels", "kernelCount", function.kernels,
             function.kernelCount);
    addArray("const Variant", "variants", "variantCount", function.variants,
             function.variantCount);

    std::string text;
    for (const File &file : files)
      text += file.declare() + ";\n";
    return concat(
        text, "\n", arrays,
        fields.enclose("static const Function compiled = {", "};\n").print(0));
  }

private:
  std::string addFile(const std::string &stem, std::string_view contents,
                      bool isText = false) {
    files.push_back({stem + "File", contents, isText});
    return files.back().variable;
  }

  template <typename T>
  std::vector<Phrase> describeEach(const T *items, int count) {
    std::vector<Phrase> phrases;
    for (const T &item : std::span(items, count))
      phrases.push_back(describe(item));
    return phrases;
  }

  /// An array within a struct, or with a `type`, one that it points to.
  template <typename T>
  Phrase list(const T *items, int count, const char *type = nullptr) {
    if (count == 0)
      return "NULL";
    return {type ? concat("(const ", type, "[]){") : "{",
            describeEach(items, count), "}"};
  }

  static Phrase describe(const char *text) { return quote(text); }
  static Phrase describe(bool flag) { return flag ? "true" : "false"; }
  static Phrase describe(std::integral auto number) { return concat(number); }

  static Phrase describe(const Size &size) {
    if (size.slot)
      return concat("SLOT(", size.slot, ")");
    return size.constant == kUndefined ? "FIXED(INT64_MIN)"
                                       : concat("FIXED(", size.constant, ")");
  }

  static Phrase describe(const Term &term) {
    if (term.countsMultiprocessors)
      return concat(
          "MULTIPROCESSORS(",
          term.kernel == kWholeGpu ? "kWholeGpu" : concat(term.kernel), ")");
    return {"TERM(",
            {kOperators[term.op], describe(term.lhs), describe(term.rhs)},
            ")"};
  }

  Phrase describe(const Buffer &buffer) {
    Fields fields;
    fields.add("name", describe(buffer.name))
        .add("isWritten", describe(buffer.isWritten))
        .add("mayBeOverwritten", describe(buffer.mayBeOverwritten))
        .add("elementBytes", describe(buffer.elementBytes))
        .add("packing", describe(buffer.packing))
        .add("alignment", describe(buffer.alignment))
        .add("rank", describe(buffer.rank))
        .add("shape", list(buffer.shape, buffer.rank, "Size"))
        .add("strides", list(buffer.strides, buffer.rank, "Size"))
        .add("offset", describe(buffer.offset))
        .add("contentBytes", describe(buffer.contentBytes));
    if (buffer.contentBytes > 0)
      fields.add("contents", addFile(concat("constant", constants++),
                                     {buffer.contents, buffer.contentBytes}));
    return fields.enclose();
  }

  Phrase describe(const TensorMap &map) {
    return Fields()
        .add("type", kMapTypes[map.type])
        .add("swizzleBytes", describe(map.swizzleBytes))
        .add("rank", describe(map.rank))
        .add("sizes", list(map.sizes, map.rank))
        .add("strideBytes", list(map.strideBytes, map.rank - 1))
        .add("box", list(map.box, map.rank))
        .enclose("&(const TensorMap){");
  }

  Phrase describe(const Parameter &parameter) {
    return Fields()
        .add("kind", kParameterKinds[parameter.kind])
        .add("buffer", describe(parameter.buffer))
        .add("value", describe(parameter.value))
        .add("map", parameter.map ? describe(*parameter.map) : "NULL")
        .enclose();
  }

  Phrase describe(const Kernel &kernel) {
    return Fields()
        .add("name", describe(kernel.name))
        .add("grid", list(kernel.grid, 3))
        .add("block", list(kernel.block, 3))
        .add("cluster", list(kernel.cluster, 3))
        .add("sharedBytes", describe(kernel.sharedBytes))
        .add("overlaps", describe(kernel.overlaps))
        .add("parameterCount", describe(kernel.parameterCount))
        .add("parameters",
             list(kernel.parameters, kernel.parameterCount, "Parameter"))
        .enclose();
  }

  static Phrase describe(const Guard &guard) {
    return {"{", {describe(guard.condition), describe(guard.need)}, "}"};
  }

  Phrase describe(const Variant &variant) {
    return {"{",
            {field("guardCount", describe(variant.guardCount)),
             field("guards", list(variant.guards, variant.guardCount, "Guard")),
             field("firstKernel", describe(variant.firstKernel)),
             field("kernelCount", describe(variant.kernelCount)),
             field("workspaceBytes", describe(variant.workspaceBytes))},
            "}"};
  }

  std::vector<File> &files;
  int constants = 0;
};

} // namespace

std::string File::declare() const {
  return concat("static _Alignas(16) const char ", variable, "[",
                contents.size() + 1, "]");
}

std::string printTables(const runtime::LaunchTables &tables,
                        const runtime::Bundle &bundle,
                        std::vector<File> &files) {
  const Function &function = tables.function;
  // C has no empty arrays.
  Phrase room = {
      "enum {",
      {concat("kSlots = ", 1 + function.sizeCount + function.termCount),
       concat("kPlaces = ", function.bufferCount + 1),
       concat("kPointers = ", tables.argumentCount),
       concat("kMostParameters = ", std::max(tables.mostParameters, 1))},
      "};\n"};
  return concat(Printer(files).print(function, bundle.code), "\n",
                room.print(0));
}

} // namespace heddle::embed
