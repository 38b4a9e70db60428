// mma.sync: a warp multiplies 16 rows of A by 8 columns of B, 32 bytes deep
// along K, both from registers (PTX ISA, "Warp Level Matrix Multiply-Accumulate
// Instructions").
//
// The warps take turns at the tile's 16x16 *pieces*, both down and across. A
// step along K is cut into *slices* of 32 bytes, so that one ldmatrix.x4 loads
// the *fragment* of an operand that a piece needs for a slice. The products lag
// one slice behind the loads, which hides the latency of shared memory.

#include "gpu/analysis/Limits.h"
#include "gpu/nvidia/Models.h"
#include "gpu/nvidia/Tf32.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

using NVVM::MMATypes;

static constexpr int64_t kPiece = 16, kHalfPiece = 8;
static constexpr int64_t kFragmentRegisters = 4, kProductRegisters = 4;

namespace {

struct Format {
  bool (*matches)(Type);
  /// The first generation that has it.
  int generation;
  /// `nvvm.mma.sync` has no fp8, so those go by their names in LLVM.
  std::optional<MMATypes> type;
  StringLiteral name = "";
};

/// A slice's fragments: A's from the top down, then B's from left to right.
using Slice = SmallVector<Value>;

} // namespace

static constexpr Format kFormats[] = {
    {[](Type type) { return type.isF16(); }, 80, MMATypes::f16},
    {[](Type type) { return type.isBF16(); }, 80, MMATypes::bf16},
    {[](Type type) { return type.isF32(); }, 80, MMATypes::tf32},
    {[](Type type) { return type.isInteger(8); }, 80, MMATypes::s8},
    {[](Type type) { return isa<Float8E4M3FNType>(type); }, 89, {}, "e4m3"},
    {[](Type type) { return isa<Float8E5M2Type>(type); }, 89, {}, "e5m2"},
};

static const Format *getFormat(Type type) {
  for (const Format &format : kFormats)
    if (format.matches(type))
      return &format;
  return nullptr;
}

static llvm::Error checkTypes(const MmaShape &shape, const Target &target) {
  if (shape.scale)
    return target.generation == 120 && target.isSpecific()
               ? checkMicroscaling("mma_sync", shape)
               : refuse("mma_sync applies scales only on sm_120a, and the "
                        "target is {0}",
                        target.name);
  const Format *format = getFormat(shape.a);
  if (!format || !getFormat(shape.b) || !areAlike(shape.a, shape.b) ||
      !sumsIn32Bits(shape))
    return refuse("mma_sync sums f16, bf16, f32 or fp8 in f32, or i8 in i32, "
                  "but this sums {0} by {1} in {2}; use map_to_fma",
                  shape.a, shape.b, shape.accumulator);
  if (target.generation < format->generation)
    return refuse("mma_sync takes {0} from sm_{1} on, but the target is {2}; "
                  "use map_to_fma",
                  shape.a, format->generation, target.name);
  return llvm::Error::success();
}

namespace {

/// One warp's part of a step.
struct Plan {
  Plan(const MmaShape &shape, Coord warps)
      : shape(shape.asStored()), warps(warps),
        pieces({shape.m / kPiece / warps[kRows],
                shape.n / kPiece / warps[kColumns]}),
        depth(kDepthBytes / getElementBytes(shape.a)) {}

  /// "Matrix Fragments for mma.m16n8k16", for the accumulator.
  Layout getLayout() const {
    return Layout({{2, kColumns, 1},
                   {2, kRows, 8},
                   {2, kColumns, kHalfPiece},
                   {pieces[kColumns], kColumns, kPiece * warps[kColumns]},
                   {pieces[kRows], kRows, kPiece * warps[kRows]}},
                  {{4, kColumns, 2},
                   {8, kRows, 1},
                   {warps[kColumns], kColumns, kPiece},
                   {warps[kRows], kRows, kPiece}});
  }

  /// The same for A: fragment after fragment, along K and then down.
  Layout getOperandLayout() const {
    return Layout({{2, kColumns, 1},
                   {2, kRows, 8},
                   {shape.k / kHalfPiece, kColumns, kHalfPiece},
                   {pieces[kRows], kRows, kPiece * warps[kRows]}},
                  {{4, kColumns, 2},
                   {8, kRows, 1},
                   {warps[kColumns], kColumns, 0},
                   {warps[kRows], kRows, kPiece}});
  }

