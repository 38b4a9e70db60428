// transform.heddle.pick_tile
//
// The estimate only has to rank a few tiles, so it has few terms. Its unit of
// time is the byte: as long as one multiprocessor takes to copy one from L2. On
// Hopper, a microsecond is about 80,000 of them.
//
// The constants are fitted to the times of many tiles on an H200.
// docs/performance.md has the comparison.

#include "transforms/Step.h"
#include "transforms/Workload.h"

#include <cmath>

using namespace mlir;

namespace heddle {
namespace {

/// The numbers that start a row of the table.
struct Candidate {
  int64_t rows, columns, clusterBlocks, teams;
};

struct Machine {
  int64_t multiprocessors, balance;
};

} // namespace

/// How many times as long a byte takes if its row starts inside a cache line,
/// and if every multiprocessor fetches it from memory at once.
static constexpr double kMisalignedByte = 1.6, kMemoryByte = 5;
/// The share of the copies' time that the products cannot hide.
static constexpr double kExposedCopies = 1.0 / 40;
/// The epilogue, for each element of a tile, and for each operation on it.
static constexpr double kElement = 5, kOperation = 0.3;
/// Forming clusters, and launching the kernel that adds the parts of K.
static constexpr double kClusters = 100e3, kSecondKernel = 160e3;

/// A tile that spans two looked-up parts of an input makes a copy of all of it.
static constexpr double kSpansLookups = 1e3;

static constexpr int64_t kMaxParts = 64;
/// A part that is shorter does not fill a pipeline.
static constexpr int64_t kMinPartBytes = 1024;
/// A dynamic K is seldom as long as a dynamic M can be.
static constexpr int64_t kDynamicDepthBytes = 8192;

static double estimateTime(const Workload &work, Candidate tile, int64_t parts,
                           Machine machine) {
  double clusters =
      double(work.countTiles({tile.rows * tile.clusterBlocks, tile.columns})) *
      double(parts);
  auto perWave = double(
      std::max<int64_t>(machine.multiprocessors / tile.clusterBlocks, 1));
  double earlyWaves = std::ceil(clusters / perWave) - 1;

  // Rows that are too badly aligned for a copy engine are repacked.
  auto getByteTime = [](int64_t alignment) {
    return alignment < tile::kChunkBytes ||
                   alignment == Workload::kCacheLineBytes
               ? 1
               : kMisalignedByte;
  };
  auto elements = double(tile.rows * tile.columns);
  double products = elements / double(machine.balance);
  double copies = double(tile.rows) * getByteTime(work.alignments[0]) +
                  double(tile.columns) * getByteTime(work.alignments[1]) /
                      double(tile.clusterBlocks);
  auto depth = double(llvm::alignTo(llvm::divideCeil(work.depth.value, parts),
                                    Workload::kCacheLineBytes));
  // A cluster spares L2 a load, but each block still has to take the bytes in.
  auto intake = double(tile.rows + tile.columns);
  double sum =
      depth * (std::max({products, copies, intake}) + copies * kExposedCopies);
  double operations = parts == 1 ? double(work.epilogue) : 0;
  double whole = sum + elements * (kElement + operations * kOperation);
  // A tile starts as soon as both the matrix units and a team are free.
  double early = earlyWaves * std::max(sum, whole / double(tile.teams));

  // The inputs come from memory once, whatever the tile.
  auto rows = double(work.rows.value), columns = double(work.columns.value);
  double share = double(work.batches.value) / double(machine.multiprocessors);
  double memory =
      share * (rows + columns) * double(work.depth.value) * kMemoryByte;

  // The last wave may be too small to keep memory busy.
  double earlyMemory = memory * earlyWaves * perWave / clusters;
  double time =
      std::hypot(early, earlyMemory) + std::hypot(whole, memory - earlyMemory);
  if (tile.clusterBlocks > 1)
    time += kClusters;
  // Each partial sum is stored and loaded, in four bytes.
  if (parts > 1)
    time += kSecondKernel +
            share * rows * columns * double(parts) * 2 * 4 * kMemoryByte;
  return work.lookups[0] % tile.rows || work.lookups[1] % tile.columns
             ? time * kSpansLookups
             : time;
}

static SmallVector<int64_t> getNumbers(Attribute row) {
  return extractFromIntegerArrayAttr<int64_t>(row);
}

LogicalResult PickTileOp::verify() {
  if (getTable().empty())
    return emitOpError("needs at least one row to pick");
  size_t known = getTeams() ? 4 : 3;
  if (getRow().size() < known)
    return emitOpError("needs results for the parts, the rows, the columns")
           << (getTeams() ? ", the cluster and the teams" : " and the cluster");
  for (Attribute row : getTable()) {
    SmallVector<int64_t> numbers = getNumbers(row);
    if (numbers.size() != getRow().size())
      return emitOpError() << "returns rows of " << getRow().size()
                           << " numbers, but its table has " << row;
    if (failed(
            verifySizes(*this, ArrayRef(numbers).take_front(known), {}, known)))
      return failure();
  }
  return success();
}

StepResult PickTileOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &results,
                             transform::TransformState &state) {
  SmallVector<Contraction> contractions;
  if (StepResult result =
          getContractions(*this, getTarget(), state, acceptAny, contractions);
      !result.succeeded())
    return result;

  Machine machine = {int64_t(getMultiprocessors()), int64_t(getBalance())};
  SmallVector<SmallVector<Attribute>> picks(getNumResults());
  for (const Contraction &contraction : contractions) {
    Workload work = Workload::of(contraction);
    if (work.depth.isDynamic)
      work.depth.value = std::min(work.depth.value, kDynamicDepthBytes);
    int64_t mostParts =
        std::clamp<int64_t>(work.depth.value / kMinPartBytes, 1, kMaxParts);

    double least = INFINITY;
    SmallVector<int64_t> best;
    for (Attribute row : getTable()) {
      SmallVector<int64_t> numbers = getNumbers(row);
      for (int64_t parts = 1; parts <= mostParts; ++parts) {
        double time = estimateTime(
            work,
            {numbers[0], numbers[1], numbers[2], getTeams() ? numbers[3] : 1},
            parts, machine);
        if (time >= least)
          continue;
        least = time;
        best = {parts};
        best.append(numbers);
      }
    }
    for (auto [pick, number] : llvm::zip_equal(picks, best))
      pick.push_back(rewriter.getI64IntegerAttr(number));
  }
  for (auto [result, pick] : llvm::zip_equal(getResults(), picks))
    results.setParams(result, pick);
  return StepResult::success();
}

} // namespace heddle
