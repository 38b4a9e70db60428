#include "transforms/Prepare.h"

#include "transforms/FusionGroup.h"
#include "transforms/HoistEpilogue.h"
#include "transforms/NarrowInputs.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace heddle {

static SmallVector<Contraction> findUntiled(func::FuncOp function) {
  SmallVector<Contraction> found;
  for (Operation &op : function.getOps())
    if (Contraction::matches(&op))
      found.push_back(llvm::cantFail(Contraction::analyze(&op)));
  return found;
}

/// Contractions are siblings only if they read the same value.
static void shareReshapes(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(function.getOps())) {
    if (!isReshape(&op))
      continue;
    auto users = op.getOperand(0).getUsers();
    auto twin = llvm::find_if(users, [&](Operation *other) {
      return other->getBlock() == op.getBlock() &&
             other->isBeforeInBlock(&op) &&
             OperationEquivalence::isEquivalentTo(
                 other, &op, OperationEquivalence::IgnoreLocations);
    });
    if (twin != users.end()) {
      op.replaceAllUsesWith(*twin);
      op.erase();
    }
  }
}

void prepareForScript(ModuleOp payload, ModuleOp script) {
  if (tile::collect<TileToBlocksOp>(script).empty())
    return;
  payload.getContext()->loadDialect<tile::TileDialect>();
  IRRewriter rewriter(payload.getContext());
  for (auto function : payload.getOps<func::FuncOp>()) {
    // Narrowing comes first, or a cast that it drops would join an epilogue.
    for (auto rewrite : {scaleResultInstead, narrowInputs, hoistEpilogue}) {
      bool changed = false;
      for (const Contraction &contraction : findUntiled(function))
        changed |= rewrite(rewriter, contraction);
      if (changed)
        (void)runRegionDCE(rewriter, function->getRegions());
    }
    shareReshapes(function);
  }
}

} // namespace heddle
