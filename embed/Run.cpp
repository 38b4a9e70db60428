#include "embed/Run.h"

#include "embed/Syntax.h"
#include "runtime/Message.h"
#include "runtime/Workspace.h"

#include <algorithm>
#include <utility>

using namespace heddle::runtime;

namespace heddle::embed {
namespace {

using Role = Buffer::Role;

/// The functions of parts/Arithmetic.c, in the order of `Expr::Op`.
constexpr const char *kFunctions[] = {
    "add", "mul", "floordiv", "ceildiv", "mod", "min", "max", "equal", "atMost",
};

constexpr const char *kAllMultiprocessors = "call->module->gpu.multiprocessors";

const char *getTensorMapType(ElementType type) {
  switch (type) {
  case ElementType::F16:
    return "FLOAT16";
  case ElementType::BF16:
    return "BFLOAT16";
  case ElementType::F32:
    return "FLOAT32";
  case ElementType::F64:
    return "FLOAT64";
  case ElementType::I16:
    return "UINT16";
  case ElementType::I32:
    return "INT32";
  case ElementType::I64:
    return "INT64";
  default:
    return "UINT8";
  }
}

class RunPrinter {
public:
  explicit RunPrinter(const Interface &interface)
      : interface(interface), manifest(interface.manifest) {}

  std::string print() {
    // The variants come first, to learn which buffers they use.
    std::string variants = printVariants(), text;
    if (!interface.sizes.empty())
      text = concat("  const ", interface.prefix, "_sizes sizes = *(const ",
                    interface.prefix, "_sizes *)call->sizes;\n");
    for (int i = 0; i < std::ssize(manifest.buffers); ++i)
      if (manifest.buffers[i].role != Role::Scratch)
        text += printBuffer(i, 2);
    // An unused function is a warning.
    if (manifest.getInputs().empty() && manifest.getOutputs().empty())
      text += "  (void)place;\n";
    if (kernels == 0)
      text += "  (void)call;\n  (void)launch;\n";
    return text + variants;
  }

private:
  Phrase translate(const Expr &expr) const {
    if (const Expr::Operation *operation = expr.getOperation())
      return {concat(kFunctions[static_cast<int>(operation->op)], "("),
              {translate(operation->lhs), translate(operation->rhs)},
              ")"};
    if (std::optional<std::string> name = expr.getName())
      return *name == kMultiprocessors ? multiprocessors
                                       : "sizes." + toIdentifier(*name);
    return expr == INT64_MIN ? "kUndefined" : expr.str();
  }

  template <typename Range>
  Phrase translateEach(const Range &exprs, const char *open = "{") const {
    std::vector<Phrase> items;
    items.reserve(exprs.size());
    for (const auto &expr : exprs)
      items.push_back(translate(expr));
    return {open, items, "}"};
  }

  std::string printBuffer(int position, size_t indent) const {
    const Buffer &buffer = manifest.buffers[position];
    auto getKind = [](const Buffer &buffer) -> std::string {
      return buffer.role == Role::Scratch    ? "kScratch"
             : buffer.role == Role::Constant ? "kConstant"
                                             : "kArgument";
    };
    std::vector<Phrase> fields = {field("name", quote(buffer.name)),
                                  field("kind", getKind(buffer))};
    auto add = [&](std::string_view name, const Expr &value) {
      fields.push_back(field(name, translate(value)));
    };
    if (buffer.role != Role::Scratch)
      add("index", std::ranges::count(manifest.buffers.begin(),
                                      manifest.buffers.begin() + position,
                                      getKind(buffer), getKind));
    add("elementBytes", getByteWidth(buffer.type));
    add("alignment", buffer.alignment);
    if (!buffer.shape.empty()) {
      add("rank", std::ssize(buffer.shape));
      fields.push_back(
          field("shape", translateEach(buffer.shape, "(int64_t[]){")));
      fields.push_back(
          field("strides", translateEach(buffer.strides, "(int64_t[]){")));
    }
    if (buffer.offset != 0)
      add("offset", buffer.offset);
    std::vector<Expr> allowsAny;
    allowsAny.reserve(buffer.strides.size());
    for (const Expr &stride : buffer.strides)
      allowsAny.emplace_back(stride.getConstant().value_or(1) < 1);
    if (std::ranges::count(allowsAny, Expr(1)))
      fields.push_back(
          field("allowsAnyStride", translateEach(allowsAny, "(bool[]){")));

    std::string variable =
        usedBuffers.contains(position)
            ? concat("const uintptr_t ", toIdentifier(buffer.name), " = ")
            : "";
    return Phrase(variable + "place(call, &(Buffer){", fields, "});\n")
        .print(indent);
  }

