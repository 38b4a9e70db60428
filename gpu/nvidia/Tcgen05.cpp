// tcgen05.mma: one thread has 64 or 128 rows of A multiplied by up to 256
// columns of B, 32 bytes deep along K. Both are in shared memory, and the sum
// is in tensor memory. A pair of blocks has 128 rows of A each, and half of B
// (PTX ISA, "TensorCore 5th Generation Family Instructions").

#include "gpu/analysis/Limits.h"
#include "gpu/nvidia/Descriptors.h"
#include "gpu/nvidia/MbarrierRing.h"
#include "gpu/nvidia/TensorMemory.h"
#include "gpu/nvidia/Tf32.h"

#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle::nvidia {

using Kind = NVVM::Tcgen05MMAKind;

static constexpr int64_t kLanes = TensorColumns::kLanes, kMaxColumns = 256;

namespace {

struct Format {
  Kind kind;
  /// In the instruction descriptor.
  uint32_t code;
};

} // namespace

static std::optional<Format> getFormat(Type type, bool isUnsigned = false) {
  if (type.isInteger(8))
    return Format{Kind::I8, !isUnsigned};
  return TypeSwitch<Type, std::optional<Format>>(type)
      .Case([](Float16Type) { return Format{Kind::F16, 0}; })
      .Case([](BFloat16Type) { return Format{Kind::F16, 1}; })
      .Case([](Float32Type) { return Format{Kind::TF32, 2}; })
      .Case([](Float8E4M3FNType) { return Format{Kind::F8F6F4, 0}; })
      .Case([](Float8E5M2Type) { return Format{Kind::F8F6F4, 1}; })
      .Default([](Type) { return std::nullopt; });
}

static llvm::Error checkTypes(const MmaShape &shape, const Target &target) {
  if (shape.scale)
    return checkMicroscaling("tcgen05", shape);
  if (!getFormat(shape.a) || !getFormat(shape.b) ||
      !areAlike(shape.a, shape.b) || !sumsIn32Bits(shape))
    return refuse("tcgen05 sums f16, bf16, f32 or fp8 in f32, or i8 in i32, "
                  "but this sums {0} by {1} in {2}; "
                  "use map_to_fma",
                  shape.a, shape.b, shape.accumulator);
  if (shape.a.isInteger() && target.generation == 103)
    return refuse("tcgen05 on {0} takes no integers; use mma_sync",
                  target.name);
  return checkDepth("tcgen05", kDepthBytes / getElementBytes(shape.a), shape.k);
}

/// "Instruction Descriptor". `scale` says which byte of a word has the
/// instruction's first scale.
static uint32_t describeInstruction(IssueOp op, const MmaShape &shape,
                                    int64_t rows, uint32_t scale) {
  auto getCode = [&](Type type) {
    return op.getPacked() ? 1 : getFormat(type, op.getIsUnsigned())->code;
  };
  uint32_t sum = shape.accumulator.isF32() ? 1 : 2;
  uint32_t bits =
      shape.scale
          ? scale << 4 | uint32_t(isa<Float8E8M0FNUType>(shape.scale)) << 23 |
                scale << 29
          : sum << 4;
  return bits | getCode(shape.a) << 7 | getCode(shape.b) << 10 |
         uint32_t(getMinorDim(op.getA()) == kRows) << 15 |
         uint32_t(getMinorDim(op.getB()) == kColumns) << 16 |
         uint32_t(shape.n / 8) << 17 | uint32_t(rows / 16) << 24;
}

