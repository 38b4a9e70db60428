#include "verify/simulator/Instrument.h"

#include "support/Message.h"
#include "verify/simulator/Barrier.h"
#include "verify/simulator/CallEmitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

#include <deque>

using namespace mlir;

namespace heddle::simulator {
namespace {

Model modelFault(const std::string &message) {
  return [=](Thread &) { runtime::fail(message); };
}

LogicalResult refuse(Operation *op, const Twine &form = "") {
  return emitError(op->getLoc())
         << "the simulator has no model of '" << op->getName() << "'" << form;
}

class Instrumenter {
public:
  Instrumenter(ModuleOp module, const Architecture &architecture)
      : module(module), architecture(architecture), symbols(module),
        layout(module), builder(module.getLoc(), module.getContext()),
        calls(builder, layout) {}

  FailureOr<Instrumentation> run();

private:
  void placeSharedVariables();
  LogicalResult rewriteFunction(LLVM::LLVMFuncOp function);
  LogicalResult rewrite(Operation *op);
  LogicalResult rewriteTargetOp(Operation *op);
  LogicalResult hoistAlloca(LLVM::AllocaOp alloca);
  void rewriteMaskedAccess(Operation *op, Use use, Value pointer, Value mask,
                           Value values, int64_t alignment);
  void guardDivision(Operation *op);
  void replaceByInstruction(Operation *op, Decoded decoded);

  /// Has the operand checked, and replaces it by the host's address.
  void translate(OpOperand &pointer, Use use, Value size, int64_t alignment);
  template <typename AccessOp>
  void translateAccess(AccessOp op, OpOperand &pointer, Use use, Type type);
  /// The one that the pointer derives from, if that is known.
  Variable findVariable(Value pointer);

  ModuleOp module;
  const Architecture &architecture;
  SymbolTable symbols;
  DataLayout layout;
  ImplicitLocOpBuilder builder;
  CallEmitter calls;

  int64_t staticSharedBytes = 0;
  llvm::StringMap<Address> sharedAddresses;
  llvm::DenseMap<Value, uint64_t> allocaBytes;
};

FailureOr<Instrumentation> Instrumenter::run() {
  placeSharedVariables();
  bool isWhole = true;
  for (Operation &op : *module.getBody()) {
    if (auto function = dyn_cast<LLVM::LLVMFuncOp>(op))
      isWhole &= succeeded(rewriteFunction(function));
    else if (!isa_and_nonnull<LLVM::LLVMDialect>(op.getDialect()))
      isWhole &= succeeded(refuse(&op));
  }
  if (!isWhole)
    return failure();

  for (StringRef name : sharedAddresses.keys())
    symbols.erase(symbols.lookup(name));
  // These speak to the GPU's code generator.
  module.walk([](Operation *op) {
    op->setDiscardableAttrs(DictionaryAttr::get(op->getContext()));
  });
  Instrumentation instrumentation = calls.finish(module);
  instrumentation.staticSharedBytes = staticSharedBytes;
  return instrumentation;
}

void Instrumenter::placeSharedVariables() {
  Address end = kSharedBase;
  // Those of size 0 all stand for the dynamic shared memory, which comes last.
  SmallVector<StringRef> dynamic;
  uint64_t dynamicAlignment = 1;
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    if (global.getAddrSpace() != kSharedSpace)
      continue;
    uint64_t bytes = layout.getTypeSize(global.getType());
    uint64_t alignment = global.getAlignment().value_or(
        layout.getTypePreferredAlignment(global.getType()));
    if (bytes == 0) {
      dynamic.push_back(global.getName());
      dynamicAlignment = std::max(dynamicAlignment, alignment);
      continue;
    }
    end = llvm::alignTo(end, alignment);
    sharedAddresses[global.getName()] = end;
    end += bytes;
  }

  end = llvm::alignTo(end, dynamicAlignment);
  for (StringRef name : dynamic)
    sharedAddresses[name] = end;
  staticSharedBytes = end - kSharedBase;
}

LogicalResult Instrumenter::rewriteFunction(LLVM::LLVMFuncOp function) {
  if (function.isExternal())
    return success();
  // Allocas go first, since accesses look for them.
  std::deque<Operation *> ops;
  for (Operation &op : function.getBody().getOps())
    ops.insert(isa<LLVM::AllocaOp>(op) ? ops.begin() : ops.end(), &op);

  calls.enterFunction(function);
  bool isWhole = true;
  for (Operation *op : ops) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    isWhole &= succeeded(rewrite(op));
  }

  calls.leaveFunction();
  function.setCConv(LLVM::CConv::C);
  return success(isWhole);
}

