#include "gpu/blocks/Roles.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

/// Whether the op computes scalars or places, from what the role has too.
static bool canRepeat(Operation &op, const IRMapping &mapping) {
  return (isMemoryEffectFree(&op) || isa<GatherOp>(op)) &&
         op.getNumResults() > 0 &&
         llvm::none_of(op.getResultTypes(), llvm::IsaPred<TensorType>) &&
         llvm::all_of(op.getOperands(), [&](Value operand) {
           return mapping.contains(operand) || operand.getDefiningOp<AllocOp>();
         });
}

static void moveWork(OpBuilder b, Block &block, IRMapping &mapping,
                     function_ref<bool(Operation *)> wanted) {
  SmallVector<Operation *> moved;
  for (Operation &op : block) {
    if (wanted(&op)) {
      b.clone(op, mapping);
      moved.push_back(&op);
    } else if (llvm::none_of(collect<Operation *>(&op), wanted)) {
      if (canRepeat(op, mapping))
        b.clone(op, mapping);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto twin = scf::ForOp::create(
          b, loop.getLoc(), mapping.lookup(loop.getLowerBound()),
          mapping.lookup(loop.getUpperBound()), mapping.lookup(loop.getStep()));
      mapping.map(loop.getInductionVar(), twin.getInductionVar());
      moveWork(OpBuilder::atBlockBegin(twin.getBody()), *loop.getBody(),
               mapping, wanted);
    } else {
      auto branch = cast<scf::IfOp>(op);
      auto twin = scf::IfOp::create(b, branch.getLoc(),
                                    mapping.lookup(branch.getCondition()));
      moveWork(OpBuilder::atBlockBegin(twin.thenBlock()), *branch.thenBlock(),
               mapping, wanted);
    }
  }
  for (Operation *op : llvm::reverse(moved)) {
    // Only a `tile.slot` can be left that uses the number of a slot.
    for (Operation *user : llvm::make_early_inc_range(op->getUsers()))
      user->erase();
    op->erase();
  }
}

void moveToRole(RolesOp roles, Region &role,
                function_ref<bool(Operation *)> wanted) {
  IRMapping mapping;
  moveWork(OpBuilder::atBlockBegin(&role.emplaceBlock()),
           roles.getConsumer().front(), mapping, wanted);
}

} // namespace heddle::tile
