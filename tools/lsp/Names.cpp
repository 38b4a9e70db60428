// Hover and completion for the names of ops and sequences.

#include "tools/lsp/Answers.h"

using namespace mlir;
using llvm::lsp::Position;
namespace json = llvm::json;

namespace heddle::lsp {

// kReference.
#include "tools/lsp/OpReference.inc"

/// The op's section of docs/ops.md, without its heading. Empty if it has none.
static StringRef getDocumentation(StringRef op) {
  return kReference.split(("\n## `" + op + "`\n").str())
      .second.split("\n## ")
      .first.trim();
}

static std::string getDocumentation(const LibrarySequence &sequence) {
  return json::fixUTF8(sequence.comment + "\n```mlir\n" + sequence.declaration +
                       "\n```\n\nFrom `" + sequence.path + "`.");
}

static json::Object asMarkdown(std::string text) {
  return json::Object{{"kind", "markdown"}, {"value", std::move(text)}};
}

json::Value describeName(const Document &document, Position position) {
  Word word = document.getWord(position);
  std::string text = getDocumentation(word.text).str();
  if (word.text.starts_with("@"))
    for (const LibrarySequence &sequence : document.getLibrarySequences())
      if (sequence.name == word.text)
        text = getDocumentation(sequence);
  if (text.empty())
    return nullptr;
  return json::Object{{"contents", asMarkdown(text)}, {"range", word.range}};
}

json::Value completeName(const Document &document, Position position) {
  Word word = document.getWord(position);
  if (position <= word.range.start)
    return nullptr;
  StringRef typed =
      word.text.take_front(position.character - word.range.start.character);

  json::Array items;
  auto offer = [&](StringRef name, const std::string &documentation) {
    // An editor may take a dot for the end of a word, so each item names the
    // text that it replaces. Heddle's own names sort first.
    json::Object item{
        {"label", name.str()},
        {"kind", int(llvm::lsp::CompletionItemKind::Function)},
        {"sortText", (documentation.empty() ? "1" : "0") + name.str()},
        {"textEdit",
         llvm::lsp::TextEdit{{word.range.start, position}, name.str()}}};
    if (!documentation.empty())
      item["documentation"] = asMarkdown(documentation);
    items.push_back(std::move(item));
  };
  if (typed.starts_with("transform.")) {
    StringRef family = typed.take_front(typed.rfind('.') + 1);
    for (RegisteredOperationName op :
         document.context.getRegisteredOperations())
      if (op.getStringRef().starts_with(family))
        offer(op.getStringRef(), getDocumentation(op.getStringRef()).str());
  } else if (typed.starts_with("@")) {
    for (StringRef name : document.getOwnSequences())
      if (name != "@__transform_main")
        offer(name, "");
    for (const LibrarySequence &sequence : document.getLibrarySequences())
      offer(sequence.name, getDocumentation(sequence));
  } else {
    return nullptr;
  }
  return json::Object{{"isIncomplete", false}, {"items", std::move(items)}};
}

} // namespace heddle::lsp
