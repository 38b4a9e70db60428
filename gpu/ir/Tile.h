// The tile dialect: see Dialect.td.

#ifndef HEDDLE_GPU_IR_TILE_H
#define HEDDLE_GPU_IR_TILE_H

#include "gpu/ir/Launch.h"
#include "gpu/ir/Layout.h"
#include "gpu/ir/SharedLayout.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TensorEncoding.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace heddle::tile {

/// Builds the body of a `tile.map` from an element's row and column and its
/// inputs, or that of a `tile.reduce` from its two sets of elements.
using BodyFn = llvm::function_ref<llvm::SmallVector<mlir::Value>(
    mlir::ValueRange, mlir::ValueRange)>;

} // namespace heddle::tile

#include "gpu/ir/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "gpu/ir/Types.h.inc"

#define GET_ATTRDEF_CLASSES
#include "gpu/ir/Attrs.h.inc"

#define GET_OP_CLASSES
#include "gpu/ir/Ops.h.inc"

namespace heddle::tile {

/// The choice of that kind which a step recorded on `op`, or null.
template <typename Choice>
Choice getChoice(mlir::Operation *op) {
  return op->getAttrOfType<Choice>(Choice::kName);
}

/// The same, for the pass that carries it out.
template <typename Choice>
Choice takeChoice(mlir::Operation *op) {
  return llvm::dyn_cast_if_present<Choice>(op->removeAttr(Choice::kName));
}

/// The hardware that a schedule names, or null.
mlir::Attribute lookupInstruction(mlir::MLIRContext *context,
                                  llvm::StringRef name);
mlir::Attribute lookupEngine(mlir::MLIRContext *context, llvm::StringRef name);

/// Of a register tile or of one in memory.
Coord getTileShape(mlir::Value tile);
int64_t getElementBytes(mlir::Type tileOrElement);

/// How far along K one of NVIDIA's matrix instructions goes. A K that is a
/// multiple of it suits AMD's too.
inline constexpr int64_t kDepthBytes = 32;

mlir::RankedTensorType getRegisterType(const Layout &layout,
                                       mlir::Type elementType);
/// The builder leaves register tiles without one.
bool hasLayout(mlir::Type registerTile);
Layout getLayout(mlir::Type registerTile);

SharedLayout getSharedLayout(mlir::Value tileOrBuffer);

/// Adds a buffer to the kernel that `b` stands in.
AllocOp allocateShared(mlir::OpBuilder &b, mlir::Location loc, Coord shape,
                       mlir::Type elementType, int minor, int64_t slots = 1);
mlir::Value getSlot(mlir::OpBuilder &b, mlir::Value buffer, int64_t index = 0);
/// The buffer that a place is a slot of. Null for one in global memory.
AllocOp getBuffer(mlir::Value place);
/// The dimension along which a place's elements are adjacent.
int getMinorDim(mlir::Value place);

/// The tile itself, if it has that shape already.
mlir::Value broadcast(mlir::OpBuilder &b, mlir::Value tile, Coord shape);

/// Whether an engine's copies run on after they were issued.
inline bool isAsynchronous(CopyChoiceAttr choice) {
  return !llvm::isa<VectorAttr>(choice.getEngine());
}

/// The ops of a kind within `root`, in order, for a caller that changes them.
template <typename Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk<mlir::WalkOrder::PreOrder>([&](Op op) { ops.push_back(op); });
  return ops;
}

/// The loads or the stores of global memory, and those of shared memory.
template <typename Op>
llvm::SmallVector<Op> collectGlobal(mlir::Operation *root) {
  return llvm::filter_to_vector(collect<Op>(root),
                                [](Op op) { return bool(op.getWindow()); });
}
template <typename Op>
llvm::SmallVector<Op> collectShared(mlir::Operation *root) {
  return llvm::filter_to_vector(collect<Op>(root),
                                [](Op op) { return bool(op.getSlot()); });
}

/// Without a choice, a product uses FMA.
inline bool usesFma(MmaChoiceAttr choice) {
  return !choice || llvm::isa<FmaAttr>(choice.getInstruction());
}

/// A kernel's buffers and rings come first.
mlir::Block::iterator getFirstWorkingOp(KernelOp kernel);

/// A layout in which the kernel's threads share a tile, with neighbours along
/// `minor`, in runs that divide `run`.
Layout spreadOverThreads(KernelOp kernel, Coord shape, int minor, int64_t run);

/// Whether a register tile is a constant fill with positive zeros.
bool isZeros(mlir::Value tile);

/// Which region of a `tile.roles` a block is in.
enum class Role { None, Producer, Consumer, Issuer };
Role getRole(mlir::Block *block);

/// Whether the op is on the copies' side of a ring.
bool fillsRing(mlir::Operation *op);

/// The ring that orders the accesses to a buffer, or to one of its slots. Null
/// if there is none.
RingOp getRing(mlir::Value placeOrBuffer);

} // namespace heddle::tile

#endif // HEDDLE_GPU_IR_TILE_H
