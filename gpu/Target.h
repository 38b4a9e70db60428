// The GPUs that Heddle compiles for, and their limits.

#ifndef HEDDLE_GPU_TARGET_H
#define HEDDLE_GPU_TARGET_H

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

enum class Vendor { NVIDIA, AMD };

struct Target {
  static constexpr llvm::StringLiteral kAttrName = "tile.target";

  /// Null if there is no such target. "sm_90" means sm_90a.
  static const Target *lookup(llvm::StringRef name);
  static llvm::ArrayRef<Target> getAll();

  /// The target that the module around `op` names, or null.
  static const Target *of(mlir::Operation *op);
  /// Names this target in the payload, for schedule steps and passes to find.
  void attachTo(mlir::ModuleOp payload) const;

  llvm::StringLiteral name;
  Vendor vendor;
  /// The number in the name: 90 for sm_90a, 942 for gfx942, 910 for gfx90a.
  int generation;
  int64_t warpSize;
  /// For one block.
  int64_t maxSharedBytes;
  int64_t maxThreads;
  /// 32-bit registers, for one thread and for one block.
  int64_t maxThreadRegisters;
  int64_t maxBlockRegisters;
  /// 1 where there are no clusters.
  int64_t maxClusterBlocks;
};

} // namespace heddle

#endif // HEDDLE_GPU_TARGET_H
