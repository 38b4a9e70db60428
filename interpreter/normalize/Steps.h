// The steps of `normalize`, in its order. Each takes a valid payload to a valid
// one, and leaves alone what it does not know.

#ifndef HEDDLE_INTERPRETER_NORMALIZE_STEPS_H
#define HEDDLE_INTERPRETER_NORMALIZE_STEPS_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

/// Erases each global that nothing names, such as an exporter's random seed.
void dropUnusedGlobals(mlir::ModuleOp payload);

/// Makes each `dense_resource` of i4, i2 or f4E2M1FN a `dense` constant. Its
/// size tells whether it is packed, low bits first, or has a byte for each
/// element.
void unpackResources(mlir::ModuleOp payload);

/// Makes a `linalg.generic` of each `arith` or `math` op on whole tensors.
void convertTensorArithmetic(mlir::ModuleOp payload);

/// Writes `arith.scaling_extf` and `scaling_truncf` as conversions, and a
/// multiplication or a division.
void expandScaling(mlir::ModuleOp payload);

/// A linalg op with a size of 0 does nothing, and gives way to its initial
/// values. Returns whether there was one.
bool foldEmptyOps(mlir::ModuleOp payload);

/// Takes from a `linalg.generic` the results that nothing reads, such as the
/// position that PyTorch computes beside a maximum.
void dropUnusedResults(mlir::ModuleOp payload);

/// Puts each `linalg.softmax` on tensors, and in f32 if its type is narrower.
void widenSoftmaxes(mlir::ModuleOp payload);

/// Makes each reduction that adds floats narrower than f32 add in f32, and
/// round once. Otherwise the order of the sum, which a schedule is free to
/// choose, would decide the result.
void widenSums(mlir::ModuleOp payload);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_NORMALIZE_STEPS_H
