// The data of each picture, read from a kernel's tile IR. page/types.js
// describes what each function returns.

#ifndef HEDDLE_TOOLS_EXPLAIN_PICTURES_H
#define HEDDLE_TOOLS_EXPLAIN_PICTURES_H

#include "runtime/bundle/Manifest.h"
#include "tools/explain/Estimate.h"
#include "tools/explain/Walk.h"
#include "verify/simulator/Banks.h"

#include "llvm/Support/JSON.h"

namespace heddle::explain {

/// Tile IR has the parts of a split K as batches. So that `describeTiles` can
/// tell them, call this before the lowering. It changes only locations.
void markSplitProducts(mlir::ModuleOp scheduled);

/// These four need the products still whole.
inline constexpr llvm::StringLiteral kWalkedStage = "barriers";

llvm::json::Value describeTiles(BlockWalk &walk,
                                const runtime::Manifest &manifest,
                                const runtime::Bindings &bindings);
BlockWork countWork(BlockWalk &walk);
llvm::json::Value describeFlow(tile::KernelOp kernel,
                               const runtime::Manifest &manifest);
llvm::json::Value describePipeline(BlockWalk &walk,
                                   const runtime::Manifest &manifest);

/// These two need every layout and offset.
inline constexpr llvm::StringLiteral kLaidOutStage = "shared";

llvm::json::Value describeLayouts(tile::KernelOp kernel,
                                  const runtime::Manifest &manifest);
/// `kernel` is null for a script's own launch.
llvm::json::Object
describeSharedMemory(tile::KernelOp kernel, const runtime::Manifest &manifest,
                     llvm::ArrayRef<simulator::SharedAccess> counted);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_PICTURES_H
