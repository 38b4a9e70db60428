// Upstream's way from a payload to the `llvm` dialect: buffers, then loops.

#include "verify/reference/CpuLowering.h"

#include "verify/reference/CpuAssertions.h"
#include "verify/reference/CpuMath.h"
#include "verify/reference/CpuRewrites.h"
#include "verify/reference/CpuSparsity.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVMPass.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/Transforms/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace heddle::reference {

static void addBufferization(OpPassManager &passes) {
  // Canonicalization puts casts into the region of a mask, which breaks it.
  passes.addNestedPass<func::FuncOp>(vector::createLowerVectorMaskPass());
  // Fusion leaves the untiled op behind, dead until it has a buffer to write.
  passes.addPass(createCanonicalizerPass());
  passes.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  bufferization::OneShotBufferizePassOptions options;
  options.allowReturnAllocsFromLoops = true;
  options.bufferizeFunctionBoundaries = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  passes.addPass(bufferization::createOneShotBufferizePass(options));
  passes.addPass(createForallToForLoopPass());
  passes.addPass(createCSEPass());
}

static void addDeallocation(OpPassManager &passes) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(vector::createLowerVectorMaskPass());
  functions.addPass(vector::createLowerVectorMultiReductionPass());
  bufferization::buildBufferDeallocationPipeline(passes);
  passes.addPass(createConvertBufferizationToMemRefPass());
}

static void addLoops(OpPassManager &passes) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createConvertVectorToSCFPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(affine::createAffineExpandIndexOpsPass());
  passes.addPass(createLowerAffinePass());
}

static void addConversionToLLVM(OpPassManager &passes) {
  passes.addPass(createConvertMathToFuncs());
  passes.addPass(createConvertMathToLLVMPass());
  passes.addPass(createConvertMathToLibmPass());
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(
      createFinalizeMemRefToLLVMConversionPass({.useGenericFunctions = true}));
  passes.addPass(createArithToLLVMConversionPass());
  passes.addPass(createConvertIndexToLLVMPass());
  passes.addPass(createConvertFuncToLLVMPass());
  passes.addPass(createConvertControlFlowToLLVMPass());
  passes.addPass(createUBToLLVMConversionPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

/// Some passes report an error and still succeed, so errors are counted too.
static LogicalResult run(ModuleOp module, void (*add)(OpPassManager &)) {
  bool sawError = false;
  ScopedDiagnosticHandler watcher(module.getContext(), [&](Diagnostic &found) {
    sawError |= found.getSeverity() == DiagnosticSeverity::Error;
    return failure();
  });
  PassManager passes(module.getContext());
  add(passes);
  return failure(failed(passes.run(module)) || sawError);
}

static LogicalResult verifyLowered(ModuleOp module) {
  WalkResult walk = module.walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa_and_present<LLVM::LLVMDialect, BuiltinDialect>(op->getDialect()))
      return WalkResult::advance();
    op->emitOpError("cannot run on the CPU");
    return WalkResult::interrupt();
  });
  return failure(walk.wasInterrupted());
}

FailureOr<std::vector<std::string>> lowerForCpu(PayloadCopy &payload,
                                                ArrayRef<int> sparse) {
  ModuleOp module = *payload.module;
  DialectRegistry registry;
  registerAllDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  module.getContext()
      ->loadDialect<cf::ControlFlowDialect, scf::SCFDialect,
                    vector::VectorDialect>();

  StringRef name = kEntry;
  name.consume_front("_mlir_ciface_");
  if (failed(SymbolTable(module).rename(payload.function, name)))
    return failure();
  payload.function.setPublic();
  payload.function->setAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName(),
                            UnitAttr::get(module.getContext()));
  forgetHardware(module);
  boxScalars(payload.function);
  // A step that bufferized a part has seen to it that these do not alias.
  module.walk([](bufferization::ToTensorOp op) { op.setRestrict(true); });
  // Canonicalization takes for granted that sizes agree.
  std::vector<std::string> messages;
  assertSizesAgree(module);
  lowerAssertions(module, messages);
  if (failed(run(module, addBufferization)))
    return failure();
  disownBuffers(module);
  if (failed(run(module, addDeallocation)))
    return failure();
  orderLoops(module);
  assertIsDefined(module);
  lowerAssertions(module, messages);
  skipZeroTerms(payload.function, sparse);
  if (failed(run(module, addLoops)))
    return failure();
  hoistStackSlots(module);
  prepareMath(module);
  emulateSmallFloats(module);
  if (failed(callLibm(module)) || failed(run(module, addConversionToLLVM)) ||
      failed(verifyLowered(module)))
    return failure();
  return messages;
}

} // namespace heddle::reference
