// Why a choice cannot be honoured.
//
// The same check serves a schedule step, which fails silenceably, and a pass,
// which reports an error. So checks return their reason, and the caller says
// it.

#ifndef HEDDLE_GPU_REFUSAL_H
#define HEDDLE_GPU_REFUSAL_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace heddle {

template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Notes on a loop of the payload which step of the script has made it.
inline void setMakingStep(mlir::Operation *loop, mlir::Location step) {
  loop->setLoc(mlir::FusedLoc::get(loop->getContext(), loop->getLoc(),
                                   mlir::LocationAttr(step)));
}

/// That step, or null.
inline mlir::LocationAttr getMakingStep(mlir::Operation *loop) {
  auto noted =
      llvm::dyn_cast<mlir::FusedLocWith<mlir::LocationAttr>>(loop->getLoc());
  return noted ? noted.getMetadata() : nullptr;
}

/// The loop's location without that note.
inline mlir::Location getPlaceInPayload(mlir::Operation *loop) {
  return getMakingStep(loop)
             ? llvm::cast<mlir::FusedLoc>(loop->getLoc()).getLocations().front()
             : loop->getLoc();
}

/// Where to report what is wrong with a loop: at its step, if it has one.
inline mlir::Location blame(mlir::Operation *loop) {
  mlir::LocationAttr step = getMakingStep(loop);
  return step ? mlir::Location(step) : loop->getLoc();
}

/// Reports a refusal at `loc`, and succeeds if there is none.
inline mlir::LogicalResult report(mlir::Location loc, llvm::Error refusal) {
  if (!refusal)
    return mlir::success();
  return mlir::emitError(loc) << llvm::toString(std::move(refusal));
}

} // namespace heddle

#endif // HEDDLE_GPU_REFUSAL_H
