// Moves a contraction's elementwise consumers above the reshapes between them.
//
//     matmul [B*T, N]                    matmul [B*T, N]
//     expand_shape [B, T, N]     =>      add [B*T, N]  <-  collapse_shape  <- r
//     add [B, T, N]  <-  r               expand_shape [B, T, N]
//
// The other operands get the opposite reshape, after a broadcast if they lack a
// dimension. Both cost nothing: the kernel reads through them.

#ifndef HEDDLE_TRANSFORMS_HOISTEPILOGUE_H
#define HEDDLE_TRANSFORMS_HOISTEPILOGUE_H

#include "gpu/analysis/Contraction.h"

namespace heddle {

/// Moves just the ops that `FusionGroup` will then put in the kernel.
/// Returns whether there were any.
bool hoistEpilogue(mlir::RewriterBase &rewriter,
                   const Contraction &contraction);

/// The same above transposes too. The ops that it replaces go into `erased`.
void hoistEpilogueOverTransposes(mlir::RewriterBase &rewriter,
                                 const Contraction &contraction,
                                 llvm::DenseSet<mlir::Operation *> &erased);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_HOISTEPILOGUE_H