LogicalResult Instrumenter::rewrite(Operation *op) {
  if (!isa_and_nonnull<LLVM::LLVMDialect>(op->getDialect()) ||
      isa<LLVM::InlineAsmOp, LLVM::CallIntrinsicOp>(op))
    return rewriteTargetOp(op);
  if (auto alloca = dyn_cast<LLVM::AllocaOp>(op))
    return hoistAlloca(alloca);
  if (auto call = dyn_cast<LLVM::CallOp>(op)) {
    auto callee =
        symbols.lookup<LLVM::LLVMFuncOp>(call.getCallee().value_or(""));
    if (!callee || callee.isExternal())
      return refuse(op, " to a function that the module does not define");
    call.setCConv(LLVM::CConv::C);
  }
  // They would reach memory unchecked.
  if (isa<LLVM::masked_gather, LLVM::masked_scatter, LLVM::masked_expandload,
          LLVM::masked_compressstore, LLVM::MemcpyInlineOp,
          LLVM::MemsetInlineOp, LLVM::MatrixColumnMajorLoadOp,
          LLVM::MatrixColumnMajorStoreOp, LLVM::VPLoadOp, LLVM::VPStoreOp,
          LLVM::VPStridedLoadOp, LLVM::VPStridedStoreOp>(op))
    return refuse(op);

  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LLVM::LoadOp load) {
        translateAccess(load, load.getAddrMutable(), Use::Read, load.getType());
      })
      .Case([&](LLVM::StoreOp store) {
        translateAccess(store, store.getAddrMutable(), Use::Write,
                        store.getValue().getType());
      })
      .Case<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>([&](auto atomic) {
        int64_t size = layout.getTypeSize(atomic.getVal().getType());
        translate(atomic.getPtrMutable(), Use::Write, calls.emitInteger(size),
                  size);
      })
      .Case<LLVM::MemcpyOp, LLVM::MemmoveOp>([&](auto copy) {
        translate(copy.getSrcMutable(), Use::Read, copy.getLen(), 1);
        translate(copy.getDstMutable(), Use::Write, copy.getLen(), 1);
      })
      .Case([&](LLVM::MemsetOp fill) {
        translate(fill.getDstMutable(), Use::Write, fill.getLen(), 1);
      })
      .Case([&](LLVM::MaskedLoadOp load) {
        Value otherwise = load.getPassThru();
        if (!otherwise)
          otherwise = LLVM::PoisonOp::create(builder, load.getType());
        rewriteMaskedAccess(op, Use::Read, load.getData(), load.getMask(),
                            otherwise, load.getAlignment());
      })
      .Case([&](LLVM::MaskedStoreOp store) {
        rewriteMaskedAccess(op, Use::Write, store.getData(), store.getMask(),
                            store.getValue(), store.getAlignment());
      })
      .Case([&](LLVM::AddressOfOp address) {
        auto shared = sharedAddresses.find(address.getGlobalName());
        if (shared == sharedAddresses.end())
          return;
        address.replaceAllUsesWith(
            calls.emitAddress(shared->second, address.getType()));
        address.erase();
      })
      .Case([&](LLVM::FenceOp fence) {
        replaceByInstruction(op, {modelFence(acquires(fence.getOrdering()),
                                             releases(fence.getOrdering()))});
      })
      .Case<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(
          [&](auto) { op->erase(); })
      .Case<LLVM::SDivOp, LLVM::UDivOp, LLVM::SRemOp, LLVM::URemOp>(
          [&](auto) { guardDivision(op); })
      .Case<LLVM::Trap, LLVM::DebugTrap, LLVM::UnreachableOp>([&](auto) {
        std::string fault = "the kernel traps";
        if (auto message = op->getAttrOfType<StringAttr>("message"))
          fault += ", as an assertion fails: " + message.str();
        calls.emitInstruction(op, {modelFault(fault)});
      });
  return success();
}

LogicalResult Instrumenter::rewriteTargetOp(Operation *op) {
  if (Decoded decoded = architecture.decode(op); decoded.model) {
    replaceByInstruction(op, std::move(decoded));
    return success();
  }
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    return refuse(op, " with the text '" + assembly.getAsmString() + "'");
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return refuse(op, " to '" + call.getIntrin() + "'");
  return refuse(op, " in this form, or on this target");
}

/// A GPU gives each `alloca` a fixed place, even one in a loop.
LogicalResult Instrumenter::hoistAlloca(LLVM::AllocaOp alloca) {
  APInt count;
  if (!matchPattern(alloca.getArraySize(), m_ConstantInt(&count)))
    return refuse(alloca, " with a size that is not constant");
  int64_t bytes =
      count.getSExtValue() * layout.getTypeSize(alloca.getElemType());

  builder.setInsertionPointToStart(&alloca->getParentRegion()->front());
  Type pointerType = builder.getType<LLVM::LLVMPointerType>();
  Value size = calls.emitInteger(bytes);
  Value variable =
      LLVM::AllocaOp::create(builder, pointerType, builder.getI8Type(), size,
                             alloca.getAlignment().value_or(16));
  allocaBytes[variable] = bytes;
  Value poison = LLVM::ConstantOp::create(builder, builder.getI8Type(),
                                          static_cast<int8_t>(kPoison));
  LLVM::MemsetOp::create(builder, variable, poison, size, /*isVolatile=*/false);
  if (alloca.getType() != pointerType)
    variable =
        LLVM::AddrSpaceCastOp::create(builder, alloca.getType(), variable);
  alloca.replaceAllUsesWith(variable);
  alloca.erase();
  return success();
}

