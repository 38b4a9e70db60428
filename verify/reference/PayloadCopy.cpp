// A private copy of a function, in fewer kinds of op.

#include "verify/reference/PayloadCopy.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace heddle::reference {

static Operation *copyWithSymbols(Operation *symbol, SymbolTable &table) {
  Operation *copy = symbol->clone();
  table.insert(copy);
  if (auto uses = SymbolTable::getSymbolUses(symbol))
    for (const SymbolTable::SymbolUse &use : *uses) {
      StringAttr name = use.getSymbolRef().getRootReference();
      Operation *used = SymbolTable::lookupNearestSymbolFrom(symbol, name);
      if (used && !table.lookup(name))
        copyWithSymbols(used, table);
    }
  return copy;
}

/// An op that does not decompose stays, and is reported by whoever meets it.
static void decompose(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
      if (!softmax.hasPureTensorSemantics())
        return;
      if (auto results = softmax.decomposeOperation(rewriter);
          succeeded(results))
        rewriter.replaceOp(op, *results);
    } else if (auto pack = dyn_cast<linalg::PackOp>(op)) {
      (void)linalg::lowerPack(rewriter, pack);
    } else if (auto unpack = dyn_cast<linalg::UnPackOp>(op)) {
      (void)linalg::lowerUnPack(rewriter, unpack);
    }
  });
  RewritePatternSet patterns(module.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  walkAndApplyPatterns(module, std::move(patterns));
}

PayloadCopy::PayloadCopy(func::FuncOp original)
    : module(ModuleOp::create(original.getLoc())) {
  original.getContext()->loadDialect<linalg::LinalgDialect>();
  SymbolTable table(*module);
  function = cast<func::FuncOp>(copyWithSymbols(original, table));
  decompose(*module);
}

} // namespace heddle::reference