  /// "Block Scaling for mma.sync", with a selector of 0: lanes 4r and 4r + 1
  /// give those of A's rows r and r + 8, and lane 4n those of B's column n.
  Layout getScaleLayout(int side) const {
    int64_t halves = side == kRows ? 1 : 2;
    return Layout({{shape.k / shape.group, kColumns, 1},
                   {halves, kRows, kHalfPiece},
                   {pieces[side], kRows, kPiece * warps[side]}},
                  {{2, kRows, side == kRows ? kHalfPiece : 0},
                   {2, kRows, 0},
                   {8, kRows, 1},
                   {warps[kColumns], kRows, side == kColumns ? kPiece : 0},
                   {warps[kRows], kRows, side == kRows ? kPiece : 0}});
  }

  int64_t getSliceRegisters() const {
    return (pieces[kRows] + pieces[kColumns]) * kFragmentRegisters;
  }
  int64_t countRegisters(int64_t slices) const {
    return getLayout().getElementCount() + slices * getSliceRegisters() +
           kSpareRegisters;
  }

  MmaShape shape;
  Coord warps, pieces;
  /// Of a slice, in elements.
  int64_t depth;
};

} // namespace

/// Loads the fragments of A, for `dim` = `kRows`, or of B. Each is four 8x8
/// matrices, and lane `l` points at run `l % 8` of matrix `l / 8`.
static void loadFragments(ThreadBuilder &b, const Plan &plan, Value slot,
                          int dim, int64_t k, Slice &slice) {
  int kDim = 1 - dim, minor = getMinorDim(slot);
  AffineExpr thread = b.dim(0);
  // In both operands the second register lies below the first, and the third
  // to its right.
  std::array<AffineExpr, 2> at = {thread.floorDiv(8) % 2,
                                  thread.floorDiv(16) % 2};
  at[kDim] = at[kDim] * (plan.depth / 2);
  at[dim] =
      at[dim] * kHalfPiece + plan.getLayout().getThreadOrigin(
                                 thread.floorDiv(kWarpSize) * kWarpSize, dim);
  at[1 - minor] = at[1 - minor] + thread % 8;
  Position origin = {b.apply(at[kRows], b.getThreadId()),
                     b.apply(at[kColumns], b.getThreadId())};

  Type type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), SmallVector<Type>(kFragmentRegisters, b.getI32Type()));
  for (int64_t piece = 0; piece < plan.pieces[dim]; ++piece) {
    Coord offset = {k, k};
    offset[dim] = piece * kPiece * plan.warps[dim];
    Value fragment = NVVM::LdMatrixOp::create(
        b, type, b.getSharedAddress(slot, origin, offset), kFragmentRegisters,
        minor == kDim ? NVVM::MMALayout::row : NVVM::MMALayout::col,
        b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
        NVVM::LdStMatrixEltType::B16);
    for (int64_t i = 0; i < kFragmentRegisters; ++i)
      slice.push_back(LLVM::ExtractValueOp::create(b, fragment, i));
  }
}

/// One instruction that scales its operands, from that byte of each of two
/// words on.
static void multiplyScaled(ThreadBuilder &b, const MmaShape &shape,
                           ValueRange lhs, ValueRange rhs,
                           std::array<Value, 2> scales, int64_t byte,
                           MutableArrayRef<Value> sums) {
  bool isPacked = shape.a.isFloat(4),
       isOcp = isa<Float8E8M0FNUType>(shape.scale);
  auto getType = [&](Type type) {
    return b.getAttr<NVVM::MMATypesAttr>(
        isPacked ? MMATypes::e2m1
                 : *NVVM::symbolizeMMATypes(getFormat(type)->name));
  };
  Value selector = arith::ConstantIntOp::create(b, byte, /*width=*/16);
  Value lane = arith::ConstantIntOp::create(b, 0, /*width=*/16);
  Value result = NVVM::MmaBlockScaleOp::create(
      b,
      LLVM::LLVMStructType::getLiteral(
          b.getContext(), SmallVector<Type>(sums.size(), shape.accumulator)),
      b.getAttr<NVVM::MMAShapeAttr>(kPiece, kHalfPiece,
                                    isPacked ? 2 * kDepthBytes : kDepthBytes),
      getType(shape.a), getType(shape.b),
      !isPacked ? NVVM::ScaleVecSize::X1
      : isOcp   ? NVVM::ScaleVecSize::X2
                : NVVM::ScaleVecSize::X4,
      isOcp ? NVVM::BlockScaleFormat::UE8M0 : NVVM::BlockScaleFormat::UE4M3,
      isPacked ? NVVM::MMABlockScaleKind::MXF4NVF4
               : NVVM::MMABlockScaleKind::MXF8F6F4,
      lhs, rhs, ValueRange(sums), scales[kRows], selector, lane,
      scales[kColumns], selector, lane);
  for (auto [i, sum] : llvm::enumerate(sums))
    sum = LLVM::ExtractValueOp::create(b, result, int64_t(i));
}

