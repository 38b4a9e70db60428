// wgmma: four warps multiply 64 rows of A by up to 256 columns of B, 32 bytes
// deep along K. B is in shared memory, and A there or in registers (PTX ISA,
// "Asynchronous Warpgroup Level Matrix Multiply-Accumulate Instructions").

#include "gpu/analysis/Limits.h"
#include "gpu/nvidia/Descriptors.h"
#include "gpu/nvidia/Models.h"
#include "gpu/nvidia/Tf32.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

using NVVM::WGMMATypes;

static constexpr int64_t kRowsEach = 64, kMaxColumns = 256;

static std::optional<WGMMATypes> getOperandType(Type type, bool isUnsigned) {
  if (type.isInteger(8))
    return isUnsigned ? WGMMATypes::u8 : WGMMATypes::s8;
  return TypeSwitch<Type, std::optional<WGMMATypes>>(type)
      .Case([](Float16Type) { return WGMMATypes::f16; })
      .Case([](BFloat16Type) { return WGMMATypes::bf16; })
      .Case([](Float32Type) { return WGMMATypes::tf32; })
      .Case([](Float8E4M3FNType) { return WGMMATypes::e4m3; })
      .Case([](Float8E5M2Type) { return WGMMATypes::e5m2; })
      .Default([](Type) { return std::nullopt; });
}

static llvm::Error checkTypes(const MmaShape &shape) {
  if (!shape.scale && getOperandType(shape.a, false) &&
      getOperandType(shape.b, false) && areAlike(shape.a, shape.b) &&
      sumsIn32Bits(shape))
    return llvm::Error::success();
  return refuse(
      "wgmma sums f16, bf16, f32 or fp8 in f32, or i8 in i32, but this "
      "sums {0} by {1} in {2}; use map_to_fma",
      shape.a, shape.b, shape.accumulator);
}

static Value join(ThreadBuilder &b, ArrayRef<Value> elements) {
  SmallVector<Type> types(elements.size(), elements[0].getType());
  Value whole = LLVM::PoisonOp::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(), types));
  for (auto [position, element] : llvm::enumerate(elements))
    whole = LLVM::InsertValueOp::create(b, whole, element, int64_t(position));
  return whole;
}

static void split(ThreadBuilder &b, Value whole,
                  MutableArrayRef<Value> elements) {
  for (auto [position, element] : llvm::enumerate(elements))
    element = LLVM::ExtractValueOp::create(b, whole, int64_t(position));
}

static Value createAsm(ThreadBuilder &b, ArrayRef<Value> accumulator,
                       ValueRange others, StringRef text,
                       StringRef constraints) {
  Type type = accumulator[0].getType();
  std::string outputs, inputs;
  for (size_t i = 0; i < accumulator.size(); ++i) {
    outputs += type.isF32() ? "=f," : "=r,";
    inputs += std::to_string(i) + ",";
  }
  SmallVector<Value> operands(accumulator);
  llvm::append_range(operands, others);
  return LLVM::InlineAsmOp::create(
             b,
             LLVM::LLVMStructType::getLiteral(
                 b.getContext(), SmallVector<Type>(accumulator.size(), type)),
             operands, text, outputs + inputs + constraints.str(),
             /*has_side_effects=*/true, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, nullptr, nullptr)
      .getRes();
}

/// One instruction with A in four registers, which no `nvvm` op takes.
static void multiplyRegisters(ThreadBuilder &b, MmaOp op,
                              MutableArrayRef<Value> sums, ArrayRef<Value> lhs,
                              Value rhs, bool accumulates) {
  auto list = [](size_t first, size_t count) {
    return llvm::join(
        llvm::map_range(llvm::seq(first, first + count),
                        [](size_t i) { return "$" + std::to_string(i); }),
        ", ");
  };
  size_t count = sums.size();
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}, {{{3}}, "
      "${4}, {5}, 1, 1, {6};",
      count * kWarpgroupSize / kRowsEach,
      stringifyEnum(*getOperandType(getMmaShape(op).a, false)), list(0, count),
      list(2 * count, lhs.size()), 2 * count + lhs.size(), int(accumulates),
      int(getMinorDim(op.getB()) == kColumns));
  SmallVector<Value> others(lhs);
  others.push_back(rhs);
  split(b, createAsm(b, sums, others, text, "r,r,r,r,l"), sums);
}

