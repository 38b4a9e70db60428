#include "tools/lsp/Document.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using llvm::lsp::Position;

namespace heddle::lsp {

static StringRef getLine(StringRef text, int number) {
  for (; number > 0 && !text.empty(); --number)
    text = text.split('\n').second;
  return text.split('\n').first;
}

/// The protocol counts in UTF-16, where the longest characters take two units.
static int countUnits(StringRef text) {
  int units = 0;
  for (uint8_t byte : text)
    units += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
  return units;
}

static Word findWord(StringRef line, int number, size_t byte) {
  auto isInName = [](char letter) {
    return llvm::isAlnum(letter) || StringRef("_.$").contains(letter);
  };
  auto isSigil = [](char letter) {
    return StringRef("%@!#^").contains(letter);
  };
  size_t start = std::min(byte, line.size()), end = start;
  if (end < line.size() && isSigil(line[end])) {
    ++end;
  } else {
    while (start > 0 && isInName(line[start - 1]))
      --start;
    start -= start > 0 && isSigil(line[start - 1]);
  }
  end += line.drop_front(end).take_while(isInName).size();
  return {line.slice(start, end),
          {{number, countUnits(line.take_front(start))},
           {number, countUnits(line.take_front(end))}}};
}

Word Document::getWord(Position position) const {
  StringRef line = getLine(text, position.line);
  size_t byte = 0;
  for (int units = 0; byte < line.size(); ++byte)
    if (units += countUnits(line.substr(byte, 1)); units > position.character)
      break;
  return findWord(line, position.line, byte);
}

Word Document::getWord(FileLineColLoc place) const {
  int number = std::max(place.getLine(), 1U) - 1;
  return findWord(getLine(text, number), number,
                  std::max(place.getColumn(), 1U) - 1);
}

std::vector<StringRef> Document::getOwnSequences() const {
  llvm::Regex header("named_sequence +([a-z]+ +)?(@[[:alnum:]_.$]+)");
  std::vector<StringRef> names;
  SmallVector<StringRef> match;
  for (StringRef line : llvm::split(text, '\n'))
    if (header.match(line.split("//").first, &match))
      names.push_back(match[2]);
  return names;
}

static std::string getCommentAbove(StringRef text, int line) {
  std::string comment;
  for (int above = line - 1; above >= 0; --above) {
    StringRef words = getLine(text, above).trim();
    if (!words.consume_front("//"))
      break;
    comment.insert(0, words.trim().str() + "\n");
  }
  return comment;
}

static LibrarySequence describe(transform::NamedSequenceOp sequence,
                                llvm::MemoryBufferRef file) {
  LibrarySequence described = {.name = ("@" + sequence.getSymName()).str(),
                               .path = file.getBufferIdentifier().str()};
  OwningOpRef<Operation *> bodiless = sequence->cloneWithoutRegions();
  llvm::raw_string_ostream out(described.declaration);
  bodiless->print(out, OpPrintingFlags().assumeVerified().useLocalScope());
  if (auto place = dyn_cast<FileLineColLoc>(sequence.getLoc()))
    described.comment = getCommentAbove(file.getBuffer(), place.getLine() - 1);
  return described;
}

std::vector<LibrarySequence> Document::getLibrarySequences() const {
  // A library's faults are reported when the document is linked.
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  interpreter::Sources sources(context);
  llvm::StringSet<> taken(llvm::from_range, getOwnSequences());
  std::vector<LibrarySequence> sequences;
  auto add = [&](ModuleOp library, llvm::MemoryBufferRef file) {
    library.walk([&](transform::NamedSequenceOp sequence) {
      if (interpreter::isExported(sequence) &&
          taken.insert(("@" + sequence.getSymName()).str()).second)
        sequences.push_back(describe(sequence, file));
    });
  };
  for (const std::string &path : libraries.paths)
    if (OwningOpRef<ModuleOp> library = sources.read(path))
      add(*library, *sources.getFiles().back());
  for (llvm::MemoryBufferRef file : libraries.builtIn)
    if (OwningOpRef<ModuleOp> library = sources.parse(file))
      add(*library, file);
  return sequences;
}

} // namespace heddle::lsp
