#include "gpu/amd/MatrixCores.h"

#include "gpu/analysis/Limits.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle::amd {

using enum Family;
using enum Input;

/// For each type, the deepest comes first.
// clang-format off
static constexpr Instruction kInstructions[] = {
    {"rocdl.mfma.f32.16x16x4f32",       F32,  F32, 16,   4, Packing::F32,  CDNA2, CDNA4},
    {"rocdl.mfma.f32.16x16x32.f16",     F16,  F16, 16,  32, Packing::F16,  CDNA4, CDNA4},
    {"rocdl.mfma.f32.16x16x16f16",      F16,  F16, 16,  16, Packing::F16,  CDNA2, CDNA4},
    {"rocdl.mfma.f32.16x16x32.bf16",    BF16, BF16, 16, 32, Packing::BF16, CDNA4, CDNA4},
    {"rocdl.mfma.f32.16x16x16bf16.1k",  BF16, BF16, 16, 16, Packing::I16,  CDNA2, CDNA4},
    {"rocdl.mfma.i32.16x16x64.i8",      I8,   I8, 16,   64, Packing::I32,  CDNA4, CDNA4},
    {"rocdl.mfma.i32.16x16x32.i8",      I8,   I8, 16,   32, Packing::I64,  CDNA3, CDNA4},
    {"rocdl.mfma.i32.16x16x16i8",       I8,   I8, 16,   16, Packing::I32,  CDNA2, CDNA2},
    {"rocdl.mfma.scale.f32.16x16x128.f8f6f4", FP4, FP4, 16,  64, Packing::I32, CDNA4, CDNA4},
    {"rocdl.mfma.scale.f32.16x16x128.f8f6f4", FP8, FP8, 16, 128, Packing::I32, CDNA4, CDNA4},
    {"rocdl.mfma.scale.f32.16x16x128.f8f6f4", FP8, BF8, 16, 128, Packing::I32, CDNA4, CDNA4},
    {"rocdl.mfma.scale.f32.16x16x128.f8f6f4", BF8, FP8, 16, 128, Packing::I32, CDNA4, CDNA4},
    {"rocdl.mfma.scale.f32.16x16x128.f8f6f4", BF8, BF8, 16, 128, Packing::I32, CDNA4, CDNA4},
    {"rocdl.mfma.f32.16x16x32.fp8.fp8", FP8,  FP8, 16,  32, Packing::I64,  CDNA3, CDNA4},
    {"rocdl.mfma.f32.16x16x32.fp8.bf8", FP8,  BF8, 16,  32, Packing::I64,  CDNA3, CDNA4},
    {"rocdl.mfma.f32.16x16x32.bf8.fp8", BF8,  FP8, 16,  32, Packing::I64,  CDNA3, CDNA4},
    {"rocdl.mfma.f32.16x16x32.bf8.bf8", BF8,  BF8, 16,  32, Packing::I64,  CDNA3, CDNA4},

    {"rocdl.mfma.f32.32x32x2f32",       F32,  F32,  32,  2, Packing::F32,  CDNA2, CDNA4},
    {"rocdl.mfma.f32.32x32x16.f16",     F16,  F16,  32, 16, Packing::F16,  CDNA4, CDNA4},
    {"rocdl.mfma.f32.32x32x8f16",       F16,  F16,  32,  8, Packing::F16,  CDNA2, CDNA4},
    {"rocdl.mfma.f32.32x32x16.bf16",    BF16, BF16, 32, 16, Packing::BF16, CDNA4, CDNA4},
    {"rocdl.mfma.f32.32x32x8bf16.1k",   BF16, BF16, 32,  8, Packing::I16,  CDNA2, CDNA4},
    {"rocdl.mfma.i32.32x32x32.i8",      I8,   I8,   32, 32, Packing::I32,  CDNA4, CDNA4},
    {"rocdl.mfma.i32.32x32x16.i8",      I8,   I8,   32, 16, Packing::I64,  CDNA3, CDNA4},
    {"rocdl.mfma.i32.32x32x8i8",        I8,   I8,   32,  8, Packing::I32,  CDNA2, CDNA2},

    {"rocdl.wmma.f32.16x16x16.f16",     F16,  F16, 16,  16, Packing::F16,  RDNA3, RDNA4},
    {"rocdl.wmma.f32.16x16x16.bf16",    BF16, BF16, 16, 16, Packing::I16,  RDNA3, RDNA4},
    {"rocdl.wmma.i32.16x16x16.iu8",     I8,   I8, 16,   16, Packing::I32,  RDNA3, RDNA4},
    {"rocdl.wmma.f32.16x16x16.fp8_fp8", FP8,  FP8, 16,  16, Packing::I32,  RDNA4, RDNA4},
    {"rocdl.wmma.f32.16x16x16.fp8_bf8", FP8,  BF8, 16,  16, Packing::I32,  RDNA4, RDNA4},
    {"rocdl.wmma.f32.16x16x16.bf8_fp8", BF8,  FP8, 16,  16, Packing::I32,  RDNA4, RDNA4},
    {"rocdl.wmma.f32.16x16x16.bf8_bf8", BF8,  BF8, 16,  16, Packing::I32,  RDNA4, RDNA4},
};
// clang-format on