  Phrase use(int buffer) {
    usedBuffers.insert(buffer);
    return field("buffer", toIdentifier(manifest.buffers[buffer].name));
  }

  std::vector<Phrase> describe(const PointerParameter &pointer) {
    return {field("kind", "kPointer"), use(pointer.buffer)};
  }

  std::vector<Phrase> describe(const ScalarParameter &scalar) {
    return {field("kind", "kScalar"), field("value", translate(scalar.value))};
  }

  std::vector<Phrase> describe(const TensorMapParameter &map) {
    ElementType type = manifest.buffers[map.buffer].type;
    std::vector<Phrase> fields = {
        field("type", concat("CU_TENSOR_MAP_DATA_TYPE_",
                             map.tf32 ? "TFLOAT32" : getTensorMapType(type))),
        field("swizzle", concat("CU_TENSOR_MAP_SWIZZLE_",
                                map.swizzleBytes ? concat(map.swizzleBytes, "B")
                                                 : "NONE")),
        field("rank", concat(map.sizes.size())),
        field("sizes", translateEach(map.sizes))};
    if (!map.strides.empty())
      fields.push_back(field("strideBytes", translateEach(map.strides)));
    fields.push_back(field("box", translateEach(map.box)));
    if (map.offset != 0)
      fields.push_back(
          field("offsetBytes",
                translate({Expr::Op::Mul, map.offset, getByteWidth(type)})));
    return {field("kind", "kTensorMap"), use(map.buffer),
            field("map", {"{", fields, "}"})};
  }

  std::string printLaunch(const Kernel &kernel, size_t indent) {
    if (std::ranges::max(kernel.cluster) > 1)
      multiprocessors =
          concat("call->module->kernels[", kernels, "].multiprocessors");
    std::vector<Phrase> parameters;
    parameters.reserve(kernel.parameters.size());
    for (const Parameter &parameter : kernel.parameters)
      parameters.emplace_back(
          "{",
          std::visit([&](const auto &kind) { return describe(kind); },
                     parameter),
          "}");
    std::vector<Phrase> fields = {field("kernel", concat(kernels++)),
                                  field("grid", translateEach(kernel.grid))};
    if (!parameters.empty())
      fields.push_back(
          field("parameters", {"(Parameter[]){", parameters, "}"}));
    multiprocessors = kAllMultiprocessors;
    return Phrase("launch(call, &(Launch){", fields, "});\n").print(indent);
  }

  std::string printVariants() {
    std::string text;
    for (const Variant &variant : manifest.variants) {
      std::vector<std::string> conditions;
      conditions.reserve(variant.guards.size());
      for (const Expr &guard : variant.guards)
        conditions.push_back(Phrase("holds(", {"call", translate(guard)}, ")")
                                 .print(6)
                                 .substr(6));
      bool isGuarded = !conditions.empty();
      text += "\n";
      if (isGuarded)
        text += concat("  if (", join(conditions, " &&\n      "), ") {\n");
      size_t indent = isGuarded ? 4 : 2;
      std::string launches;
      for (const Kernel &kernel : variant.kernels)
        launches += printLaunch(kernel, indent);
      for (const auto &[buffer, _] : Workspace(manifest, variant).offsets)
        text += printBuffer(buffer, indent);
      text += launches;
      if (!isGuarded)
        return text;
      text += "    return;\n  }\n";
    }
    return text + printRefusal();
  }

  /// For sizes that no variant serves.
  std::string printRefusal() const {
    constexpr std::string_view kLine = "\n         ";
    std::string format, values;
    for (const Interface::Size &size : interface.sizes) {
      format += concat(kLine, "\"", format.empty() ? ": " : ", ", size.name,
                       " = %\" PRId64");
      values += concat(",", kLine, "sizes.", size.name);
    }
    // No expression has a percent sign.
    std::string_view before = "; it needs ";
    for (const Variant &variant : manifest.variants) {
      for (const Expr &guard : variant.guards)
        format +=
            concat(kLine, quote(concat(std::exchange(before, " and "), guard)));
      before = ", or ";
    }
    return concat("\n  REFUSE(call, \"no variant serves these sizes\"", format,
                  values, ");\n");
  }

  const Interface &interface;
  const Manifest &manifest;
  /// What that name means in the expressions at hand.
  std::string multiprocessors = kAllMultiprocessors;
  int kernels = 0;
  std::set<int> usedBuffers;
};

} // namespace

std::string printRun(const Interface &interface) {
  return RunPrinter(interface).print();
}

} // namespace heddle::embed
