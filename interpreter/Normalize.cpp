#include "interpreter/Normalize.h"

#include "interpreter/SimplifyShapes.h"
#include "interpreter/normalize/Steps.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace heddle::interpreter {

bool normalize(ModuleOp payload) {
  // Linalg brings arith, math, memref and tensor with it.
  payload.getContext()
      ->loadDialect<bufferization::BufferizationDialect,
                    linalg::LinalgDialect>();
  dropUnusedGlobals(payload);
  unpackResources(payload);
  convertTensorArithmetic(payload);
  expandScaling(payload);
  simplifyShapes(payload);
  bool hadEmptyOps = foldEmptyOps(payload);
  dropUnusedResults(payload);
  widenSoftmaxes(payload);
  widenSums(payload);
  return hadEmptyOps;
}

namespace {

struct NormalizePass : PassWrapper<NormalizePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NormalizePass)

  StringRef getArgument() const override { return "heddle-normalize"; }
  StringRef getDescription() const override {
    return "Rewrite a payload as heddle does before its schedule";
  }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<bufferization::BufferizationDialect, linalg::LinalgDialect>();
  }
  void runOnOperation() override { normalize(getOperation()); }
};

} // namespace

void registerNormalizePass() { PassRegistration<NormalizePass>(); }

} // namespace heddle::interpreter