Family getFamily(const Target &target) {
  return target.generation >= 1200   ? RDNA4
         : target.generation >= 1100 ? RDNA3
         : target.generation >= 950  ? CDNA4
         : target.generation >= 940  ? CDNA3
                                     : CDNA2;
}

static Type getType(Input input, Family family, MLIRContext *context) {
  Builder b(context);
  // CDNA3's 8-bit floats came before the OCP's standard, and differ from it.
  bool isFnuz = family == CDNA3;
  switch (input) {
  case F32:
    return b.getF32Type();
  case F16:
    return b.getF16Type();
  case BF16:
    return b.getBF16Type();
  case I8:
    return b.getI8Type();
  case FP4:
    return b.getType<Float4E2M1FNType>();
  case FP8:
    return isFnuz ? Type(b.getType<Float8E4M3FNUZType>())
                  : b.getType<Float8E4M3FNType>();
  case BF8:
    return isFnuz ? Type(b.getType<Float8E5M2FNUZType>())
                  : b.getType<Float8E5M2Type>();
  }
  llvm_unreachable("every input has a case");
}

static llvm::Expected<const Instruction *>
findInstruction(const MmaShape &shape, const Target &target, int64_t side) {
  Family family = getFamily(target);
  MLIRContext *context = shape.a.getContext();
  const Instruction *shallowest = nullptr;
  SetVector<Type> known;
  for (const Instruction &row : kInstructions) {
    if (family < row.oldest || row.newest < family || row.side != side ||
        (shape.scale ? !row.isScaled() : row.first == FP4))
      continue;
    Type first = getType(row.first, family, context);
    known.insert(first);
    if (!sumsIn32Bits(shape) || first != shape.b ||
        getType(row.second, family, context) != shape.a)
      continue;
    if (shape.k % row.depth == 0)
      return &row;
    shallowest = &row;
  }
  StringRef name = side == 32 ? "mfma32" : hasMfma(family) ? "mfma" : "wmma";
  if (shallowest)
    return checkDepth(name, shallowest->depth, shape.k);
  return refuse("{0} on {1} multiplies like types ({2}) and sums in f32 or "
                "i32, but this sums {3} by {4} in {5}; use {6}",
                name, target.name, llvm::make_range(known.begin(), known.end()),
                shape.a, shape.b, shape.accumulator,
                side == 32 ? "mfma" : "map_to_fma");
}

