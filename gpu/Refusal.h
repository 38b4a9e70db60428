// Why a choice cannot be honoured.
//
// The same check serves a schedule step, which fails silenceably, and a pass,
// which reports an error. So checks return their reason, and the caller says
// it.

#ifndef HEDDLE_GPU_REFUSAL_H
#define HEDDLE_GPU_REFUSAL_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace heddle {

template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Reports a refusal at `loc`, and succeeds if there is none.
inline mlir::LogicalResult report(mlir::Location loc, llvm::Error refusal) {
  if (!refusal)
    return mlir::success();
  return mlir::emitError(loc) << llvm::toString(std::move(refusal));
}

} // namespace heddle

#endif // HEDDLE_GPU_REFUSAL_H
