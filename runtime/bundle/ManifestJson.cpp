// Reads and writes `manifest.json`. Each struct lists its fields once, in
// `visitFields`, and both the reader and the writer walk that list.

#include "runtime/bundle/ManifestJson.h"

#include "runtime/bundle/Workspace.h"
#include "support/Message.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace heddle::runtime {
namespace {

using Json = nlohmann::ordered_json;

/// A key that is left out where its value is false or empty.
template <typename T>
struct Omissible {
  T &value;
};

template <typename T>
constexpr bool kIsOmissible = false;
template <typename T>
constexpr bool kIsOmissible<Omissible<T>> = true;

void visitFields(Buffer &buffer, auto field) {
  field("name", buffer.name);
  field("role", buffer.role);
  field("type", buffer.type);
  field("shape", buffer.shape);
  field("strides", buffer.strides);
  field("offset", buffer.offset);
  field("alignment", buffer.alignment);
}

void visitFields(PointerParameter &pointer, auto field) {
  field("buffer", pointer.buffer);
}

void visitFields(ScalarParameter &scalar, auto field) {
  field("value", scalar.value);
}

void visitFields(TensorMapParameter &map, auto field) {
  field("buffer", map.buffer);
  field("offset", map.offset);
  field("sizes", map.sizes);
  field("strides", map.strides);
  field("box", map.box);
  field("swizzle_bytes", map.swizzleBytes);
  field("tf32", Omissible{map.tf32});
}

void visitFields(Kernel &kernel, auto field) {
  field("name", kernel.name);
  field("grid", kernel.grid);
  field("block", kernel.block);
  field("cluster", kernel.cluster);
  field("shared_bytes", kernel.sharedBytes);
  field("overlaps", kernel.overlaps);
  field("parameters", kernel.parameters);
}

void visitFields(Variant &variant, auto field) {
  field("guards", variant.guards);
  field("kernels", variant.kernels);
}

void visitFields(Reason &reason, auto field) {
  field("guard", reason.guard);
  field("text", reason.text);
}

void visitFields(Problem &problem, auto field) {
  field("batch", problem.batch);
  field("m", problem.m);
  field("n", problem.n);
  field("k", problem.k);
  field("a", problem.a);
  field("b", problem.b);
  field("c", problem.c);
  field("d", problem.d);
  field("layout", problem.layout);
  field("accumulator", problem.accumulator);
  field("allows_tf32", problem.allowsTf32);
  field("epilogue", problem.epilogue);
}

void visitFields(Check::Sample &sample, auto field) {
  field("output", sample.output);
  field("index", sample.index);
  field("value", sample.value);
  field("tolerance", sample.tolerance);
}

void visitFields(Adjustment &adjustment, auto field) {
  field("input", adjustment.input);
  field("range", adjustment.range);
  field("exponent", adjustment.exponent);
}

void visitFields(Check &check, auto field) {
  field("seed", check.inputs.seed);
  field("distribution", check.inputs.distribution);
  field("adjustments", Omissible{check.inputs.adjustments});
  field("sizes", check.sizes);
  field("samples", check.samples);
}

void visitFields(Manifest &manifest, auto field) {
  field("name", manifest.name);
  field("target", manifest.target);
  field("buffers", manifest.buffers);
  field("variants", manifest.variants);
  field("reasons", Omissible{manifest.reasons});
  field("problem", manifest.problem);
  field("checks", manifest.checks);
}

/// Each in the order of its type's alternatives.
using Names = std::vector<std::string_view>;
Names getNames(Buffer::Role) {
  return {"input", "output", "inout", "scratch", "constant"};
}
Names getNames(Distribution) { return {"normal", "small_integers"}; }
Names getNames(const Parameter &) {
  return {"pointer", "scalar", "tensor_map"};
}
Names getNames(ElementType) {
  Names names;
  for (int i = 0; i <= static_cast<int>(ElementType::I64); ++i)
    names.push_back(getName(static_cast<ElementType>(i)));
  return names;
}

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
Json write(T &value) {
  if constexpr (std::same_as<T, double>) {
    // JSON has no number for these.
    if (std::isnan(value))
      return "nan";
    return std::isinf(value) ? Json(value < 0 ? "-inf" : "inf") : Json(value);
  } else if constexpr (std::integral<T> || std::same_as<T, std::string> ||
                       std::same_as<T, Bindings>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return getNames(value)[static_cast<int>(value)];
  } else if constexpr (std::same_as<T, Expr>) {
    return value.getConstant() ? Json(*value.getConstant()) : Json(value.str());
  } else if constexpr (Optional<T>) {
    return value ? write(*value) : Json();
  } else if constexpr (std::same_as<T, Parameter>) {
    Json object = {{"kind", getNames(value)[value.index()]}};
    std::visit([&](auto &kind) { object.update(write(kind)); }, value);
    return object;
  } else if constexpr (std::ranges::range<T>) {
    Json array = Json::array();
    for (auto &element : value)
      array.push_back(write(element));
    return array;
  } else {
    Json object;
    visitFields(value, [&]<typename Field>(const char *key, Field &&field) {
      if constexpr (!kIsOmissible<Field>)
        object[key] = write(field);
      else if (Json written = write(field.value);
               written != false && !written.empty())
        object[key] = written;
    });
    return object;
  }
}

/// A JSON value, and the path to it.
struct Place {
  void require(bool condition, std::string_view wanted) const {
    if (!condition)
      fail(path.empty() ? "the manifest" : path, " must be ", wanted,
           ", but is ",
           json.is_structured()
               ? concat("an ", json.type_name(), " of ", json.size())
               : json.dump());
  }

