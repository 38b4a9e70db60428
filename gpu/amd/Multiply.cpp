// A product on the matrix cores: for each slab along K, read a lane's runs of
// both operands from LDS, and multiply each of A's by each of B's.

#include "gpu/amd/MatrixCores.h"
#include "gpu/amd/Models.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

using Values = SmallVector<Value>;

static Type getPackedType(Builder &b, Packing packing, int64_t bytes) {
  Type element = packing == Packing::F32    ? Type(b.getF32Type())
                 : packing == Packing::F16  ? Type(b.getF16Type())
                 : packing == Packing::BF16 ? Type(b.getBF16Type())
                 : packing == Packing::I16  ? Type(b.getI16Type())
                 : packing == Packing::I32  ? Type(b.getI32Type())
                                            : Type(b.getI64Type());
  int64_t length = bytes / getElementBytes(element);
  return length == 1 ? element : VectorType::get(length, element);
}

static int64_t getSide(Attribute instruction) {
  return isa<Mfma32Attr>(instruction) ? 32 : 16;
}

namespace {

class Emitter {
public:
  Emitter(ThreadBuilder &b, MmaOp op)
      : b(b), op(op), shape(getMmaShape(op).asStored()),
        plan(llvm::cantFail(ProductPlan::create(
            getMmaShape(op),
            {op.getChoiceAttr().getRows(), op.getChoiceAttr().getColumns()},
            b.getTarget(), getSide(op.getChoiceAttr().getInstruction())))),
        isMfma(hasMfma(getFamily(b.getTarget()))) {
    if (op.hasAInRegisters())
      plan.takeRunsOfAccumulator();
  }

  void emit(MutableArrayRef<Value> accumulator);

private:
  int64_t getSlab() const;
  void deal(ArrayRef<Value> words, SmallVector<Values> &operands);
  SmallVector<Values> read(Value slot, int kDim, int64_t k);
  SmallVector<Values> take(ArrayRef<Value> held, int64_t k);
  Values readAcross(Value slot, int kDim, Coord offset);
  Value issue(Value lhs, Value rhs, Value sum,
              std::array<Value, 2> scales = {});
  Value multiplyUnsigned(Value lhs, Value rhs, Value sum);

  ThreadBuilder &b;
  MmaOp op;
  MmaShape shape;
  ProductPlan plan;
  bool isMfma;
};

} // namespace

/// How far along K one turn goes: a run of each lane, or an instruction.
int64_t Emitter::getSlab() const {
  return std::max(plan.getOperandLayout(kRows).getShape()[kRows],
                  plan.getInstruction().depth);
}

/// Adds a lane's words of a slab to the operands of its instructions.
void Emitter::deal(ArrayRef<Value> words, SmallVector<Values> &operands) {
  int64_t bytes = plan.getLaneDepth() * getElementBytes(shape.a);
  Type packed = getPackedType(b, plan.getInstruction().packing, bytes);
  size_t each = bytes / getElementBytes(b.getI32Type());
  operands.resize(words.size() / each);
  for (auto [step, list] : llvm::enumerate(operands))
    list.push_back(b.createOrFold<LLVM::BitcastOp>(
        packed, b.joinRun(words.slice(step * each, each))));
}

/// A lane's run, as words, from a tile whose own runs go across K. In each 16
/// lanes, lane `l` points at 4 elements of row `l / 4`, and gets column `l` of
/// all four rows (the CDNA4 ISA guide, "MFMA Transpose Load from LDS").
Values Emitter::readAcross(Value slot, int kDim, Coord offset) {
  constexpr int64_t kEach = 4, kLanes = 16;
  Layout layout = plan.getOperandLayout(kDim);
  AffineExpr lane = b.dim(0) % kLanes,
             first = b.dim(0).floorDiv(kLanes) * kLanes;
  Position origin;
  origin[kDim] =
      b.apply(layout.getThreadOrigin(first, kDim) + lane.floorDiv(kEach),
              b.getThreadId());
  origin[1 - kDim] =
      b.apply(layout.getThreadOrigin(first, 1 - kDim) + lane % kEach * kEach,
              b.getThreadId());
  Values words;
  for (int64_t i = 0; i < plan.getRunLength();
       i += kEach, offset[kDim] += kEach) {
    auto read = ROCDL::ds_read_tr16_b64::create(
        b, b.getRunType(b.getI16Type(), kEach),
        ValueRange(b.getSharedAddress(slot, origin, offset)));
    markAsOrdered(read, slot);
    words.append(b.splitRun(
        LLVM::BitcastOp::create(b, b.getRunType(b.getI32Type(), 2), read),
        b.getI32Type()));
  }
  return words;
}