void Instrumenter::rewriteMaskedAccess(Operation *op, Use use, Value pointer,
                                       Value mask, Value values,
                                       int64_t alignment) {
  auto type = cast<VectorType>(values.getType());
  Value bytes =
      LLVM::ZExtOp::create(builder, type.clone(builder.getI8Type()), mask);
  replaceByInstruction(
      op, {modelMaskedAccess(use, getSpace(pointer), type.getNumElements(),
                             layout.getTypeSize(type.getElementType()),
                             std::max<int64_t>(alignment, 1)),
           {pointer, bytes, values}});
}

/// A CPU would end the process where a GPU gives garbage.
void Instrumenter::guardDivision(Operation *op) {
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  Type type = divisor.getType();
  unsigned width = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  auto equals = [&](Value value, const APInt &number) -> Value {
    Attribute constant =
        builder.getIntegerAttr(getElementTypeOrSelf(type), number);
    if (auto vector = dyn_cast<VectorType>(type))
      constant = DenseElementsAttr::get(vector, constant);
    return LLVM::ICmpOp::create(
        builder, LLVM::ICmpPredicate::eq, value,
        LLVM::ConstantOp::create(builder, type, constant));
  };
  auto faultIf = [&](Value condition, const char *message) {
    if (isa<VectorType>(condition.getType()))
      condition = LLVM::vector_reduce_or::create(builder, builder.getI1Type(),
                                                 condition);
    calls.emitInstruction(op, {modelFault(message), {}, condition});
  };

  APInt known;
  if (matchPattern(divisor, m_ConstantInt(&known)) && !known.isZero() &&
      !known.isAllOnes())
    return;
  faultIf(equals(divisor, APInt::getZero(width)), "divides by zero");
  if (!isa<LLVM::SDivOp, LLVM::SRemOp>(op))
    return;
  Value isLeast = equals(dividend, APInt::getSignedMinValue(width));
  faultIf(LLVM::AndOp::create(builder, isLeast,
                              equals(divisor, APInt::getAllOnes(width))),
          "divides the least integer by -1, which overflows");
}

void Instrumenter::translate(OpOperand &pointer, Use use, Value size,
                             int64_t alignment) {
  pointer.set(calls.emitAccess(pointer.getOwner(), use, pointer.get(), size,
                               alignment, findVariable(pointer.get())));
}

template <typename AccessOp>
void Instrumenter::translateAccess(AccessOp op, OpOperand &pointer, Use use,
                                   Type type) {
  // No GPU instruction asks for more, unless the op promises it.
  constexpr uint64_t kWidestAccess = 16;
  int64_t size = layout.getTypeSize(type);
  // The data layout pads a vector to a power of two, but an access does not.
  if (auto vector = dyn_cast<VectorType>(type))
    size = llvm::divideCeil(
        vector.getNumElements() *
            layout.getTypeSizeInBits(vector.getElementType()).getFixedValue(),
        8);
  translate(pointer, use, calls.emitInteger(size),
            op.getAlignment().value_or(std::min(
                layout.getTypePreferredAlignment(type), kWidestAccess)));
  // The host's address is aligned differently.
  if (op.getOrdering() == LLVM::AtomicOrdering::not_atomic)
    op.setAlignment(1);
}

Variable Instrumenter::findVariable(Value pointer) {
  while (isa_and_nonnull<LLVM::GEPOp, LLVM::AddrSpaceCastOp>(
      pointer.getDefiningOp()))
    pointer = pointer.getDefiningOp()->getOperand(0);
  if (auto alloca = allocaBytes.find(pointer); alloca != allocaBytes.end())
    return {pointer, alloca->second};
  if (auto address = pointer.getDefiningOp<LLVM::AddressOfOp>())
    if (auto global = symbols.lookup<LLVM::GlobalOp>(address.getGlobalName());
        global && global.getAddrSpace() != kSharedSpace)
      return {pointer, layout.getTypeSize(global.getType())};
  return {};
}

void Instrumenter::replaceByInstruction(Operation *op, Decoded decoded) {
  if (op->getNumResults() == 0)
    calls.emitInstruction(op, std::move(decoded));
  else
    op->getResult(0).replaceAllUsesWith(calls.emitInstruction(
        op, std::move(decoded), op->getResult(0).getType()));
  op->erase();
}

} // namespace

FailureOr<Instrumentation> instrument(ModuleOp module,
                                      const Architecture &architecture) {
  // The host's data layout replaces the GPU's.
  module->setDiscardableAttrs(DictionaryAttr::get(module.getContext()));
  return Instrumenter(module, architecture).run();
}

} // namespace heddle::simulator
