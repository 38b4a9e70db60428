// Heddle's schedule ops: see Queries.td, StructuralSteps.td and
// HardwareSteps.td.

#ifndef HEDDLE_TRANSFORMS_OPS_H
#define HEDDLE_TRANSFORMS_OPS_H

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

namespace heddle {

/// Consumes the first operand, and reads the params that follow it.
template <typename Op>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
class RewritesPayload : public mlir::OpTrait::TraitBase<Op, RewritesPayload> {
public:
  void getEffects(
      llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects) {
    mlir::Operation *op = this->getOperation();
    mlir::transform::consumesHandle(op->getOpOperands().take_front(), effects);
    mlir::transform::onlyReadsHandle(op->getOpOperands().drop_front(), effects);
    mlir::transform::producesHandle(op->getOpResults(), effects);
    mlir::transform::modifiesPayload(effects);
  }
};

/// Replaces no op, and so only reads its operands.
template <typename Op>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
class AddsToPayload : public mlir::OpTrait::TraitBase<Op, AddsToPayload> {
public:
  void getEffects(
      llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects) {
    mlir::transform::onlyReadsHandle(this->getOperation()->getOpOperands(),
                                     effects);
    mlir::transform::producesHandle(this->getOperation()->getOpResults(),
                                    effects);
    mlir::transform::modifiesPayload(effects);
  }
};

} // namespace heddle

#define GET_OP_CLASSES
#include "transforms/Ops.h.inc"

#endif // HEDDLE_TRANSFORMS_OPS_H
