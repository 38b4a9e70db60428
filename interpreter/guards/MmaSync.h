// Upstream's rewrite_matmul_as_mma_sync knows f16 only with a sum in f16, and
// Heddle has widened every such sum before a script starts. The instruction
// lays out its operands alike for either sum.

#ifndef HEDDLE_INTERPRETER_GUARDS_MMASYNC_H
#define HEDDLE_INTERPRETER_GUARDS_MMASYNC_H

#include "interpreter/Interpreter.h"

#include "mlir/Dialect/NVGPU/TransformOps/NVGPUTransformOps.h"

namespace heddle::interpreter {

/// Does the step's work on each 16x8x16 product of f16 that is summed in f32,
/// and leaves the others to it.
mlir::LogicalResult mendMmaSync(mlir::transform::RewriteMatmulAsMmaSyncOp op,
                                const Step &step);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_MMASYNC_H
