#include "gpu/analysis/Limits.h"

#include <numeric>

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// How threads share a tile when the schedule does not say.
static constexpr int64_t kDefaultThreads = 256, kDefaultThreadsAcross = 16;

static llvm::Expected<Layout> planThreadTiles(Coord threadTile,
                                              const MmaShape &shape) {
  if (shape.m % threadTile[kRows] || shape.n % threadTile[kColumns])
    return refuse("a thread's tile of {0}x{1} does not divide the block's tile "
                  "of {2}x{3}",
                  threadTile[kRows], threadTile[kColumns], shape.m, shape.n);
  return Layout::getBlocked(
      {shape.m, shape.n},
      {shape.m / threadTile[kRows], shape.n / threadTile[kColumns]}, kColumns,
      std::gcd(threadTile[kColumns], kChunkBytes / getElementBytes(shape.b)));
}

static llvm::Expected<Layout>
planLayout(MmaChoiceAttr choice, const MmaShape &shape, const Target &target) {
  if (shape.scale && usesFma(choice))
    return refuse("only a matrix instruction applies the scales of "
                  "'factor_scales in_instruction'; "
                  "apply transform.heddle.map_to_mma");
  if (!choice)
    return Layout::spread({shape.m, shape.n}, kColumns, /*run=*/1,
                          kDefaultThreads, kDefaultThreadsAcross);
  Coord sizes = {choice.getRows(), choice.getColumns()};
  if (isa<FmaAttr>(choice.getInstruction()))
    return planThreadTiles(sizes, shape);
  auto instruction = getModel<MatrixInstruction>(choice.getInstruction());
  if (!instruction)
    return instruction.takeError();
  return instruction->planAccumulator(shape, sizes, target);
}

bool hasMatrixInstruction(Type a, Type b, Type sum, const Target &target,
                          Type scale) {
  MLIRContext *context = a.getContext();
  // A tile and warps that suit them all.
  MmaShape shape = {128, 64,  128,   a,
                    b,   sum, scale, scale ? getMicroscalingGroup(scale) : 0};
  std::array<Attribute, 5> all = {
      WgmmaAttr::get(context), Tcgen05Attr::get(context),
      MmaSyncAttr::get(context), MfmaAttr::get(context),
      WmmaAttr::get(context)};
  return llvm::any_of(all, [&](Attribute instruction) {
    auto model =
        llvm::expectedToOptional(getModel<MatrixInstruction>(instruction));
    return model && llvm::expectedToOptional(
                        model->planAccumulator(shape, {4, 1}, target));
  });
}

bool keepsFewBits(MmaChoiceAttr choice, const MmaShape &shape,
                  const Target &target) {
  return !usesFma(choice) && shape.a.isFloat(8) && !shape.scale &&
         !sumsInTensorMemory(choice) && target.vendor == Vendor::NVIDIA;
}

llvm::Expected<Layout> planAccumulator(MmaChoiceAttr choice,
                                       const MmaShape &shape,
                                       const Target &target) {
  llvm::Expected<Layout> layout = planLayout(choice, shape, target);
  if (!layout)
    return layout;
  int64_t threads = llvm::alignTo(layout->getThreadCount(), target.warpSize);
  if (threads > target.maxThreads)
    return refuse("this takes {0} threads, but a block on {1} has at most {2}; "
                  "give each thread more work, or use a smaller tile",
                  threads, target.name, target.maxThreads);
  int64_t registers =
      layout->getElementCount() *
      (keepsFewBits(choice, shape, target) ? 2 : 1) *
      llvm::divideCeilSigned(getElementBytes(shape.accumulator), 4);
  if (llvm::Error refusal =
          checkRegisters(registers, getAvailableRegisters(target, threads)))
    return refusal;
  return layout;
}

llvm::Error checkWarps(int dim, int64_t warps, int64_t unit, int64_t size) {
  if (size % unit == 0)
    return llvm::Error::success();
  return refuse(
      "{0} warps {1} need a multiple of {2} {3}, but the tile has {4}", warps,
      dim == kRows ? "down" : "across", unit, dim == kRows ? "rows" : "columns",
      size);
}

llvm::Error checkDepth(StringRef instruction, int64_t depth, int64_t k) {
  if (k % depth == 0)
    return llvm::Error::success();
  return refuse("{0} needs a step along K that is a multiple of {1}, but it "
                "is {2}; choose one with transform.heddle.tile_k",
                instruction, depth, k);
}

