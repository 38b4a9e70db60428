// The version of the language that a schedule is written in.
//
//     module attributes {transform.with_named_sequence,
//                        heddle.format_version = 1} {
//
// A file that states none is of version 1, now and in every later release.

#ifndef HEDDLE_INTERPRETER_FORMATVERSION_H
#define HEDDLE_INTERPRETER_FORMATVERSION_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle::interpreter {

inline constexpr llvm::StringLiteral kVersionAttrName = "heddle.format_version";
inline constexpr int64_t kFormatVersion = 1;

/// Refuses a text that states a later version. That comes before the parser,
/// which would only stumble on the first thing that is new.
mlir::LogicalResult checkVersion(llvm::SourceMgr &text,
                                 mlir::MLIRContext &context);

/// The same for what has been parsed, where a version may also be no number.
mlir::LogicalResult checkVersion(mlir::Block &file);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_FORMATVERSION_H
