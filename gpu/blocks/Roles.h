// For the passes that give some of the consumers' work to a thread of its own.

#ifndef HEDDLE_GPU_BLOCKS_ROLES_H
#define HEDDLE_GPU_BLOCKS_ROLES_H

#include "gpu/ir/Tile.h"

namespace heddle::tile {

/// Moves the ops that are `wanted` to the empty region `role`. That gets its
/// own copy of the loops, the branches and the scalar work around them.
void moveToRole(RolesOp roles, mlir::Region &role,
                llvm::function_ref<bool(mlir::Operation *)> wanted);

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_ROLES_H
