// The interfaces between tile IR and the back ends: see Interfaces.td.

#ifndef HEDDLE_GPU_IR_HARDWARE_H
#define HEDDLE_GPU_IR_HARDWARE_H

#include "gpu/GeneratedCode.h"
#include "gpu/Refusal.h"
#include "gpu/Target.h"
#include "gpu/ir/Tile.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace heddle::tile {

class ThreadBuilder;

/// One step of a block's product.
struct MmaShape {
  /// With K in bytes, where two elements share one.
  MmaShape asStored() const;

  int64_t m, n, k;
  mlir::Type a, b, accumulator;
  /// If the instruction applies scales: their type, and how far along K each
  /// holds.
  mlir::Type scale = {};
  int64_t group = 0;
};

struct RolePlan {
  int64_t producerThreads;
  /// For each thread.
  int64_t producerRegisters, consumerRegisters;
};

/// Marks an f32 division whose numbers are far from overflow and underflow, so
/// that a platform may leave out the slow path.
inline constexpr llvm::StringLiteral kModerateDivision = "moderate";

} // namespace heddle::tile

#include "gpu/ir/Interfaces.h.inc"

namespace heddle::tile {

/// The name by which a schedule knows a hardware attribute.
llvm::StringRef getHardwareName(mlir::Attribute hardware);

/// A hardware attribute's model. Fails if its back end is not registered, where
/// a cast would abort.
template <typename Interface>
llvm::Expected<Interface> getModel(mlir::Attribute hardware) {
  if (hardware.getAbstractAttribute().hasInterface(Interface::getInterfaceID()))
    return llvm::cast<Interface>(hardware);
  return refuse("this build of Heddle lacks the back end for '{0}'",
                getHardwareName(hardware));
}

llvm::Expected<Platform> getPlatform(mlir::MLIRContext *context,
                                     const Target &target);

/// In the OCP's formats a scale is an f8E8M0FNU for 32 elements, and in
/// NVIDIA's an f8E4M3FN for 16.
inline int64_t getMicroscalingGroup(mlir::Type scale) {
  return llvm::isa<mlir::Float8E4M3FNType>(scale) ? 16 : 32;
}

MmaShape getMmaShape(MmaOp op);
/// A pair's has this block's rows, and all of the columns.
MmaShape getMmaShape(IssueOp op);

inline bool sumsInTensorMemory(MmaChoiceAttr choice) {
  return choice && llvm::isa<Tcgen05Attr>(choice.getInstruction());
}

/// Whether one thread issues a whole copy of the engine's.
bool isBulk(mlir::Attribute engine);

/// Whether the op's instruction reads shared memory as copy engines do.
bool hasAsynchronousInstruction(MmaOp op);

} // namespace heddle::tile

#endif // HEDDLE_GPU_IR_HARDWARE_H
