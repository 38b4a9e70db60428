// A bundle as plain C, for a program that links nothing of Heddle's.
//
// For the function `matmul`, `matmul.h` declares
//
//     matmul_load  matmul_workspace_size  matmul_launch  matmul_unload
//     matmul_error
//
// and `matmul.c` has the text of runtime/launcher, its tables, the code and the
// constants. The templates of both lie in `parts/`. docs/c.md describes the
// interface.

#ifndef HEDDLE_RUNTIME_EMBED_CSOURCE_H
#define HEDDLE_RUNTIME_EMBED_CSOURCE_H

#include "runtime/bundle/Bundle.h"

namespace heddle::embed {

/// What writes `NAME.h` and `NAME.c`, by extension, for `writeBundle`. The
/// bundle must outlive them.
std::map<std::string, runtime::Writer>
printCSources(const runtime::Bundle &bundle);

} // namespace heddle::embed

#endif // HEDDLE_RUNTIME_EMBED_CSOURCE_H
