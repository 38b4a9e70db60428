// What upstream's passes leave undone on the way to the CPU.

#include "verify/reference/CpuRewrites.h"

#include "verify/reference/CpuLowering.h"
#include "verify/reference/Signature.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::reference {

void forgetHardware(ModuleOp module) {
  module.walk([](Operation *op) {
    if (isa<gpu::BarrierOp>(op))
      return op->erase();
    if (auto placed = dyn_cast<bufferization::MaterializeInDestinationOp>(op);
        placed && placed.getResult() &&
        placed.getResult().getType() == placed.getSource().getType()) {
      placed.getResult().replaceAllUsesWith(placed.getSource());
      return op->erase();
    }
    for (NamedAttribute attr : llvm::to_vector(op->getDiscardableAttrs()))
      if (attr.getName().getValue().starts_with("tile."))
        op->removeDiscardableAttr(attr.getName());
    if (auto alloc = dyn_cast<bufferization::AllocTensorOp>(op))
      alloc.removeMemorySpaceAttr();
  });
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> Type {
    return MemRefType::Builder(type).setMemorySpace({});
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void boxScalars(func::FuncOp function) {
  auto box = [](Type type) -> Type {
    return isa<ShapedType>(type) ? type : RankedTensorType::get({}, type);
  };
  auto builder = OpBuilder::atBlockBegin(&function.front());
  for (BlockArgument argument : function.getArguments()) {
    if (isa<ShapedType>(argument.getType()))
      continue;
    argument.setType(box(argument.getType()));
    auto scalar = tensor::ExtractOp::create(builder, argument.getLoc(),
                                            argument, ValueRange());
    argument.replaceAllUsesExcept(scalar, scalar);
  }
  function.walk([&](func::ReturnOp op) {
    builder.setInsertionPoint(op);
    for (OpOperand &result : op->getOpOperands())
      if (Value value = result.get(); !isa<ShapedType>(value.getType()))
        result.set(tensor::FromElementsOp::create(builder, op.getLoc(),
                                                  box(value.getType()), value));
  });
  function.setType(builder.getFunctionType(
      function.front().getArgumentTypes(),
      llvm::map_to_vector(function.getResultTypes(), box)));
}

func::CallOp callHost(OpBuilder &builder, Operation *place, StringRef name,
                      TypeRange results, ValueRange arguments) {
  auto module = place->getParentOfType<ModuleOp>();
  if (!module.lookupSymbol(name)) {
    auto atTop = OpBuilder::atBlockBegin(module.getBody());
    func::FuncOp::create(atTop, module.getLoc(), name,
                         builder.getFunctionType(arguments.getTypes(), results))
        .setPrivate();
  }
  return func::CallOp::create(builder, place->getLoc(), name, results,
                              arguments);
}

void lowerAssertions(ModuleOp module, std::vector<std::string> &messages) {
  module.walk([&](cf::AssertOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Value message = arith::ConstantIntOp::create(builder, messages.size(), 64);
    messages.push_back(locate(op, op.getMsg()));
    auto branch = scf::IfOp::create(builder, op.getArg(), true);
    builder.setInsertionPointToStart(branch.elseBlock());
    callHost(builder, op, kFail, {}, message);
    op.erase();
  });
}

void disownBuffers(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([](memref::DeallocOp op) { op.erase(); });
  module.walk([&](memref::AllocaOp op) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<memref::AllocOp>(
        op, op.getType(), op.getDynamicSizes(), op.getSymbolOperands(),
        op.getAlignmentAttr());
  });
}

void orderLoops(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](memref::CopyOp op) {
    rewriter.setInsertionPoint(op);
    linalg::makeMemRefCopyOp(rewriter, op.getLoc(), op.getSource(),
                             op.getTarget());
    op.erase();
  });
  module.walk([&](linalg::LinalgOp op) {
    if (op.getNumReductionLoops() == 0 || op.getNumDpsInits() != 1)
      return;
    AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
    if (map.getNumResults() == 0 || !map.isProjectedPermutation())
      return;
    auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
    auto *last = order.begin() + map.getDimPosition(map.getNumResults() - 1);
    std::rotate(last, last + 1, order.end());
    rewriter.setInsertionPoint(op);
    auto generic = dyn_cast<linalg::GenericOp>(*op);
    if (!generic)
      generic = linalg::generalizeNamedOp(rewriter, op).value_or(nullptr);
    if (generic)
      (void)linalg::interchangeGenericOp(rewriter, generic, order);
  });
}

void hoistStackSlots(ModuleOp module) {
  module.walk([](memref::AllocaOp op) {
    Block &entry = op->getParentOfType<func::FuncOp>().front();
    if (op->getNumOperands() == 0 && op->getBlock() != &entry)
      op->moveBefore(&entry, entry.begin());
  });
}

static bool isSmallFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() <= 8 && getBufferType(type);
}

/// `value` with elements of type `to`, where one of the two types is a small
/// float and the other is f64.
static Value convertSmallFloat(ImplicitLocOpBuilder &builder, Operation *place,
                               Value value, Type to) {
  if (auto vector = dyn_cast<VectorType>(value.getType())) {
    SmallVector<Value> elements;
    for (Value element :
         vector::ToElementsOp::create(builder, value).getElements())
      elements.push_back(convertSmallFloat(builder, place, element, to));
    return vector::FromElementsOp::create(builder, vector.clone(to), elements);
  }
  Type small = to.isF64() ? value.getType() : to, i32 = builder.getI32Type();
  Type code = builder.getIntegerType(small.getIntOrFloatBitWidth());
  Value kind =
      arith::ConstantIntOp::create(builder, int(*getBufferType(small)), 32);
  if (to.isF64()) {
    Value bits = arith::ExtUIOp::create(
        builder, i32, arith::BitcastOp::create(builder, code, value));
    return callHost(builder, place, kDecode, to, {kind, bits}).getResult(0);
  }
  Value bits =
      callHost(builder, place, kEncode, i32, {kind, value}).getResult(0);
  return arith::BitcastOp::create(builder, to,
                                  arith::TruncIOp::create(builder, code, bits));
}

void emulateSmallFloats(ModuleOp module) {
  module.walk([](Operation *op) {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
            op->getDialect()) ||
        isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op) ||
        (llvm::none_of(op->getOperandTypes(), isSmallFloat) &&
         llvm::none_of(op->getResultTypes(), isSmallFloat)))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    Type f64 = builder.getF64Type();
    for (OpOperand &operand : op->getOpOperands())
      if (isSmallFloat(operand.get().getType()))
        operand.set(convertSmallFloat(builder, op, operand.get(), f64));

    builder.setInsertionPointAfter(op);
    Value result = op->getResult(0);
    auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    Type type = result.getType();
    auto vector = dyn_cast<VectorType>(type);
    if (isSmallFloat(type))
      result.setType(vector ? vector.clone(f64) : f64);
    // One side of a cast has become f64, which may change its direction.
    if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
      Value from = op->getOperand(0);
      if (from.getType() == result.getType())
        result = from;
      else if (isSmallFloat(type))
        result = arith::ExtFOp::create(builder, result.getType(), from);
      else
        result = arith::TruncFOp::create(builder, type, from);
    }
    if (isSmallFloat(type))
      result =
          convertSmallFloat(builder, op, result, getElementTypeOrSelf(type));
    for (OpOperand *use : uses)
      use->set(result);
    if (op->use_empty())
      op->erase();
  });
}

} // namespace heddle::reference
