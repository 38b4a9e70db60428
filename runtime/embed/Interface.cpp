#include "runtime/embed/Interface.h"

#include "runtime/bundle/Workspace.h"
#include "runtime/embed/Syntax.h"
#include "support/Message.h"

#include <algorithm>

using namespace heddle::runtime;

namespace heddle::embed {

using Role = Buffer::Role;

Interface::Interface(const Manifest &manifest)
    : manifest(manifest), prefix(toIdentifier(manifest.name)),
      isAmd(manifest.target.starts_with("gfx")),
      stream(isAmd ? "ihipStream_t" : "CUstream_st") {
  for (int i = 0; i < std::ssize(manifest.buffers); ++i)
    if (Role role = manifest.buffers[i].role;
        role != Role::Scratch && role != Role::Constant)
      arguments.push_back(i);

  std::set<std::string> bound = {std::string(kMultiprocessors)};
  auto bind = [&](const Expr &expr, const auto &...meaning) {
    if (auto name = expr.getName(); name && bound.insert(*name).second)
      sizes.push_back({toIdentifier(*name), concat(meaning...)});
  };
  for (int input : manifest.getInputs()) {
    const Buffer &buffer = manifest.buffers[input];
    std::string name = toIdentifier(buffer.name);
    for (size_t i = 0; i < buffer.shape.size(); ++i)
      bind(buffer.shape[i], "Dimension ", i, " of ", name);
    for (size_t i = 0; i < buffer.strides.size(); ++i)
      bind(buffer.strides[i], "Stride ", i, " of ", name);
    bind(buffer.offset, "The offset of ", name);
  }
}

std::string Interface::printSizesType() const {
  if (sizes.empty())
    return "";
  std::string text = concat("\n// What is known only at launch.\n",
                            "typedef struct ", prefix, "_sizes {\n");
  for (const Size &size : sizes)
    text += concat("  int64_t ", size.name, "; // ", size.meaning, ".\n");
  return concat(text, "} ", prefix, "_sizes;\n");
}

std::string Interface::describeArguments() const {
  std::vector<std::string> lines;
  for (int argument : arguments) {
    const Buffer &buffer = manifest.buffers[argument];
    lines.push_back(concat("//   ", toIdentifier(buffer.name), ": ",
                           getName(buffer.type), formatList(buffer.shape), ", ",
                           buffer.role == Role::Input    ? "read"
                           : buffer.role == Role::Output ? "written"
                                                         : "read and written",
                           ", aligned to ", buffer.alignment, " bytes"));
    if (int packing = getPacking(buffer.type); packing > 1)
      lines.push_back(concat("//     packed in row-major order, ", packing,
                             " to a byte, low bits first"));
    else if (!buffer.shape.empty() || buffer.offset != 0)
      lines.push_back(
          concat("//     strides ", formatList(buffer.strides),
                 buffer.offset == 0 ? "" : concat(", offset ", buffer.offset)));
  }
  lines.push_back(concat("//   workspace: scratch, aligned to ",
                         Workspace::kAlignment, " bytes"));
  return join(lines, "\n");
}

static std::string declare(const Interface &interface, std::string_view verb,
                           std::vector<Phrase> before,
                           const std::vector<Phrase> &after) {
  const std::string &prefix = interface.prefix;
  before.insert(before.begin(), concat("const ", prefix, "_module *module"));
  if (!interface.sizes.empty())
    before.emplace_back(prefix + "_sizes sizes");
  before.insert(before.end(), after.begin(), after.end());
  return Phrase(concat("heddle_status ", prefix, "_", verb, "("), before, ")")
      .print(0);
}

std::string Interface::declareWorkspaceSize() const {
  return declare(*this, "workspace_size", {}, {"size_t *bytes"});
}

std::string Interface::declareLaunch() const {
  std::vector<Phrase> pointers;
  for (int argument : arguments) {
    const Buffer &buffer = manifest.buffers[argument];
    pointers.emplace_back(concat(buffer.role == Role::Input ? "const " : "",
                                 "void *", toIdentifier(buffer.name)));
  }
  return declare(*this, "launch", pointers,
                 {"void *workspace", "size_t workspace_bytes",
                  concat("struct ", stream, " *stream")});
}

} // namespace heddle::embed
