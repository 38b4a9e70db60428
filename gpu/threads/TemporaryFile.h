// A file for an assembler or a linker to read or write, removed with its owner.

#ifndef HEDDLE_GPU_THREADS_TEMPORARYFILE_H
#define HEDDLE_GPU_THREADS_TEMPORARYFILE_H

#include "gpu/Refusal.h"

#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"

namespace heddle {

class TemporaryFile {
public:
  ~TemporaryFile() { llvm::sys::DontRemoveFileOnSignal(path); }

  llvm::Error create(llvm::StringRef suffix, llvm::StringRef contents = "") {
    int descriptor = -1;
    if (std::error_code error = llvm::sys::fs::createTemporaryFile(
            "heddle", suffix, descriptor, path))
      return refuse("cannot make a temporary file: {0}", error.message());
    remover.setFile(path);
    llvm::sys::RemoveFileOnSignal(path);
    llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
    out << contents;
    out.close();
    std::error_code error = out.error();
    out.clear_error();
    return error ? llvm::createFileError(path, error) : llvm::Error::success();
  }

  std::string read() const {
    auto buffer = llvm::MemoryBuffer::getFile(path);
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

  llvm::SmallString<128> path;

private:
  llvm::FileRemover remover;
};

} // namespace heddle

#endif // HEDDLE_GPU_THREADS_TEMPORARYFILE_H
