#include "tools/lsp/Upstream.h"

#include "interpreter/BareSteps.h"
#include "tools/driver/Registration.h"

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace mlir;
namespace json = llvm::json;

namespace heddle::lsp {

/// The start of a line that declares the libraries' sequences, and opens a
/// module for them unless the text `before` it has.
static std::string declareLibraries(const Document &document, StringRef before,
                                    std::string &ending) {
  std::string line;
  if (!before.contains(
          transform::TransformDialect::kWithNamedSequenceAttrName)) {
    line = "module attributes {transform.with_named_sequence} { ";
    ending = "\n}";
  }
  for (const LibrarySequence &sequence : document.getLibrarySequences())
    line += sequence.declaration + " ";
  return line;
}

/// Makes the text one that MLIR accepts by itself. Returns the lines that it
/// has added, each numbered as it was then: the declarations before the first
/// sequence, and the two ends of the sequence of any bare steps.
static SmallVector<int64_t> complete(const Document &document,
                                     std::string &text) {
  SmallVector<int64_t> added;
  if (auto bare = interpreter::BareSteps::find(document.text, "")) {
    text = bare->wrap();
    llvm::append_range(added, bare->getAddedLines());
  }
  std::vector<StringRef> own =
      Document{document.uri, text, document.libraries, document.context}
          .getOwnSequences();
  if (own.empty())
    return added;
  StringRef before(text.data(), own[0].data() - text.data());
  added.push_back(int64_t(before.count('\n')));
  std::string ending, line = declareLibraries(document, before, ending);
  text.insert(before.rfind('\n') + 1, line + "\n");
  text += ending;
  return added;
}

/// Moves each position from line `first` on.
static void shiftLines(json::Value &value, int64_t first, int64_t distance) {
  if (json::Array *items = value.getAsArray())
    for (json::Value &item : *items)
      shiftLines(item, first, distance);
  if (json::Object *object = value.getAsObject())
    for (auto &[key, member] : *object) {
      std::optional<int64_t> line = member.getAsInteger();
      if (key == "line" && line >= first)
        member = *line + distance;
      shiftLines(member, first, distance);
    }
}

/// Replaces each location or symbol that starts on this line by its children.
static void dropLine(json::Array &items, int64_t line) {
  json::Array kept;
  for (json::Value &item : items) {
    json::Object &object = *item.getAsObject();
    json::Array *children = object.getArray("children");
    if (children)
      dropLine(*children, line);
    if (object.getObject("range")->getObject("start")->getInteger("line") !=
        line)
      kept.push_back(std::move(item));
    else if (children)
      llvm::append_range(kept, *children);
  }
  items = std::move(kept);
}

/// Runs the server on these messages, and returns all that it writes.
static std::string converse(json::Array messages) {
  int input = memfd_create("input", 0), output = memfd_create("output", 0);
  for (json::Value &message : messages) {
    (*message.getAsObject())["jsonrpc"] = "2.0";
    llvm::raw_fd_ostream(input, /*shouldClose=*/false)
        << message << "\n// -----\n";
  }
  lseek(input, 0, SEEK_SET);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);

  std::string words[] = {"heddle-lsp", "--input-style=delimited",
                         "--log=error"};
  char *argv[] = {words[0].data(), words[1].data(), words[2].data()};
  DialectRegistry registry = driver::createRegistry();
  std::ignore = MlirLspServerMain(std::size(argv), argv, registry);
  auto written = llvm::MemoryBuffer::getOpenFile(output, "output", -1);
  return written ? (*written)->getBuffer().str() : "";
}

static json::Value findResult(StringRef output, StringRef id) {
  for (size_t length = 0; output.consume_front("Content-Length: ") &&
                          !output.consumeInteger(10, length);
       output = output.ltrim().substr(length)) {
    std::optional<json::Value> message = llvm::expectedToOptional(
        json::parse(output.ltrim().take_front(length)));
    json::Object *reply = message ? message->getAsObject() : nullptr;
    if (reply && reply->getString("id") == id)
      return (*reply)["result"];
  }
  return nullptr;
}

json::Value askUpstream(const Document &document, StringRef method,
                        json::Value params) {
  std::string text = document.text;
  SmallVector<int64_t> added = complete(document, text);
  for (int64_t line : added)
    shiftLines(params, line, 1);

  json::Object opened{{"uri", document.uri},
                      {"languageId", "mlir"},
                      {"version", 0},
                      {"text", text}};
  json::Value result = findResult(
      converse(json::Array{
          json::Object{
              {"method", "textDocument/didOpen"},
              {"params", json::Object{{"textDocument", std::move(opened)}}}},
          json::Object{
              {"id", "question"}, {"method", method}, {"params", params}},
          json::Object{{"id", "last"}, {"method", "shutdown"}},
          json::Object{{"method", "exit"}}}),
      "question");
  for (int64_t line : llvm::reverse(added)) {
    if (json::Array *places = result.getAsArray())
      dropLine(*places, line);
    shiftLines(result, line, -1);
  }
  return result;
}

} // namespace heddle::lsp
