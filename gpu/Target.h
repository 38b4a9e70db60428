// The target that a payload is compiled for.

#ifndef HEDDLE_GPU_TARGET_H
#define HEDDLE_GPU_TARGET_H

#include "support/Targets.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle {

struct Target : TargetLimits {
  static constexpr llvm::StringLiteral kAttrName = "tile.target";

  /// Null if there is no such target. "sm_90" means sm_90a, and "sm_100"
  /// sm_100a.
  static const Target *lookup(llvm::StringRef name);
  static llvm::ArrayRef<Target> getAll();

  /// The target that the module around `op` names, or null.
  static const Target *of(mlir::Operation *op);
  /// Names this target in the payload, for schedule steps and passes to find.
  void attachTo(mlir::ModuleOp payload) const;

  /// Whether NVIDIA's code may use what later generations lack, as the suffix
  /// in "sm_90a" says.
  bool isSpecific() const {
    return vendor == Vendor::NVIDIA && name.ends_with("a");
  }

  llvm::StringRef name;
};

} // namespace heddle

#endif // HEDDLE_GPU_TARGET_H
