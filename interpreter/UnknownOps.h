// What an author may have meant by an op that does not exist.

#ifndef HEDDLE_INTERPRETER_UNKNOWNOPS_H
#define HEDDLE_INTERPRETER_UNKNOWNOPS_H

#include "mlir/IR/Block.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

namespace heddle::interpreter {

/// The end of a message: an op of the same family that is spelled alike, or one
/// of another family that ends in the same word. It knows the loaded dialects.
std::string suggestOp(llvm::StringRef name, mlir::MLIRContext &context);

/// A diagnostic handler, which rewords the parser's errors about unknown ops.
/// `text` holds the file that is being parsed, unless that is bytecode.
mlir::LogicalResult explainUnknownOp(mlir::Diagnostic &diagnostic,
                                     llvm::SourceMgr &text);

/// The parser lets through an unknown op of a known dialect, if it is in
/// generic form. Fails with a diagnostic at the first.
mlir::LogicalResult refuseUnknownOps(mlir::Block &parsed);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_UNKNOWNOPS_H
