// A file as the editor has it, and the sequences that it may include.

#ifndef HEDDLE_TOOLS_LSP_DOCUMENT_H
#define HEDDLE_TOOLS_LSP_DOCUMENT_H

#include "interpreter/Link.h"

#include "llvm/Support/LSP/Protocol.h"

namespace heddle::lsp {

/// A name with its sigil and its dots, such as `%tile` or `transform.yield`.
struct Word {
  llvm::StringRef text;
  llvm::lsp::Range range;
};

struct LibrarySequence {
  /// With its `@`.
  std::string name;
  /// On one line, with no aliases.
  std::string declaration;
  /// The comment above it, and the file that holds it.
  std::string comment, path;
};

struct Document {
  /// The word that touches a place. Where there is none, it is empty.
  Word getWord(llvm::lsp::Position position) const;
  /// The same for MLIR's places, which count bytes and start at 1.
  Word getWord(mlir::FileLineColLoc place) const;

  /// The names of the sequences that the text defines or declares, with `@`.
  /// The text need not parse.
  std::vector<llvm::StringRef> getOwnSequences() const;
  /// Those whose names are not among its own, as the linker would choose them.
  std::vector<LibrarySequence> getLibrarySequences() const;

  const llvm::lsp::URIForFile &uri;
  const std::string &text;
  const interpreter::Libraries &libraries;
  mlir::MLIRContext &context;
};

} // namespace heddle::lsp

#endif // HEDDLE_TOOLS_LSP_DOCUMENT_H
