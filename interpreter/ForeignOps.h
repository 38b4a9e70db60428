// Ops that are spelled rightly, but are of another project's dialect or of an
// older MLIR: what each is, and how to get past it.

#ifndef HEDDLE_INTERPRETER_FOREIGNOPS_H
#define HEDDLE_INTERPRETER_FOREIGNOPS_H

#include "mlir/IR/Operation.h"

namespace heddle::interpreter {

/// A whole message about the op, type, attribute or dialect of this name, or
/// nothing if it is not one of those.
std::optional<std::string> explainForeign(llvm::StringRef name);

/// Fails with a diagnostic at the first op that MLIR knows, but that a front
/// end should have lowered, such as one of TOSA.
mlir::LogicalResult refuseForeignOps(mlir::Operation *payload);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_FOREIGNOPS_H
