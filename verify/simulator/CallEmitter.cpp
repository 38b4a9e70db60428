#include "verify/simulator/CallEmitter.h"

#include "verify/simulator/Polling.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace heddle::simulator {
namespace {

struct AccessSite : Site {
  Use use;
  Space space;
  int64_t alignment;
  /// Whether a loop may wait on it for another thread.
  bool mayPoll;
  std::optional<Atomic> atomic;
  /// Of the variable that the pointer derives from, if that is known.
  uint64_t variableBytes;
};

/// A call names its site by the address of its entry in the table.
using Entry = const void *const *;

template <typename Kind>
const Kind *getSite(Entry entry) {
  return static_cast<const Kind *>(static_cast<const Site *>(*entry));
}

void executeInstruction(Entry entry, std::byte *frame) {
  Thread::getCurrent().execute(*getSite<Instruction>(entry), frame);
}

std::byte *accessMemory(Entry entry, Address address, int64_t size,
                        int64_t isDropped) {
  const auto *site = getSite<AccessSite>(entry);
  Thread &thread = Thread::getCurrent();
  thread.site = site;
  if (isDropped || site->mayPoll || site->atomic) {
    std::byte *bytes =
        locate(thread, site->use, site->space, address, size, site->alignment);
    if (site->mayPoll)
      poll(thread, {bytes, bytes + size});
    if (site->atomic)
      accessAtomically(thread, *site->atomic, site->space, address, size);
    if (isDropped || site->atomic)
      return bytes;
  }
  return access(thread, site->use, site->space, address, size, site->alignment);
}

std::byte *accessVariable(Entry entry, std::byte *address, int64_t size,
                          const std::byte *variable) {
  const auto *site = getSite<AccessSite>(entry);
  Thread::getCurrent().site = site;
  checkVariableAccess(site->use, address - variable, size, site->variableBytes);
  return address;
}

Site describeSite(Operation *op) {
  auto location = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return {op->getName().getStringRef().str(),
          location ? llvm::formatv("{0}:{1}:{2}", location.getFilename().str(),
                                   location.getLine(), location.getColumn())
                         .str()
                   : "<unknown>"};
}

bool mayPoll(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return load.getVolatile_() ||
           load.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  return isa<LLVM::AtomicCmpXchgOp>(op);
}

std::optional<Atomic> describeAtomic(Operation *op) {
  using LLVM::AtomicOrdering;
  auto ordering = AtomicOrdering::not_atomic;
  llvm::TypeSwitch<Operation *>(op)
      .Case<LLVM::LoadOp, LLVM::StoreOp, LLVM::AtomicRMWOp>(
          [&](auto access) { ordering = access.getOrdering(); })
      .Case([&](LLVM::AtomicCmpXchgOp exchange) {
        ordering = exchange.getSuccessOrdering();
      });
  if (ordering == AtomicOrdering::not_atomic)
    return std::nullopt;
  Atomic atomic;
  if (!isa<LLVM::StoreOp>(op))
    atomic.acquire = acquires(ordering) ? Order::Ordered : Order::Relaxed;
  if (!isa<LLVM::LoadOp>(op))
    atomic.release = releases(ordering) ? Order::Ordered : Order::Relaxed;
  return atomic;
}

/// The mask of a load that is masked without a branch, or null:
///
///     select(mask, load(select(mask, address, any valid address)), other)
Value findMask(Operation *op) {
  auto load = dyn_cast<LLVM::LoadOp>(op);
  if (!load || !load->hasOneUse())
    return {};
  auto address = load.getAddr().getDefiningOp<LLVM::SelectOp>();
  auto value = dyn_cast<LLVM::SelectOp>(*load->user_begin());
  if (!address || !value || value.getCondition() != address.getCondition() ||
      value.getTrueValue() != load)
    return {};
  return value.getCondition();
}

} // namespace

bool acquires(LLVM::AtomicOrdering ordering) {
  return ordering >= LLVM::AtomicOrdering::acquire &&
         ordering != LLVM::AtomicOrdering::release;
}

bool releases(LLVM::AtomicOrdering ordering) {
  return ordering >= LLVM::AtomicOrdering::release;
}

Space getSpace(Value pointer) {
  switch (cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace()) {
  case kGlobalSpace:
    return Space::Global;
  case kSharedSpace:
    return Space::Shared;
  case kClusterSpace:
    return Space::ClusterShared;
  default:
    return Space::Generic;
  }
}

CallEmitter::CallEmitter(ImplicitLocOpBuilder &builder,
                         const DataLayout &layout)
    : builder(builder), layout(layout),
      pointerType(builder.getType<LLVM::LLVMPointerType>()) {}

