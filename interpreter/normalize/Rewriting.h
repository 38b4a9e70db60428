// What several steps of `normalize` do to a payload.

#ifndef HEDDLE_INTERPRETER_NORMALIZE_REWRITING_H
#define HEDDLE_INTERPRETER_NORMALIZE_REWRITING_H

#include "mlir/IR/Builders.h"

namespace heddle::interpreter {

/// Erases the op, and whatever computed values for it alone.
void eraseWithProducers(mlir::Operation *root);

/// Whether the type, or that of its elements, is a float narrower than f32.
bool isNarrowFloat(mlir::Type type);

/// An uninitialized tensor or buffer with the shape of `like`.
mlir::Value createLike(mlir::OpBuilder &b, mlir::Location loc, mlir::Value like,
                       mlir::Type element);

/// Extends or truncates each float of `from` to the element type of `to`.
/// Returns the new tensor, or the buffer `to`.
mlir::Value convertFloats(mlir::OpBuilder &b, mlir::Location loc,
                          mlir::Value from, mlir::Value to);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_NORMALIZE_REWRITING_H
