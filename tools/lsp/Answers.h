// What Heddle tells an editor itself, in the protocol's JSON.

#ifndef HEDDLE_TOOLS_LSP_ANSWERS_H
#define HEDDLE_TOOLS_LSP_ANSWERS_H

#include "tools/lsp/Document.h"

namespace heddle::lsp {

/// What the compiler finds in a payload, a schedule or a library before it
/// applies a step.
llvm::json::Value diagnose(const Document &document);

/// The documentation of one of Heddle's ops, or of a library's sequence. Null
/// anywhere else. The document need not parse.
llvm::json::Value describeName(const Document &document,
                               llvm::lsp::Position position);

/// The ops after `transform.`, and the sequences after `@`. Null anywhere else.
llvm::json::Value completeName(const Document &document,
                               llvm::lsp::Position position);

} // namespace heddle::lsp

#endif // HEDDLE_TOOLS_LSP_ANSWERS_H
