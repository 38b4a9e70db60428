// Drops what exporters write and nothing reads. Other dead ops stay, since a
// script may match them.

#include "interpreter/normalize/Rewriting.h"
#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace heddle::interpreter {

void dropUnusedGlobals(ModuleOp payload) {
  SymbolTableCollection tables;
  SymbolUserMap users(tables, payload);
  for (Operation &op : llvm::make_early_inc_range(payload))
    if (isa<ml_program::GlobalOp, memref::GlobalOp>(op) && users.useEmpty(&op))
      op.erase();
}

void dropUnusedResults(ModuleOp payload) {
  SmallVector<Operation *> ops;
  SetVector<Operation *> initializers;
  payload.walk([&](linalg::GenericOp op) {
    if (op->use_empty() ||
        llvm::none_of(op.getResults(), std::mem_fn(&Value::use_empty)))
      return;
    ops.push_back(op);
    for (Value init : op.getOutputs())
      if (auto fill = init.getDefiningOp<linalg::FillOp>())
        initializers.insert(fill);
  });
  if (ops.empty())
    return;

  RewritePatternSet patterns(payload.getContext());
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
  for (Operation *fill : initializers)
    if (fill->use_empty())
      eraseWithProducers(fill);
}

} // namespace heddle::interpreter
