// Upstream's conversions, with the kernel's own width for `index`.

#include "gpu/threads/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace heddle::tile {

/// Upstream's expansion allows for negative dividends with a division and three
/// selects. By a power of two, a shift or a mask does that too.
static Value expand(ImplicitLocOpBuilder &b, AffineExpr expr, ValueRange dims,
                    ValueRange symbols) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return affine::expandAffineExpr(b, b.getLoc(), expr, dims, symbols);
  Value lhs = expand(b, binary.getLHS(), dims, symbols);
  auto index = [&](int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  };
  int64_t constant = getConstant(binary.getRHS()).value_or(0);
  bool isPower = constant > 0 && llvm::isPowerOf2_64(constant);
  if (isPower && expr.getKind() == AffineExprKind::FloorDiv)
    return arith::ShRSIOp::create(b, lhs, index(llvm::Log2_64(constant)));
  if (isPower && expr.getKind() == AffineExprKind::Mod)
    return arith::AndIOp::create(b, lhs, index(constant - 1));
  return affine::expandAffineExpr(
      b, b.getLoc(),
      getAffineBinaryOpExpr(expr.getKind(), b.getAffineDimExpr(0),
                            b.getAffineSymbolExpr(0)),
      lhs, expand(b, binary.getRHS(), dims, symbols));
}

/// On a GPU the launch fails, with no more said. The simulator reads `message`.
static void lowerAssertion(cf::AssertOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto branch = scf::IfOp::create(b, op.getArg(), /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.elseBlock());
  LLVM::Trap::create(b)->setAttr("message", op.getMsgAttr());
  op.erase();
}

LogicalResult convertToLLVM(LLVM::LLVMFuncOp function, const Target &) {
  llvm::for_each(collect<cf::AssertOp>(function), lowerAssertion);
  for (auto op : collect<affine::AffineApplyOp>(function)) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(expand(b, op.getMap().getResult(0),
                                 op.getDimOperands(), op.getSymbolOperands()));
    op.erase();
  }

  MLIRContext *context = function.getContext();
  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(
      function->getAttrOfType<LaunchAttr>(LaunchAttr::kName).getIndexBits());
  LLVMTypeConverter converter(context, options);

  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);

  ConversionTarget legal(*context);
  legal.addLegalDialect("llvm", "nvvm", "rocdl");
  legal.addLegalOp<UnrealizedConversionCastOp>();
  if (failed(applyFullConversion(function, legal, std::move(patterns))))
    return failure();
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(function));
  return success();
}

} // namespace heddle::tile