/// One instruction.
static void multiply(ThreadBuilder &b, const Plan &plan, bool isUnsigned,
                     ArrayRef<Value> lhs, ArrayRef<Value> rhs,
                     MutableArrayRef<Value> sums) {
  Type type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), SmallVector<Type>(sums.size(), plan.shape.accumulator));
  SmallVector<Value> operands(lhs);
  llvm::append_range(operands, rhs);
  std::optional<MMATypes> format = getFormat(plan.shape.a)->type;
  auto update = [&](Value result) {
    for (auto [i, sum] : llvm::enumerate(sums))
      sum = LLVM::ExtractValueOp::create(b, result, int64_t(i));
  };
  if (!format) {
    llvm::append_range(operands, sums);
    StringAttr name = b.getStringAttr("llvm.nvvm.mma.m16n8k32.row.col.f32." +
                                      getFormat(plan.shape.a)->name + "." +
                                      getFormat(plan.shape.b)->name + ".f32");
    return update(
        LLVM::CallIntrinsicOp::create(b, type, name, operands).getResult(0));
  }
  if (format == MMATypes::f16)
    for (Value &operand : operands)
      operand =
          LLVM::BitcastOp::create(b, b.getRunType(plan.shape.a, 2), operand);
  std::optional<NVVM::MMAIntOverflow> overflow;
  if (format == MMATypes::s8) {
    overflow = NVVM::MMAIntOverflow::wrapped;
    format = isUnsigned ? MMATypes::u8 : MMATypes::s8;
  }
  update(NVVM::MmaOp::create(
      b, type, ValueRange(operands).take_front(lhs.size()),
      ValueRange(operands).drop_front(lhs.size()), ValueRange(sums),
      {kPiece, kHalfPiece, plan.depth}, /*b1Op=*/std::nullopt, overflow,
      std::array{*format, *format},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

/// Of an operand that nothing has rounded on its way to shared memory.
static void roundFragments(ThreadBuilder &b, Value slot,
                           MutableArrayRef<Value> registers) {
  RingOp ring = getRing(slot);
  if (getElementTypeOrSelf(slot).isF32() && ring && !isBulk(ring.getEngine()))
    for (Value &bits : registers)
      bits = roundToTf32(b, bits);
}

/// The slice starts at `k`. It goes to and fro, so that each instruction shares
/// an operand with the last.
static void multiplySlice(ThreadBuilder &b, const Plan &plan, MmaOp op,
                          Slice slice, int64_t k,
                          MutableArrayRef<Value> accumulator) {
  int64_t rows = plan.pieces[kRows], columns = 2 * plan.pieces[kColumns];
  auto lhs = MutableArrayRef(slice).take_front(rows * kFragmentRegisters);
  auto rhs = MutableArrayRef(slice).drop_front(lhs.size());
  roundFragments(b, op.getA(), lhs);
  roundFragments(b, op.getB(), rhs);
  auto scales = llvm::map_to_vector(
      op.getScales(), [&](Value tile) { return b.unpackWords(tile); });
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t i = 0; i < rows; ++i) {
      int64_t row = column % 2 ? rows - 1 - i : i;
      ArrayRef<Value> down = lhs.slice(row * kFragmentRegisters,
                                       kFragmentRegisters),
                      across = rhs.slice(column * 2, 2);
      MutableArrayRef<Value> sums = accumulator.slice(
          (row * columns + column) * kProductRegisters, kProductRegisters);
      if (scales.empty()) {
        multiply(b, plan, op.getIsUnsigned(), down, across, sums);
        continue;
      }
      int64_t words = std::ssize(scales[kRows]) / rows,
              group = k / plan.shape.group;
      multiplyScaled(b, plan.shape, down, across,
                     {scales[kRows][row * words + group / 4],
                      scales[kColumns][column * words + group / 4]},
                     group % 4, sums);
    }
  }
}

/// The pipelined loop that hands the op's result to its next step and does
/// nothing else with it, or null.
static scf::ForOp getPipelinedLoop(MmaOp op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  // The accumulator's second use is the cast that unpacked it.
  bool carries = loop && op.getScales().empty() && loop.getNumResults() == 1 &&
                 op->hasOneUse() && op.getAccumulator().hasNUses(2) &&
                 op.getAccumulator() == loop.getRegionIterArg(0) &&
                 op.getResult() == loop.getYieldedValues()[0];
  auto runsAhead = [](Value slot) {
    RingOp ring = getRing(slot);
    return ring && ring.getSlots() > 1;
  };
  return carries && runsAhead(op.getA()) && runsAhead(op.getB()) ? loop
                                                                 : nullptr;
}

static Slice read(ThreadBuilder &b, ArrayRef<Value> variables) {
  return llvm::map_to_vector(variables, [&](Value variable) -> Value {
    return LLVM::LoadOp::create(b, b.getI32Type(), variable);
  });
}

