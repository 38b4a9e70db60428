// Gathers the sequences that a script needs into one module.
//
// A name means the sequence of that name in the same module, else the one in
// the first library that defines it. It needs no declaration. So a script may
// use any name for itself and not disturb a library that uses the same.

#ifndef HEDDLE_INTERPRETER_LINK_H
#define HEDDLE_INTERPRETER_LINK_H

#include "interpreter/Sources.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"

namespace heddle::interpreter {

struct Libraries {
  /// The user's own files, which are searched first.
  llvm::SmallVector<std::string> paths;
  /// Parsed only when a name is found nowhere else.
  llvm::SmallVector<llvm::MemoryBufferRef> builtIn;
};

/// The `@__transform_main` at any depth in `script`, or null.
mlir::transform::NamedSequenceOp findEntry(mlir::ModuleOp script);

/// The sequences that a step runs: those of an include, and matchers and
/// actions.
llvm::SmallVector<mlir::SymbolRefAttr> getCallees(mlir::Operation *step);

/// Whether other files may include a library's sequence.
bool isExported(mlir::transform::NamedSequenceOp sequence);

/// Moves the entry point, and every sequence that it reaches, into a new
/// module, and verifies that. Null after a diagnostic.
mlir::OwningOpRef<mlir::ModuleOp> link(mlir::OwningOpRef<mlir::ModuleOp> script,
                                       const Libraries &libraries,
                                       Sources &sources);

/// The same for every sequence of a file, which needs no entry point.
mlir::OwningOpRef<mlir::ModuleOp>
linkWhole(mlir::OwningOpRef<mlir::ModuleOp> file, const Libraries &libraries,
          Sources &sources);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_LINK_H
