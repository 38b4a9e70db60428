// Arranges a payload for Heddle's steps, before the first of them runs.
//
// An exporter writes each operation of a model as an op of its own, with
// reshapes and casts between them. These rewrites keep every value, and bring
// together what belongs in one kernel.

#ifndef HEDDLE_TRANSFORMS_PREPARE_H
#define HEDDLE_TRANSFORMS_PREPARE_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

/// Does nothing unless the script has a `tile_to_blocks`: one made of
/// upstream's steps names the payload's ops as they were written.
void prepareForScript(mlir::ModuleOp payload, mlir::ModuleOp script);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_PREPARE_H