/// Lets the lag cross from one step to the next, so that tensor cores have work
/// while a step's first loads are under way. Returns the variables that carry
/// the slice. They start as zeros, and are multiplied once more after the loop.
static SmallVector<Value> carrySlice(const Plan &plan, MmaOp op,
                                     scf::ForOp loop) {
  ThreadBuilder b(loop);
  SmallVector<Value> variables(plan.getSliceRegisters());
  for (Value &variable : variables) {
    variable = LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                      b.getI32Type(), b.i32(1));
    LLVM::StoreOp::create(b, b.i32(0), variable);
  }
  b.setInsertionPointAfter(loop);
  Value result = loop.getResult(0);
  SmallVector<Value> sums = b.unpack(result);
  Operation *unpacking = sums[0].getDefiningOp();
  multiplySlice(b, plan, op, read(b, variables), /*k=*/0, sums);
  result.replaceAllUsesExcept(b.pack(result.getType(), sums), unpacking);
  return variables;
}

namespace {

struct Model : MatrixInstruction::ExternalModel<Model, MmaSyncAttr> {
  llvm::Expected<Layout> planAccumulator(Attribute, const MmaShape &shape,
                                         Coord warps,
                                         const Target &target) const {
    if (target.vendor != Vendor::NVIDIA)
      return refuse("{0} has no mma_sync", target.name);
    if (llvm::Error refusal = checkTypes(shape, target))
      return refusal;
    for (int dim : {kRows, kColumns})
      if (llvm::Error refusal = checkWarps(dim, warps[dim], warps[dim] * kPiece,
                                           dim == kRows ? shape.m : shape.n))
        return refusal;
    Plan plan(shape, warps);
    if (llvm::Error refusal = checkDepth("mma_sync", plan.depth, plan.shape.k))
      return refusal;
    Layout layout = plan.getLayout();
    int64_t available = getAvailableRegisters(target, layout.getThreadCount());
    // With too many threads, the caller has the better reason.
    if (layout.getThreadCount() <= target.maxThreads &&
        plan.countRegisters(1) > available)
      return refuse("each thread needs {0} registers, {1} of them for "
                    "accumulators and {2} for operands, but can have {3}; use "
                    "a smaller tile",
                    plan.countRegisters(1), layout.getElementCount(),
                    plan.getSliceRegisters(), available);
    return layout;
  }

  Layout planOperand(Attribute, const MmaShape &shape, Coord warps,
                     const Target &) const {
    return Plan(shape, warps).getOperandLayout();
  }

  Layout planScales(Attribute, const MmaShape &shape, Coord warps, int side,
                    const Target &) const {
    return Plan(shape, warps).getScaleLayout(side);
  }

  bool isAsynchronous(Attribute) const { return false; }

  /// ldmatrix transposes only 16-bit elements.
  bool needsRunsAlongK(Attribute, Type type, const Target &) const {
    return getElementBytes(type) != 2;
  }

  void emitMma(Attribute, ThreadBuilder &b, MmaOp op,
               MutableArrayRef<Value> accumulator) const {
    roundWrittenOperands(op.getA(), op.getB());
    MmaChoiceAttr warps = op.getChoiceAttr();
    Plan plan(getMmaShape(op), {warps.getRows(), warps.getColumns()});
    SmallVector<Value> carried;
    if (scf::ForOp loop = getPipelinedLoop(op);
        loop && plan.countRegisters(2) <=
                    getAvailableRegisters(b.getTarget(),
                                          plan.getLayout().getThreadCount()))
      carried = carrySlice(plan, op, loop);

    Slice lagging = read(b, carried);
    Slice held = op.hasAInRegisters() ? b.unpackWords(op.getA()) : Slice();
    for (int64_t k = 0; k < plan.shape.k; k += plan.depth) {
      Slice slice;
      if (held.empty())
        loadFragments(b, plan, op.getA(), kRows, k, slice);
      for (size_t first = k / plan.depth * kFragmentRegisters;
           first < held.size(); first += held.size() / plan.pieces[kRows])
        llvm::append_range(slice,
                           ArrayRef(held).slice(first, kFragmentRegisters));
      loadFragments(b, plan, op.getB(), kColumns, k, slice);
      if (!lagging.empty())
        multiplySlice(b, plan, op, lagging, k - plan.depth, accumulator);
      lagging = std::move(slice);
    }
    if (carried.empty())
      multiplySlice(b, plan, op, lagging, plan.shape.k - plan.depth,
                    accumulator);
    for (auto [value, variable] : llvm::zip(lagging, carried))
      LLVM::StoreOp::create(b, value, variable);
  }
};

} // namespace

void attachMmaSync(MLIRContext &context) {
  MmaSyncAttr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
