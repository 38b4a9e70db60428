// The language server: Heddle's own answers, in front of MLIR's.
//
// MLIR's server knows values, types and symbols. But it reads a file alone, so
// it refuses a script that includes a library's sequence; it has no text about
// ops; and it completes no name past its first dot. So Heddle reads the file as
// the compiler would for diagnostics, answers for the names of steps and
// sequences itself (Answers.h), and leaves the rest to MLIR (Upstream.h).
//
// Upstream's verifiers do not survive every half-written script. So this
// process keeps only the texts, and each answer is worked out in a child.

#ifndef HEDDLE_TOOLS_LSP_SERVER_H
#define HEDDLE_TOOLS_LSP_SERVER_H

#include "llvm/ADT/ArrayRef.h"

#include <string>

namespace heddle::lsp {

/// Speaks the protocol on the standard streams, and returns the exit status.
/// The libraries are paths, as for `heddle --library`.
int serve(llvm::ArrayRef<std::string> libraries);

} // namespace heddle::lsp

#endif // HEDDLE_TOOLS_LSP_SERVER_H