/// Where LLVM peels a first step itself, it clears the accumulator after the
/// fence, and ptxas then serializes every wgmma.
static void forbidUnrolling(scf::ForOp loop) {
  Builder b(loop);
  auto unroll = b.getAttr<LLVM::LoopUnrollAttr>(
      /*disable=*/b.getBoolAttr(true), nullptr, nullptr, nullptr, nullptr,
      nullptr, nullptr);
  loop->setAttr("loop_annotation",
                b.getAttr<LLVM::LoopAnnotationAttr>(
                    nullptr, nullptr, nullptr, unroll, nullptr, nullptr,
                    nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                    nullptr, nullptr, ArrayRef<LLVM::AccessGroupAttr>()));
}

namespace {

struct Model : MatrixInstruction::ExternalModel<Model, WgmmaAttr> {
  llvm::Expected<Layout> planAccumulator(Attribute, const MmaShape &shape,
                                         Coord warps,
                                         const Target &target) const {
    if (target.vendor != Vendor::NVIDIA || target.generation != 90)
      return refuse("{0} has no wgmma{1}", target.name,
                    target.tensorColumns ? "; use tcgen05" : "");
    if (llvm::Error refusal = checkTypes(shape))
      return refusal;
    if (warps[kRows] % kWarpgroupWarps)
      return refuse(
          "wgmma takes warps in groups of {0} down the rows, but there "
          "are {1}",
          kWarpgroupWarps, warps[kRows]);
    int64_t groups = warps[kRows] / kWarpgroupWarps;
    if (llvm::Error refusal =
            checkWarps(kRows, warps[kRows], groups * kRowsEach, shape.m))
      return refusal;
    // Whichever way B's runs go, each warpgroup then starts at a swizzled
    // panel.
    int64_t unit = warps[kColumns] == 1 ? 16 : 64;
    int64_t rows = shape.m / groups, columns = shape.n / warps[kColumns];
    if (shape.n % (warps[kColumns] * unit) || columns > kMaxColumns)
      return refuse(
          "{0} warps across need a multiple of {1} columns, up to {2}, "
          "but the tile has {3}",
          warps[kColumns], warps[kColumns] * unit,
          warps[kColumns] * kMaxColumns, shape.n);
    if (llvm::Error refusal = checkDepth(
            "wgmma", kDepthBytes / getElementBytes(shape.a), shape.k))
      return refusal;
    // "Register Fragments", for the accumulator.
    return Layout({{2, kColumns, 1},
                   {2, kRows, 8},
                   {columns / 8, kColumns, 8},
                   {rows / kRowsEach, kRows, kRowsEach}},
                  {{4, kColumns, 2},
                   {8, kRows, 1},
                   {kWarpgroupWarps, kRows, 16},
                   {groups, kRows, rows},
                   {warps[kColumns], kColumns, columns}});
  }

  /// "Register Fragments", for A.
  Layout planOperand(Attribute, const MmaShape &shape, Coord warps,
                     const Target &) const {
    int64_t groups = warps[kRows] / kWarpgroupWarps, rows = shape.m / groups;
    return Layout({{2, kColumns, 1},
                   {2, kRows, 8},
                   {shape.k / 8, kColumns, 8},
                   {rows / kRowsEach, kRows, kRowsEach}},
                  {{4, kColumns, 2},
                   {8, kRows, 1},
                   {kWarpgroupWarps, kRows, 16},
                   {groups, kRows, rows},
                   {warps[kColumns], kColumns, 0}});
  }

  bool isAsynchronous(Attribute) const { return true; }

  bool needsRunsAlongK(Attribute, Type type, const Target &) const {
    return getElementBytes(type) != 2;
  }