llvm::Expected<ProductPlan> ProductPlan::create(const MmaShape &whole,
                                                Coord waves,
                                                const Target &target,
                                                int64_t side) {
  if (whole.scale && side == 32)
    return refuse("mfma32 applies no scales; use mfma");
  if (whole.scale &&
      (getFamily(target) != CDNA4 || !isa<Float8E8M0FNUType>(whole.scale)))
    return refuse("no instruction of {0} applies scales of {1}", target.name,
                  whole.scale);
  MmaShape shape = whole.asStored();
  ProductPlan plan;
  if (llvm::Error refusal =
          findInstruction(shape, target, side).moveInto(plan.instruction))
    return refusal;
  plan.family = getFamily(target);
  plan.tileShape = {shape.m, shape.n};
  plan.waves = waves;
  for (int dim : {kRows, kColumns})
    if (llvm::Error refusal =
            checkWarps(dim, waves[dim], waves[dim] * side, plan.tileShape[dim]))
      return refusal;

  // The deepest instruction takes two runs from a lane.
  plan.runLength =
      plan.instruction->isScaled() ? kChunkBytes : plan.getLaneDepth();
  while (plan.runLength * getElementBytes(shape.a) < kChunkBytes &&
         shape.k % (2 * plan.runLength * plan.getSharers()) == 0)
    plan.runLength *= 2;
  return plan;
}

int64_t ProductPlan::getSharers() const {
  // On RDNA3 both halves of a wave hold the whole operand.
  return family == RDNA3 ? 1 : getGroups();
}

Layout ProductPlan::getAccumulatorLayout() const {
  int64_t groups = getGroups(), run = getResultRun();
  Coord span = {waves[kRows] * getSide(), waves[kColumns] * getSide()};
  return Layout(
      {{run, kColumns, 1},
       {getSide() / (groups * run), kColumns, groups * run},
       {tileShape[kColumns] / span[kColumns], kColumns, span[kColumns]},
       {tileShape[kRows] / span[kRows], kRows, span[kRows]}},
      {{getSide(), kRows, 1},
       {groups, kColumns, run},
       {waves[kColumns], kColumns, getSide()},
       {waves[kRows], kRows, getSide()}});
}

Layout ProductPlan::getScaleLayout(int side, int64_t groups) const {
  int64_t span = waves[side] * getSide();
  return Layout({{groups / getSharers(), kColumns, getSharers()},
                 {tileShape[side] / span, kRows, span}},
                {{getSide(), kRows, 1},
                 {getSharers(), kColumns, 1},
                 {waves[kColumns], kRows, side == kColumns ? getSide() : 0},
                 {waves[kRows], kRows, side == kRows ? getSide() : 0}});
}

void ProductPlan::takeRunsOfAccumulator() {
  runLength = family == RDNA3 ? getSide() : getResultRun();
}

Layout ProductPlan::getHeldLayout(int64_t k) const {
  int64_t run = getResultRun(), stretch = getGroups() * run,
          span = waves[kRows] * getSide();
  return Layout({{run, kColumns, 1},
                 {k / stretch, kColumns, stretch},
                 {tileShape[kRows] / span, kRows, span}},
                {{getSide(), kRows, 1},
                 {getGroups(), kColumns, run},
                 {waves[kColumns], kColumns, 0},
                 {waves[kRows], kRows, getSide()}});
}

Layout ProductPlan::getOperandLayout(int kDim) const {
  int dim = 1 - kDim;
  Digits threads = {{getSide(), dim, 1}};
  // RDNA3 deals the results to the two halves of a wave one at a time. Giving
  // it B's columns in the order 0 4 1 5 2 6 3 7 makes that four at a time.
  if (family == RDNA3 && dim == kColumns)
    threads = {{2, dim, 4}, {4, dim, 1}, {2, dim, 8}};
  threads.push_back(family == RDNA3 ? Digit{2, kDim, 0}
                                    : Digit{getSharers(), kDim, runLength});
  for (int along : {kColumns, kRows})
    threads.push_back({waves[along], along, along == dim ? getSide() : 0});
  int64_t span = waves[dim] * getSide();
  return Layout({{runLength, kDim, 1}, {tileShape[dim] / span, dim, span}},
                threads);
}

} // namespace heddle::amd
