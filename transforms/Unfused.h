// Says why the scores of an attention, or of any chain with an exponential in
// it, are written to memory.

#ifndef HEDDLE_TRANSFORMS_UNFUSED_H
#define HEDDLE_TRANSFORMS_UNFUSED_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle {

struct UnfusedChain {
  /// Of the two contractions.
  mlir::Location first, second;
  std::string reason;
};

/// The chains of `unscheduled` whose contractions have different kernels in
/// `scheduled`.
llvm::SmallVector<UnfusedChain>
findUnfusedChains(mlir::func::FuncOp unscheduled, mlir::ModuleOp scheduled);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_UNFUSED_H
