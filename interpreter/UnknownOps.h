// What an author may have meant by an op that does not exist.

#ifndef HEDDLE_INTERPRETER_UNKNOWNOPS_H
#define HEDDLE_INTERPRETER_UNKNOWNOPS_H

#include "mlir/IR/Diagnostics.h"

namespace heddle::interpreter {

/// The end of a message: an op of the same family that is spelled alike, or one
/// of another family that ends in the same word. It knows the loaded dialects.
std::string suggestOp(llvm::StringRef name, mlir::MLIRContext &context);

/// A diagnostic handler, which rewords the parser's errors about unknown ops.
mlir::LogicalResult explainUnknownOp(mlir::Diagnostic &diagnostic);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_UNKNOWNOPS_H
