// The body of the generated `run`: a manifest's buffers and variants, as calls
// of `place` and `launch` in parts/Call.c.
//
//     const uintptr_t arg0 = place(call, &(Buffer){.name = "arg0", ...});
//     if (holds(call, equal(mod(sizes.arg0_1, 8), 0))) {
//       launch(call, &(Launch){.kernel = 0, .grid = {...}, ...});
//       return;
//     }
//
// Kernels are numbered through all the variants in turn, and constants in the
// order of the buffers.

#ifndef HEDDLE_EMBED_RUN_H
#define HEDDLE_EMBED_RUN_H

#include "embed/Interface.h"

namespace heddle::embed {

std::string printRun(const Interface &interface);

} // namespace heddle::embed

#endif // HEDDLE_EMBED_RUN_H