/// The slab from `k` on: for each instruction along K, the lane's operand for
/// each instruction down or across.
SmallVector<Values> Emitter::read(Value slot, int kDim, int64_t k) {
  Layout layout = plan.getOperandLayout(kDim);
  Position origin = b.getOrigin(layout);
  int64_t elementBytes = getElementBytes(shape.a), run = plan.getRunLength();
  int64_t access = std::min(run, kChunkBytes / elementBytes);
  Type word = b.getI32Type();
  int64_t perWord = getElementBytes(word) / elementBytes;

  SmallVector<Values> operands;
  for (int64_t first = 0; first < layout.getElementCount(); first += run) {
    Values words;
    for (int64_t at = k; at < k + getSlab(); at += layout.getShape()[kDim]) {
      Coord offset = layout.getElementOffset(first);
      offset[kDim] += at;
      if (getMinorDim(slot) != kDim) {
        words.append(readAcross(slot, kDim, offset));
        continue;
      }
      for (int64_t i = 0; i < run; i += access, offset[kDim] += access) {
        auto load = LLVM::LoadOp::create(
            b, b.getRunType(word, access / perWord),
            b.getSharedAddress(slot, origin, offset), access * elementBytes);
        markAsOrdered(load, slot);
        words.append(b.splitRun(load, word));
      }
    }
    deal(words, operands);
  }
  return operands;
}

/// The same of A, from the lane's own words.
SmallVector<Values> Emitter::take(ArrayRef<Value> held, int64_t k) {
  size_t perRow =
      held.size() / (shape.m / plan.getSide() / op.getChoiceAttr().getRows());
  size_t count = perRow * getSlab() / shape.k;
  SmallVector<Values> operands;
  for (size_t first = perRow * k / shape.k; first < held.size();
       first += perRow) {
    ArrayRef<Value> own = held.slice(first, count);
    if (!plan.needsOtherHalf()) {
      deal(own, operands);
      continue;
    }
    // The halves of a wave hold alternate runs of two words.
    Value isLow =
        b.isLess(b.apply(b.dim(0) % (2 * plan.getSide()), b.getThreadId()),
                 b.index(plan.getSide()));
    Values words(2 * count);
    for (auto [i, word] : llvm::enumerate(own)) {
      Value other = b.exchange(word, plan.getSide());
      words[i / 2 * 4 + i % 2] = arith::SelectOp::create(b, isLow, word, other);
      words[i / 2 * 4 + i % 2 + 2] =
          arith::SelectOp::create(b, isLow, other, word);
    }
    deal(words, operands);
  }
  return operands;
}

/// The formats of the scaled instruction, by their codes.
static int64_t getCode(Input input) {
  return input == Input::FP4 ? 4 : input == Input::BF8;
}

Value Emitter::issue(Value lhs, Value rhs, Value sum,
                     std::array<Value, 2> scales) {
  OperationState state(b.getLoc(), plan.getInstruction().opName,
                       {rhs, lhs, sum}, sum.getType());
  if (const Instruction &instruction = plan.getInstruction();
      instruction.isScaled()) {
    state.addOperands({b.i32(getCode(instruction.first)),
                       b.i32(getCode(instruction.second))});
    // Each scale is in byte 0. Constant zeros select the form that has none.
    for (Value scale : {scales[kColumns], scales[kRows]})
      state.addOperands(
          {b.i32(0), scale ? arith::ExtUIOp::create(b, b.getI32Type(), scale)
                           : b.i32(0)});
  } else if (isMfma) {
    // MFMA can also broadcast blocks and permute lanes: cbsz, abid and blgp.
    state.addOperands(Values(3, b.i32(0)));
  } else if (shape.a.isInteger()) {
    for (StringRef sign : {"signA", "signB"})
      state.addAttribute(sign, b.getBoolAttr(!op.getIsUnsigned()));
  }
  return b.OpBuilder::create(state)->getResult(0);
}

/// MFMA's bytes are signed. With x = u - 128 and y = v - 128, which are,
///
///     u * v = x * y + ~x * -128 + -128 * ~y + (128 * 128 - 2 * 128)
Value Emitter::multiplyUnsigned(Value lhs, Value rhs, Value sum) {
  auto splat = [&](Type type, const APInt &value) -> Value {
    Type element = getElementTypeOrSelf(type);
    TypedAttr all = b.getIntegerAttr(
        element, APInt::getSplat(element.getIntOrFloatBitWidth(), value));
    if (auto vector = dyn_cast<VectorType>(type))
      all = DenseElementsAttr::get(vector, Attribute(all));
    return arith::ConstantOp::create(b, all);
  };
  Value least = splat(lhs.getType(), APInt::getSignedMinValue(8));
  Value greatest = splat(lhs.getType(), APInt::getSignedMaxValue(8));
  auto flip = [&](Value bytes, Value bits) -> Value {
    return arith::XOrIOp::create(b, bytes, bits);
  };
  Value x = flip(lhs, least), y = flip(rhs, least);
  sum = issue(x, y, sum);
  sum = issue(flip(lhs, greatest), least, sum);
  sum = issue(least, flip(rhs, greatest), sum);
  int64_t rest = (128 * 128 - 2 * 128) * plan.getInstruction().depth;
  return arith::AddIOp::create(b, sum, splat(sum.getType(), APInt(32, rest)));
}

