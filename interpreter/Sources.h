// Reads MLIR files, as text or bytecode, and keeps what messages need: the text
// to quote, and the names that an author gave to handles.

#ifndef HEDDLE_INTERPRETER_SOURCES_H
#define HEDDLE_INTERPRETER_SOURCES_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/SourceMgr.h"

namespace heddle::interpreter {

/// A new handle may get the address of an erased one, but not its location.
using HandleNames =
    llvm::DenseMap<std::pair<mlir::Value, mlir::Location>, llvm::StringRef>;

/// Modules come back *unverified*: a script is valid only once it is linked,
/// and upstream's verifiers do not survive every mistake in one. They are null
/// after a diagnostic.
class Sources {
public:
  explicit Sources(mlir::MLIRContext &context) : context(context) {}

  /// "-" is the standard input.
  mlir::OwningOpRef<mlir::ModuleOp> read(llvm::StringRef path);
  /// The contents must end in a zero byte, and outlive this object.
  mlir::OwningOpRef<mlir::ModuleOp> parse(llvm::MemoryBufferRef file);

  /// Such as "%tile". Empty if the handle came from bytecode.
  llvm::StringRef getName(mlir::Value handle) const {
    return handleNames.lookup({handle, handle.getLoc()});
  }

  /// What `read` has read, as it was on the disk.
  llvm::ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> getFiles() const {
    return files;
  }

  /// Holds all the text read so far, for a diagnostic handler.
  llvm::SourceMgr &getManager() { return manager; }

private:
  mlir::LogicalResult parseText(llvm::MemoryBufferRef file, mlir::Block &block,
                                const mlir::ParserConfig &config);

  mlir::MLIRContext &context;
  llvm::SourceMgr manager;
  llvm::SmallVector<std::unique_ptr<llvm::MemoryBuffer>> files;
  llvm::BumpPtrAllocator convertedText;
  HandleNames handleNames;
};

/// "file:line:column", or "<unknown>".
std::string formatPlace(mlir::Location location);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_SOURCES_H