llvm::Error checkMicroscaling(StringRef instruction, const MmaShape &shape) {
  auto isFp8 = llvm::IsaPred<Float8E4M3FNType, Float8E5M2Type>;
  bool isFp4 = isa<Float4E2M1FNType>(shape.a) && shape.a == shape.b;
  bool isOcp = isa<Float8E8M0FNUType>(shape.scale) &&
               (isFp4 || (isFp8(shape.a) && isFp8(shape.b)));
  if ((!isOcp && !(isFp4 && isa<Float8E4M3FNType>(shape.scale))) ||
      !shape.accumulator.isF32())
    return refuse("{0} cannot scale {1} and {2} by {3}", instruction, shape.a,
                  shape.b, shape.scale);
  // Scales go four to a register.
  return checkDepth(instruction, 128, shape.k);
}

TensorColumns::TensorColumns(const MmaShape &shape)
    : sum(llvm::divideCeilSigned(shape.m, kLanes) * shape.n),
      words(shape.scale ? shape.k / shape.group / kWordScales : 0),
      perWord({kLanes / kScaleRows,
               int64_t(llvm::alignTo(shape.n, kLanes)) / kScaleRows}) {}

int64_t getAvailableRegisters(const Target &target, int64_t threads) {
  return std::min(target.maxThreadRegisters,
                  target.maxBlockRegisters / threads);
}

llvm::Error checkRegisters(int64_t accumulators, int64_t available) {
  if (accumulators + kSpareRegisters <= available)
    return llvm::Error::success();
  return refuse("each thread needs {0} registers, {1} of them for "
                "accumulators, but can have {2}; use a smaller tile",
                accumulators + kSpareRegisters, accumulators, available);
}

llvm::Error checkStages(int64_t stages, int64_t stageBytes, int64_t otherBytes,
                        const Target &target) {
  int64_t needed = stages * stageBytes + otherBytes;
  if (needed <= target.maxSharedBytes)
    return llvm::Error::success();
  int64_t fitting = (target.maxSharedBytes - otherBytes) / stageBytes;
  return refuse("{0} {1} bytes of shared memory, but {2} has {3}; use {4}a "
                "smaller tile",
                stages == 1 ? "the promoted operands need"
                            : llvm::formatv("{0} stages need", stages).str(),
                needed, target.name, target.maxSharedBytes,
                fitting > 1 ? llvm::formatv("{0} stages or ", fitting).str()
                            : "");
}

bool hasUnalignedLoads(ViewAttr view, const Target &target) {
  if (target.vendor != Vendor::AMD || !view.isStrided() || view.getBounds())
    return false;
  int minor = view.getMinorDim();
  return view.getTileStride(minor) == 1 &&
         getConstant(view.getTileStride(1 - minor)) &&
         getConstant(view.getTileSize(minor)).value_or(0) *
                 getElementBytes(view.getElementType()) >=
             kChunkBytes;
}

llvm::Error checkEngine(Attribute engine, const Target &target) {
  if (isa<VectorAttr>(engine))
    return llvm::Error::success();
  auto model = getModel<CopyEngine>(engine);
  return model ? model->checkTarget(target) : model.takeError();
}

llvm::Error checkResultEngine(Attribute engine, const Target &target) {
  if (llvm::Error refusal = checkEngine(engine, target))
    return refusal;
  if (isa<VectorAttr>(engine) || isBulk(engine))
    return llvm::Error::success();
  return refuse("{0} only copies into shared memory; use vector",
                getHardwareName(engine));
}

llvm::Error checkOverlap(const Target &target) {
  if (target.vendor == Vendor::NVIDIA && target.generation >= 90)
    return llvm::Error::success();
  return refuse("{0} cannot launch a kernel before the last has ended",
                target.name);
}

llvm::Error checkCluster(ClusterChoiceAttr choice, const Target &target) {
  int64_t blocks = choice.getRows() * choice.getColumns();
  if (blocks <= target.maxClusterBlocks)
    return llvm::Error::success();
  return refuse("a cluster of {0}x{1} has {2} blocks, but {3} allows {4}",
                choice.getRows(), choice.getColumns(), blocks, target.name,
                target.maxClusterBlocks);
}

} // namespace heddle