/// A use of `value` that costs no instruction. Without one, LLVM sinks WMMAs
/// below a later branch, and holds all their operands in registers until then.
static void pin(ThreadBuilder &b, Value value) {
  LLVM::InlineAsmOp::create(b, TypeRange(), value, /*asm_string=*/"", "v",
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, nullptr, nullptr);
}

void Emitter::emit(MutableArrayRef<Value> accumulator) {
  size_t length = plan.getSide() * plan.getSide() / b.getTarget().warpSize;
  Values sums;
  for (size_t i = 0; i < accumulator.size(); i += length)
    sums.push_back(b.joinRun(accumulator.slice(i, length)));

  Values held = op.hasAInRegisters() ? b.unpackWords(op.getA()) : Values();
  auto scales = llvm::map_to_vector(op.getScales(),
                                    [&](Value tile) { return b.unpack(tile); });
  for (int64_t k = 0; k < shape.k; k += getSlab()) {
    auto getScale = [&](int side, size_t piece) {
      return scales.empty() ? Value()
                            : scales[side][(piece * shape.k + k) / getSlab()];
    };
    // RDNA's operands are large, and LLVM would read a whole step's at once,
    // and spill.
    if (!isMfma && k > 0)
      ROCDL::SchedBarrier::create(b, /*mask=*/0);
    SmallVector<Values> down =
        held.empty() ? read(op.getA(), kColumns, k) : take(held, k);
    SmallVector<Values> across = read(op.getB(), kRows, k);
    for (auto [rows, columns] : llvm::zip(down, across)) {
      for (auto [i, sum] : llvm::enumerate(sums)) {
        Value lhs = rows[i / columns.size()], rhs = columns[i % columns.size()];
        sum = isMfma && op.getIsUnsigned() && shape.a.isInteger()
                  ? multiplyUnsigned(lhs, rhs, sum)
                  : issue(lhs, rhs, sum,
                          {getScale(kRows, i / columns.size()),
                           getScale(kColumns, i % columns.size())});
      }
    }
  }
  for (auto [i, sum] : llvm::enumerate(sums)) {
    if (!isMfma)
      pin(b, sum);
    llvm::copy(b.splitRun(sum, shape.accumulator), &accumulator[i * length]);
  }
}

namespace {

template <typename Attr>
struct Model : MatrixInstruction::ExternalModel<Model<Attr>, Attr> {
  llvm::Expected<Layout> planAccumulator(Attribute self, const MmaShape &shape,
                                         Coord warps,
                                         const Target &target) const {
    StringRef name = getHardwareName(self);
    if (target.vendor != Vendor::AMD)
      return refuse("{0} has no {1}; use mma_sync", target.name, name);
    if (bool isCdna = hasMfma(getFamily(target)); isCdna == isa<WmmaAttr>(self))
      return refuse("{0} has no {1}; use {2}", target.name, name,
                    isCdna ? "mfma" : "wmma");
    llvm::Expected<ProductPlan> plan =
        ProductPlan::create(shape, warps, target, getSide(self));
    if (!plan)
      return plan.takeError();
    return plan->getAccumulatorLayout();
  }

  Layout planOperand(Attribute self, const MmaShape &shape, Coord warps,
                     const Target &target) const {
    return llvm::cantFail(
               ProductPlan::create(shape, warps, target, getSide(self)))
        .getHeldLayout(shape.k);
  }

  bool isAsynchronous(Attribute) const { return false; }
  Layout planScales(Attribute self, const MmaShape &shape, Coord warps,
                    int side, const Target &target) const {
    return llvm::cantFail(
               ProductPlan::create(shape, warps, target, getSide(self)))
        .getScaleLayout(side, shape.k / shape.group);
  }

  bool needsRunsAlongK(Attribute, Type type, const Target &target) const {
    return !hasTransposingReads(getFamily(target), type);
  }

  void emitMma(Attribute, ThreadBuilder &b, MmaOp op,
               MutableArrayRef<Value> accumulator) const {
    Emitter(b, op).emit(accumulator);
  }
};

} // namespace

void attachMatrixCores(MLIRContext &context) {
  MfmaAttr::attachInterface<Model<MfmaAttr>>(context);
  Mfma32Attr::attachInterface<Model<Mfma32Attr>>(context);
  WmmaAttr::attachInterface<Model<WmmaAttr>>(context);
}

} // namespace heddle::amd