  Place operator[](const std::string &key) const {
    require(json.is_object(), "an object");
    std::string inner = path.empty() ? key : path + "." + key;
    if (!json.contains(key))
      fail(inner, " is missing");
    return {json[key], inner};
  }

  int getChoice(const Names &names) const {
    auto name = std::ranges::find(
        names, json.is_string() ? json.get<std::string>() : "");
    require(name != names.end(), "one of " + join(names));
    return name - names.begin();
  }

  const Json &json;
  std::string path;
};

template <typename T>
void read(const Place &place, T &value) {
  const Json &json = place.json;
  if constexpr (std::same_as<T, double>) {
    bool isSpecial = json == "nan" || json == "inf" || json == "-inf";
    place.require(json.is_number() || isSpecial, "a number");
    value = isSpecial ? std::stod(json.get<std::string>()) : json.get<double>();
  } else if constexpr (std::same_as<T, bool>) {
    place.require(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::integral<T>) {
    place.require(json.is_number_integer(), "an integer");
    place.require(json.is_number_unsigned()
                      ? std::in_range<T>(json.get<uint64_t>())
                      : std::in_range<T>(json.get<int64_t>()),
                  "in range");
    value = json.get<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    place.require(json.is_string(), "a string");
    value = json.get<std::string>();
  } else if constexpr (std::same_as<T, Bindings>) {
    place.require(json.is_object(), "an object");
    for (const auto &item : json.items())
      read(place[item.key()], value[item.key()]);
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(place.getChoice(getNames(value)));
  } else if constexpr (std::same_as<T, Expr>) {
    place.require(json.is_number_integer() || json.is_string(),
                  "an integer or an expression");
    value =
        Expr::parse(json.is_string() ? json.get<std::string>() : json.dump());
  } else if constexpr (Optional<T>) {
    if (!json.is_null())
      read(place, value.emplace());
  } else if constexpr (std::same_as<T, Parameter>) {
    const Parameter kinds[] = {PointerParameter(), ScalarParameter(),
                               TensorMapParameter()};
    value = kinds[place["kind"].getChoice(getNames(value))];
    std::visit([&](auto &kind) { read(place, kind); }, value);
  } else if constexpr (std::ranges::range<T>) {
    place.require(json.is_array(), "an array");
    if constexpr (requires { value.resize(0); })
      value.resize(json.size());
    place.require(json.size() == value.size(),
                  "an array of " + std::to_string(value.size()));
    for (size_t i = 0; i < value.size(); ++i)
      read({json[i], place.path + "[" + std::to_string(i) + "]"}, value[i]);
  } else {
    visitFields(value, [&]<typename Field>(const char *key, Field &&field) {
      if constexpr (!kIsOmissible<Field>)
        read(place[key], field);
      else if (json.contains(key))
        read(place[key], field.value);
    });
  }
}

/// For other launchers. It follows from the rest, so it is never read.
Json writeWorkspace(Workspace workspace) {
  Json buffers = Json::array();
  for (auto &[buffer, offset] : workspace.offsets)
    buffers.push_back({{"buffer", buffer}, {"offset", write(offset)}});
  return {{"bytes", write(workspace.bytes)},
          {"alignment", Workspace::kAlignment},
          {"buffers", buffers}};
}

/// Like `dump(2)`, but what holds no array or object stays on one line.
std::string print(const Json &json, const std::string &indent) {
  if (!json.is_structured())
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> items;
  bool isFlat = true;
  for (const auto &item : json.items()) {
    isFlat &= !item.value().is_structured();
    items.push_back((json.is_object() ? Json(item.key()).dump() + ": " : "") +
                    print(item.value(), indent + "  "));
  }
  std::string line = "\n" + indent;
  std::string body = isFlat
                         ? join(items)
                         : line + "  " + join(items, "," + line + "  ") + line;
  return json.is_object() ? "{" + body + "}" : "[" + body + "]";
}

/// Copying a JSON value recurses, so depth has to be refused before parsing.
bool isNestedTooDeeply(std::string_view text) {
  constexpr int kMaxDepth = 64;
  int depth = 0;
  bool isInString = false;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    char c = text[i];
    if (c == '"')
      isInString = !isInString;
    else if (isInString)
      i += c == '\\';
    else
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  return depth > kMaxDepth;
}

} // namespace

std::string printManifest(const Manifest &manifest) {
  manifest.validate();
  Manifest fields = manifest;
  Json json = {{"format_version", Manifest::kFormatVersion}};
  json.update(write(fields));
  for (size_t i = 0; i < manifest.variants.size(); ++i)
    json["variants"][i]["workspace"] =
        writeWorkspace({manifest, manifest.variants[i]});
  return print(json, "") + "\n";
}

Manifest parseManifest(std::string_view text) {
  if (isNestedTooDeeply(text))
    fail("its arrays and objects are nested far more deeply than a manifest's");
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception &error) {
    std::string_view reason = error.what();
    fail("not JSON:", reason.substr(reason.find(']') + 1));
  }
  Place root{json, ""};
  int64_t version = 0;
  read(root["format_version"], version);
  if (version != Manifest::kFormatVersion)
    fail("the format version is ", version, ", but this Heddle reads version ",
         Manifest::kFormatVersion,
         "; use the Heddle that wrote the bundle, or compile it again");

  Manifest manifest;
  read(root, manifest);
  manifest.validate();
  return manifest;
}

std::optional<ManifestOutline> peekManifest(std::string_view text) {
  if (isNestedTooDeeply(text))
    return std::nullopt;
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.contains("format_version") || !json["target"].is_string() ||
      !json["name"].is_string())
    return std::nullopt;
  ManifestOutline outline = {json["name"], json["target"], {}};
  int position = 0;
  for (const Json &buffer : json["buffers"]) {
    if (buffer.contains("role") && buffer["role"] == "constant")
      outline.constants.push_back(position);
    ++position;
  }
  return outline;
}

} // namespace heddle::runtime