/// Row `r` has its scales in lane `r % 32` of column `r / 32`, in each quarter
/// of the lanes.
static void storeScales(ThreadBuilder &b, IssueOp op,
                        const TensorColumns &columns, Value address) {
  std::array words = {b.unpackWords(op.getScales()[kRows]),
                      b.unpackWords(op.getScales()[kColumns])};
  b.when(b.isLess(b.getWarpId(), b.index(kQuarters)), [&] {
    Value own = getOwnQuarter(b, address);
    NVVM::Tcgen05FenceOp::create(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
    for (int64_t word = 0; word < columns.words; ++word)
      for (int side : {kRows, kColumns}) {
        SmallVector<Value> line;
        for (int64_t i = word; i < std::ssize(words[side]); i += columns.words)
          line.push_back(words[side][i]);
        line.resize(columns.perWord[side], b.i32(0));
        NVVM::Tcgen05StOp::create(
            b, /*unpack=*/false, NVVM::Tcgen05LdStShape::SHAPE_32X32B,
            locate(b, own, columns.locateScales(side, word)), b.joinRun(line),
            Value());
      }
    NVVM::Tcgen05WaitOp::create(b, NVVM::Tcgen05WaitKind::STORE);
    NVVM::Tcgen05FenceOp::create(b, NVVM::Tcgen05FenceKind::BEFORE_THREAD_SYNC);
  });
  BarrierOp::create(b);
}

static void issue(ThreadBuilder &b, IssueOp op, Value address) {
  roundWrittenOperands(op.getA(), op.getB());
  MmaShape shape = getMmaShape(op).asStored();
  TensorColumns columns(shape);
  if (shape.scale)
    storeScales(b, op, columns, address);
  NVVM::CTAGroupKind group = getCtaGroup(b.getKernel());
  int64_t rows = std::min(shape.m, kLanes) * (b.getKernel().getPairs() ? 2 : 1);
  auto collector = NVVM::Tcgen05MMACollectorOp::DISCARD;

  auto multiply = [&](int64_t row, int64_t k, Value lhs, Value rhs) {
    Value sum = locate(b, address, row / kLanes * shape.n);
    Value adds = k == 0 ? Value(op.getAdds())
                        : arith::ConstantOp::create(b, b.getBoolAttr(true));
    auto [word, byte] =
        std::div(shape.scale ? k / shape.group : 0, TensorColumns::kWordScales);
    Value instruction = b.i32(describeInstruction(op, shape, rows, byte));
    if (!shape.scale)
      return void(NVVM::Tcgen05MMAOp::create(
          b, getFormat(shape.a)->kind, group, collector, /*aShift=*/false, sum,
          lhs, rhs, instruction, adds, Value(), Value()));
    bool isOcp = isa<Float8E8M0FNUType>(shape.scale);
    NVVM::Tcgen05MMABlockScaleOp::create(
        b,
        !op.getPacked() ? NVVM::MMABlockScaleKind::MXF8F6F4
        : isOcp         ? NVVM::MMABlockScaleKind::MXF4
                        : NVVM::MMABlockScaleKind::MXF4NVF4,
        group,
        isOcp ? NVVM::Tcgen05MMABlockScale::BLOCK32
              : NVVM::Tcgen05MMABlockScale::BLOCK16,
        collector, sum, lhs, rhs, instruction, adds,
        locate(b, address, columns.locateScales(kRows, word)),
        locate(b, address, columns.locateScales(kColumns, word)));
  };
  asIssuer(b, [&] {
    AffineExpr zero = b.getAffineConstantExpr(0);
    Value lhs = describe(b, op.getA(), {zero, zero}, kColumns),
          rhs = describe(b, op.getB(), {zero, zero}, kRows);
    NVVM::Tcgen05FenceOp::create(b, NVVM::Tcgen05FenceKind::AFTER_THREAD_SYNC);
    for (int64_t k = 0; k < shape.k;
         k += kDepthBytes / getElementBytes(shape.a))
      for (int64_t row = 0; row < shape.m; row += kLanes)
        multiply(row, k, advance(b, lhs, op.getA(), {row, k}),
                 advance(b, rhs, op.getB(), {k, 0}));
  });
}

namespace {

struct Model : MatrixInstruction::ExternalModel<Model, Tcgen05Attr> {
  llvm::Expected<Layout> planAccumulator(Attribute, const MmaShape &shape,
                                         Coord warps,
                                         const Target &target) const {
    if (!target.tensorColumns)
      return refuse("{0} has no tcgen05", target.name);
    if (llvm::Error refusal = checkTypes(shape, target))
      return refusal;
    if (shape.m != kLanes &&
        (shape.scale || (shape.m != kLanes / 2 && shape.m != 2 * kLanes)))
      return refuse("tcgen05 takes a tile of {0} rows, but this has {1}",
                    shape.scale ? "scaled inputs of 128" : "64, 128 or 256",
                    shape.m);
    int64_t unit = std::lcm(shape.scale ? TensorColumns::kScaleRows : 16,
                            8 * warps[kColumns]);
    if (shape.n % unit || shape.n > kMaxColumns)
      return refuse("{0} warps across need a multiple of {1} columns, up to "
                    "{2}, but the tile has {3}",
                    warps[kColumns], unit, kMaxColumns, shape.n);
    int64_t allWarps = shape.m / kBandRows;
    if (warps[kRows] % kQuarters || allWarps % warps[kRows])
      return refuse("tcgen05 takes warps in groups of {0} down the rows, with "
                    "a power of two from {1} rows on for "
                    "each, but there are {2} for {3}",
                    kQuarters, kBandRows, warps[kRows], shape.m);
    if (int64_t columns = TensorColumns(shape).getCount();
        columns > target.tensorColumns)
      return refuse("this takes {0} columns of tensor memory, but {1} has {2}; "
                    "use a shorter step along K",
                    columns, target.name, target.tensorColumns);

    int64_t columns = shape.n / warps[kColumns];
    auto [own, others] =
        *splitDigits(getBands(shape.m), allWarps / warps[kRows]);
    Digits elements = {
        {2, kColumns, 1}, {2, kRows, 8}, {columns / 8, kColumns, 8}};
    Digits threads = {
        {4, kColumns, 2},
        {8, kRows, 1},
        {kQuarters, kRows, std::min(shape.m, kLanes) / kQuarters}};
    elements.append(own);
    threads.append(others);
    threads.push_back({warps[kColumns], kColumns, columns});
    return Layout(elements, threads);
  }

  /// Every warp has them all.
  Layout planScales(Attribute, const MmaShape &shape, Coord, int side,
                    const Target &) const {
    constexpr int64_t kEach = TensorColumns::kScaleRows;
    return Layout({{shape.k / shape.group, kColumns, 1},
                   {(side == kRows ? shape.m : shape.n) / kEach, kRows, kEach}},
                  {{kEach, kRows, 1}});
  }

  bool isAsynchronous(Attribute) const { return true; }

  bool needsRunsAlongK(Attribute, Type type, const Target &) const {
    return getElementBytes(type) != 2;
  }

  void lowerSums(Attribute, KernelOp kernel) const {
    lowerTensorMemory(kernel, issue);
  }
};

} // namespace

void attachTcgen05(MLIRContext &context) {
  Tcgen05Attr::attachInterface<Model>(context);
}

} // namespace heddle::nvidia