void CallEmitter::enterFunction(LLVM::LLVMFuncOp function) {
  builder.setInsertionPointToStart(&function.front());
  frame = LLVM::AllocaOp::create(builder, pointerType, builder.getI8Type(),
                                 emitInteger(0), /*alignment=*/16);
  frameBytes = 0;
  table = LLVM::LoadOp::create(
      builder, pointerType,
      LLVM::AddressOfOp::create(builder, pointerType, kTableSymbol));
  for (auto [position, callee] : llvm::enumerate(callees))
    callee = LLVM::LoadOp::create(builder, pointerType, emitEntry(position));
}

void CallEmitter::leaveFunction() {
  builder.setInsertionPoint(frame);
  frame.getArraySizeMutable().assign(emitInteger(frameBytes));
}

Value CallEmitter::emitInstruction(Operation *op, Decoded decoded,
                                   Type resultType) {
  auto instruction = std::make_shared<Instruction>(
      Instruction{describeSite(op), std::move(decoded.model), {0}});
  if (decoded.predicate) {
    instruction->model = [model = std::move(instruction->model),
                          predicate = decoded.operands.size()](Thread &thread) {
      if (thread.getOperand<uint8_t>(predicate) & 1)
        model(thread);
    };
    decoded.operands.push_back(decoded.predicate);
  }

  std::vector<int> &offsets = instruction->offsets;
  auto allocate = [&](Type type) -> Value {
    int offset = offsets.back();
    offsets.push_back(offset + llvm::alignTo(layout.getTypeSize(type), 4));
    return LLVM::GEPOp::create(builder, pointerType, builder.getI8Type(), frame,
                               ArrayRef<LLVM::GEPArg>{offset});
  };
  for (Value operand : decoded.operands)
    LLVM::StoreOp::create(builder, operand, allocate(operand.getType()),
                          /*alignment=*/4);
  // A model may give a result that the op does not take.
  Value slot = allocate(resultType ? resultType : builder.getI64Type());
  frameBytes = std::max(frameBytes, offsets.back());

  emitCall(kExecuteInstruction, instruction, frame.getResult());
  if (!resultType)
    return {};
  return LLVM::LoadOp::create(builder, resultType, slot, /*alignment=*/4);
}

Value CallEmitter::emitAccess(Operation *op, Use use, Value pointer, Value size,
                              int64_t alignment, Variable variable) {
  auto site = std::make_shared<AccessSite>(
      AccessSite{describeSite(op), use, getSpace(pointer), alignment,
                 mayPoll(op), describeAtomic(op), variable.bytes});
  if (!size.getType().isInteger(64))
    size = LLVM::ZExtOp::create(builder, builder.getI64Type(), size);
  if (variable.address)
    return emitCall(kAccessVariable, site, {pointer, size, variable.address});
  Value isDropped = emitInteger(0);
  if (Value mask = findMask(op))
    isDropped =
        LLVM::SelectOp::create(builder, mask, isDropped, emitInteger(1));
  return emitCall(kAccessMemory, site, {pointer, size, isDropped});
}

Value CallEmitter::emitCall(Callee callee, std::shared_ptr<const Site> site,
                            ValueRange arguments) {
  SmallVector<Value> operands = {callees[callee],
                                 emitEntry(kCallees + sites.size())};
  llvm::append_range(operands, arguments);
  sites.push_back(std::move(site));

  auto type = LLVM::LLVMFunctionType::get(
      callee == kExecuteInstruction
          ? LLVM::LLVMVoidType::get(builder.getContext())
          : pointerType,
      llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  return LLVM::CallOp::create(builder, type, operands).getResult();
}

Value CallEmitter::emitEntry(size_t position) {
  return LLVM::GEPOp::create(builder, pointerType, pointerType, table,
                             ArrayRef<LLVM::GEPArg>{int32_t(position)});
}

Instrumentation CallEmitter::finish(ModuleOp module) {
  builder.setInsertionPointToStart(module.getBody());
  LLVM::GlobalOp::create(builder, pointerType, /*isConstant=*/false,
                         LLVM::Linkage::External, kTableSymbol, Attribute());
  std::vector<const void *> entries(kCallees);
  entries[kExecuteInstruction] = reinterpret_cast<void *>(executeInstruction);
  entries[kAccessMemory] = reinterpret_cast<void *>(accessMemory);
  entries[kAccessVariable] = reinterpret_cast<void *>(accessVariable);
  for (const std::shared_ptr<const Site> &site : sites)
    entries.push_back(site.get());
  return {std::move(entries), std::move(sites)};
}

Value CallEmitter::emitInteger(int64_t value) {
  return LLVM::ConstantOp::create(builder, builder.getI64Type(), value);
}

Value CallEmitter::emitAddress(Address address, Type type) {
  return LLVM::IntToPtrOp::create(builder, type, emitInteger(address));
}

} // namespace heddle::simulator