  void emitMma(Attribute, ThreadBuilder &b, MmaOp op,
               MutableArrayRef<Value> accumulator) const {
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp()))
      forbidUnrolling(loop);
    roundWrittenOperands(op.getA(), op.getB());
    MmaShape shape = getMmaShape(op);
    MmaChoiceAttr warps = op.getChoiceAttr();
    int64_t groups = warps.getRows() / kWarpgroupWarps;
    int64_t rows = shape.m / groups, columns = shape.n / warps.getColumns();
    int64_t depth = kDepthBytes / getElementBytes(shape.a);

    AffineExpr group = b.dim(0).floorDiv(kWarpgroupWarps), zero = group * 0;
    Value lhs =
        op.hasAInRegisters()
            ? Value()
            : describe(b, op.getA(), {group % groups * rows, zero}, kColumns);
    Value rhs = describe(
        b, op.getB(),
        {zero, group.floorDiv(groups) % warps.getColumns() * columns}, kRows);
    auto getOrder = [](Value place) {
      return getMinorDim(place) == kColumns ? NVVM::MMALayout::row
                                            : NVVM::MMALayout::col;
    };

    // One sum for each 64 rows.
    size_t length = columns * kRowsEach / kWarpgroupSize;
    SmallVector<Value> sums;
    bool startsAtZero = isZeros(op.getAccumulator());
    if (startsAtZero)
      llvm::fill(accumulator,
                 LLVM::UndefOp::create(b, shape.accumulator).getRes());
    if (op.hasAInRegisters()) {
      constexpr size_t kWords = 4;
      SmallVector<Value> words = b.unpackWords(op.getA());
      NVVM::WgmmaFenceAlignedOp::create(b);
      for (int64_t k = 0; k < shape.k; k += depth)
        for (size_t i = 0; i < accumulator.size() / length; ++i)
          multiplyRegisters(
              b, op, accumulator.slice(i * length, length),
              ArrayRef(words).slice((i * shape.k + k) / depth * kWords, kWords),
              advance(b, rhs, op.getB(), {k, 0}), !startsAtZero || k > 0);
      NVVM::WgmmaGroupSyncAlignedOp::create(b);
      return;
    }
    for (size_t i = 0; i < accumulator.size(); i += length)
      sums.push_back(join(b, accumulator.slice(i, length)));
    NVVM::WgmmaFenceAlignedOp::create(b);
    for (int64_t k = 0; k < shape.k; k += depth)
      for (auto [i, sum] : llvm::enumerate(sums))
        sum = NVVM::WgmmaMmaAsyncOp::create(
            b, sum.getType(), sum,
            advance(b, lhs, op.getA(), {int64_t(i) * kRowsEach, k}),
            advance(b, rhs, op.getB(), {k, 0}),
            b.getAttr<NVVM::MMAShapeAttr>(kRowsEach, columns, depth),
            *getOperandType(shape.a, op.getIsUnsigned()),
            *getOperandType(shape.b, op.getIsUnsigned()),
            shape.a.isInteger() ? WGMMATypes::s32 : WGMMATypes::f32,
            startsAtZero && k == 0 ? NVVM::WGMMAScaleOut::zero
                                   : NVVM::WGMMAScaleOut::one,
            NVVM::WGMMAScaleIn::one, NVVM::WGMMAScaleIn::one,
            getOrder(op.getA()), getOrder(op.getB()),
            /*satfinite=*/nullptr);
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
    for (auto [i, sum] : llvm::enumerate(sums))
      split(b, sum, accumulator.slice(i * length, length));
  }

  /// A wait that completes the accumulator takes it in and out. Nothing else
  /// would keep LLVM from moving its readers above the wait.
  void emitWait(Attribute, ThreadBuilder &b, MmaWaitOp op,
                MutableArrayRef<Value> accumulator) const {
    if (op.getPending() > 0 && !op.getCompletes()) {
      NVVM::WgmmaWaitGroupSyncOp::create(b, op.getPending());
      return;
    }
    std::string text =
        llvm::formatv("wgmma.wait_group.sync.aligned {0};", op.getPending());
    split(b, createAsm(b, accumulator, {}, text, "~{memory}"), accumulator);
  }
};

} // namespace

void attachWgmma(MLIRContext &context) {
  WgmmaAttr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
