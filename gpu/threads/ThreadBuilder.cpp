#include "gpu/threads/ThreadBuilder.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

/// NVPTX and AMDGPU number these alike.
static constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;
static constexpr StringLiteral kSharedName = "shared_memory";

ThreadBuilder::ThreadBuilder(Operation *op)
    : ImplicitLocOpBuilder(op->getLoc(), op),
      kernel(op->getParentOfType<KernelOp>()) {}

Value ThreadBuilder::index(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value ThreadBuilder::i32(int64_t value) {
  return arith::ConstantOp::create(*this, getI32IntegerAttr(int32_t(value)));
}

Value ThreadBuilder::i64(int64_t value) {
  return arith::ConstantOp::create(*this, getI64IntegerAttr(value));
}

Value ThreadBuilder::i32(Value index) {
  return createOrFold<arith::IndexCastOp>(getI32Type(), index);
}

Value ThreadBuilder::isEqual(Value index, int64_t value) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, index,
                               this->index(value));
}

Value ThreadBuilder::isLess(Value index, Value limit) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, index, limit);
}

Value ThreadBuilder::both(Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return arith::AndIOp::create(*this, lhs, rhs);
}

void ThreadBuilder::when(Value condition, function_ref<void()> body) {
  InsertionGuard guard(*this);
  if (condition)
    setInsertionPointToStart(scf::IfOp::create(*this, condition).thenBlock());
  body();
}

Value ThreadBuilder::apply(AffineExpr expr, ValueRange operands) {
  return materialize(*this, getLoc(), expr, operands);
}

Value ThreadBuilder::getThreadId() {
  Value thread = gpu::ThreadIdOp::create(*this, gpu::Dimension::x);
  return kernel.getTeams() == 1 ? thread
                                : apply(dim(0) % kernel.getThreads(), thread);
}

Value ThreadBuilder::getTeamId() {
  if (kernel.getTeams() == 1)
    return index(0);
  return apply(
      dim(0).floorDiv(kernel.getThreads() / getTarget().warpSize),
      gpu::SubgroupIdOp::create(*this, /*upper_bound=*/nullptr).getResult());
}

Value ThreadBuilder::getWarpId() {
  Value warp = gpu::SubgroupIdOp::create(*this, /*upper_bound=*/nullptr);
  return kernel.getTeams() == 1
             ? warp
             : apply(dim(0) % (kernel.getThreads() / getTarget().warpSize),
                     warp);
}

Position ThreadBuilder::getOrigin(const Layout &layout) {
  Value thread = getThreadId();
  return {apply(layout.getThreadOrigin(dim(0), kRows), thread),
          apply(layout.getThreadOrigin(dim(0), kColumns), thread)};
}

Value ThreadBuilder::isFirstReplica(const Layout &layout) {
  Coord shape = layout.getShape();
  if (layout.getElementCount() * int64_t(kernel.getThreads()) ==
      shape[kRows] * shape[kColumns])
    return {};
  return isEqual(apply(layout.getReplica(dim(0)), getThreadId()), 0);
}

SmallVector<Value> ThreadBuilder::unpack(Value tile) {
  if (auto packed = tile.getDefiningOp<UnrealizedConversionCastOp>())
    return packed.getInputs();
  SmallVector<Type> types(getLayout(tile.getType()).getElementCount(),
                          getElementTypeOrSelf(tile));
  return UnrealizedConversionCastOp::create(*this, types, tile).getResults();
}

std::map<Coord, Value> ThreadBuilder::unpackByOffset(Value tile) {
  Layout layout = getLayout(tile.getType());
  std::map<Coord, Value> held;
  for (auto [i, element] : llvm::enumerate(unpack(tile)))
    held[layout.getElementOffset(int64_t(i))] = element;
  return held;
}

SmallVector<Value> ThreadBuilder::unpackWords(Value tile) {
  SmallVector<Value> elements = unpack(tile), words;
  size_t each = 4 / getElementBytes(tile.getType());
  for (size_t i = 0; i < elements.size(); i += each)
    words.push_back(LLVM::BitcastOp::create(
        *this, getI32Type(), joinRun(ArrayRef(elements).slice(i, each))));
  return words;
}

Value ThreadBuilder::pack(Type tile, ValueRange elements) {
  return UnrealizedConversionCastOp::create(*this, tile, elements).getResult(0);
}

void ThreadBuilder::replace(Operation *op, ValueRange elements) {
  op->getResult(0).replaceAllUsesWith(pack(op->getResultTypes()[0], elements));
  op->erase();
}

/// LLVM has no type for fp8, and would pack what is narrower than a byte.
static Type getMemoryType(Type element) {
  if (!element.isIndex() && element.getIntOrFloatBitWidth() > 8)
    return element;
  return IntegerType::get(element.getContext(), 8 * getElementBytes(element));
}

static Value convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (type.isIndex() || value.getType().isIndex())
    return arith::IndexCastOp::create(b, type, value);
  auto getBits = [&](Type of) {
    return b.getIntegerType(of.getIntOrFloatBitWidth());
  };
  if (isa<FloatType>(value.getType()))
    value = arith::BitcastOp::create(b, getBits(value.getType()), value);
  value = convertScalarToDtype(b, b.getLoc(), value, getBits(type),
                               /*isUnsignedCast=*/true);
  return isa<FloatType>(type) ? arith::BitcastOp::create(b, type, value)
                              : value;
}

