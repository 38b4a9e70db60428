#include "interpreter/guards/Accesses.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;

namespace heddle::interpreter {

SmallVector<Access> getAccesses(Operation *root) {
  SmallVector<Access> accesses;
  root->walk([&](Operation *op) {
    auto declared = dyn_cast<MemoryEffectOpInterface>(op);
    if (!declared) {
      // A forall's insertion declares no effects, and works on tensors.
      if (!op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
          !isa<tensor::ParallelInsertSliceOp>(op))
        accesses.push_back({op, nullptr, /*isWrite=*/true});
      return;
    }
    SmallVector<MemoryEffects::EffectInstance> effects;
    declared.getEffects(effects);
    for (const auto &effect : effects)
      if (isa<MemoryEffects::Read>(effect.getEffect()))
        accesses.push_back({op, effect.getValue(), /*isWrite=*/false});
    for (const auto &effect : effects)
      if (isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect()))
        accesses.push_back({op, effect.getValue(), /*isWrite=*/true});
  });
  return accesses;
}

Value Access::getBuffer() const {
  Value buffer = view;
  while (auto op =
             buffer ? buffer.getDefiningOp<ViewLikeOpInterface>() : nullptr)
    buffer = op.getViewSource();
  return buffer;
}

static bool isAllocation(Value buffer) {
  return buffer && isa_and_present<memref::AllocOp, memref::AllocaOp>(
                       buffer.getDefiningOp());
}

/// Unlike, say, what a loop carries, which may be any buffer.
static bool isDistinct(Value buffer) {
  auto argument = dyn_cast_if_present<BlockArgument>(buffer);
  return isAllocation(buffer) ||
         (argument && isa<func::FuncOp>(argument.getOwner()->getParentOp()));
}

bool Access::conflictsWith(const Access &other) const {
  Value mine = getBuffer(), theirs = other.getBuffer();
  return (isWrite || other.isWrite) &&
         (mine == theirs || !isDistinct(mine) || !isDistinct(theirs));
}

namespace {
/// A dimension of a view, of which each turn of a loop has a part to itself.
using Stripe = std::pair<Value, unsigned>;
} // namespace

static SmallVector<Stripe> getStripes(const Access &access, scf::ForOp loop) {
  SmallVector<Stripe> stripes;
  auto add = [&](Value source, unsigned dimension, OpFoldResult offset,
                 OpFoldResult size) {
    if (dyn_cast<Value>(offset) == loop.getInductionVar() &&
        loop.isDefinedOutsideOfLoop(source) &&
        loop.getStep().getType().isIndex() &&
        ValueBoundsConstraintSet::compare(size, ValueBoundsConstraintSet::LE,
                                          getAsOpFoldResult(loop.getStep())))
      stripes.emplace_back(source, dimension);
  };
  Builder builder(loop);
  if (auto transfer = dyn_cast<VectorTransferOpInterface>(access.op)) {
    SmallVector<int64_t> sizes = transfer.getTransferChunkAccessed();
    for (auto [dimension, index] : llvm::enumerate(transfer.getIndices()))
      add(access.view, dimension, index,
          builder.getIndexAttr(sizes[dimension]));
  } else if (isa<memref::LoadOp, memref::StoreOp>(access.op)) {
    int64_t rank = cast<MemRefType>(access.view.getType()).getRank();
    for (auto [dimension, index] :
         llvm::enumerate(access.op->getOperands().take_back(rank)))
      add(access.view, dimension, index, builder.getIndexAttr(1));
  }
  for (Value view = access.view; view;) {
    auto slice = view.getDefiningOp<memref::SubViewOp>();
    if (!slice || !slice.hasUnitStride())
      break;
    view = slice.getSource();
    for (auto [dimension, offset, size] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes()))
      add(view, dimension, offset, size);
  }
  return stripes;
}

bool Access::conflictsAcrossTurns(const Access &other, scf::ForOp loop) const {
  if (!conflictsWith(other))
    return false;
  if (Value buffer = getBuffer();
      isAllocation(buffer) && !loop.isDefinedOutsideOfLoop(buffer))
    return false;
  SmallVector<Stripe> theirs = getStripes(other, loop);
  return llvm::none_of(getStripes(*this, loop), [&](const Stripe &stripe) {
    return llvm::is_contained(theirs, stripe);
  });
}

} // namespace heddle::interpreter
