// Puts one question to MLIR's own language server.
//
// That server forgets a file that does not verify, as a script does not until
// it is linked. So it is shown the script with one more line, which declares
// the libraries' sequences, and that line is taken out of its answer again.

#ifndef HEDDLE_TOOLS_LSP_UPSTREAM_H
#define HEDDLE_TOOLS_LSP_UPSTREAM_H

#include "tools/lsp/Document.h"

namespace heddle::lsp {

/// The request's result, or null. Takes over the standard input and output, and
/// so is for a child process.
llvm::json::Value askUpstream(const Document &document, llvm::StringRef method,
                              llvm::json::Value params);

} // namespace heddle::lsp

#endif // HEDDLE_TOOLS_LSP_UPSTREAM_H