Type ThreadBuilder::getRunType(Type element, int64_t length) {
  Type type = getMemoryType(element);
  return length == 1 ? type : VectorType::get(length, type);
}

Value ThreadBuilder::joinRun(ValueRange elements) {
  Type type = getMemoryType(elements[0].getType());
  if (elements.size() == 1)
    return convert(*this, elements[0], type);
  Value run =
      LLVM::PoisonOp::create(*this, getRunType(type, int64_t(elements.size())));
  for (auto [position, element] : llvm::enumerate(elements))
    run = LLVM::InsertElementOp::create(
        *this, run, convert(*this, element, type), i32(int64_t(position)));
  return run;
}

SmallVector<Value> ThreadBuilder::splitRun(Value run, Type element) {
  auto type = dyn_cast<VectorType>(run.getType());
  if (!type)
    return {convert(*this, run, element)};
  SmallVector<Value> elements;
  for (int64_t position = 0; position < type.getNumElements(); ++position)
    elements.push_back(convert(
        *this, LLVM::ExtractElementOp::create(*this, run, i32(position)),
        element));
  return elements;
}

Value ThreadBuilder::advance(Value pointer, Type element, Value offset) {
  if (isZeroInteger(offset))
    return pointer;
  bool isShared =
      cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace() ==
      kSharedSpace;
  Type type = getIntegerType(isShared ? 32 : kernel.getIndexBits());
  return LLVM::GEPOp::create(
      *this, pointer.getType(), getMemoryType(element), pointer,
      ValueRange(createOrFold<arith::IndexCastOp>(type, offset)));
}

Value ThreadBuilder::getGlobalPointer(int64_t buffer) {
  return ParameterOp::create(*this,
                             getType<LLVM::LLVMPointerType>(kGlobalSpace),
                             getAttr<PointerAttr>(buffer));
}

Value ThreadBuilder::getSharedPointer(Value byteOffset) {
  auto module = kernel->getParentOfType<ModuleOp>();
  auto memory = module.lookupSymbol<LLVM::GlobalOp>(kSharedName);
  if (!memory) {
    // An external array of size 0 is as large as the launch asks.
    OpBuilder top = OpBuilder::atBlockBegin(module.getBody());
    memory = LLVM::GlobalOp::create(
        top, module.getLoc(), LLVM::LLVMArrayType::get(getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, kSharedName, Attribute(),
        SharedLayout::kSlotAlignment, kSharedSpace);
  }
  return advance(LLVM::AddressOfOp::create(*this, memory), getI8Type(),
                 byteOffset);
}

Value ThreadBuilder::getSlotPointer(Value buffer, Value index) {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  auto start = int64_t(alloc.getOffset());
  if (alloc.getPerTeam())
    index = apply(dim(0) + dim(1) * alloc.getSlots(), {index, getTeamId()});
  return getSharedPointer(
      apply(dim(0) * getSharedLayout(buffer).getSlotBytes() + start, index));
}

Value ThreadBuilder::getSharedAddress(Value slot, Position origin,
                                      Coord offset) {
  SharedLayout layout = getSharedLayout(slot);
  Coord within = {0, 0};
  if (layout.swizzleBytes) {
    within[layout.minor] = offset[layout.minor] % layout.getPanelLength();
    within[1 - layout.minor] =
        offset[1 - layout.minor] % SharedLayout::kPeriodRuns;
  }
  Value bytes = apply(
      layout.getOffset({dim(0) + within[kRows], dim(1) + within[kColumns]}),
      origin);
  if (layout.swizzleBytes) {
    Value shifted = arith::ShRUIOp::create(*this, bytes,
                                           index(SharedLayout::kSwizzleShift));
    bytes = arith::XOrIOp::create(
        *this, bytes,
        arith::AndIOp::create(*this, shifted, index(layout.getSwizzleMask())));
  }
  int64_t periods = layout.getOffset(Coord{
      offset[kRows] - within[kRows], offset[kColumns] - within[kColumns]});
  auto op = slot.getDefiningOp<SlotOp>();
  return advance(advance(getSlotPointer(op.getBuffer(), op.getIndex()),
                         getI8Type(), bytes),
                 getI8Type(), index(periods));
}

/// Shuffles move 32 bits.
Value ThreadBuilder::exchange(Value value, int64_t mask) {
  Type type = value.getType(), word = getI32Type();
  Type bits =
      getIntegerType(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  auto shuffle = [&](Value part) -> Value {
    return gpu::ShuffleOp::create(*this, part, int32_t(mask),
                                  int32_t(getTarget().warpSize),
                                  gpu::ShuffleMode::XOR)
        .getShuffleResult();
  };
  value = convert(*this, value, bits);
  if (bits.getIntOrFloatBitWidth() <= 32)
    return convert(*this,
                   convert(*this, shuffle(convert(*this, value, word)), bits),
                   type);
  int64_t words = llvm::divideCeilSigned(getElementBytes(bits), 4);
  Type padded = getIntegerType(32 * words);
  Value run = LLVM::BitcastOp::create(*this, getRunType(word, words),
                                      convert(*this, value, padded));
  value = LLVM::BitcastOp::create(
      *this, padded,
      joinRun(llvm::map_to_vector(splitRun(run, word), shuffle)));
  return convert(*this, convert(*this, value, bits), type);
}

} // namespace heddle::tile
