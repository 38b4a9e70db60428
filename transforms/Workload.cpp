#include "transforms/Workload.h"

#include "gpu/analysis/Sizes.h"
#include "transforms/FusionGroup.h"
#include "transforms/quantized/Inputs.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;

namespace heddle {

Value skipRearrangements(Value input) {
  Operation *producer = input.getDefiningOp();
  if (isa_and_present<tensor::CastOp, tensor::ExpandShapeOp,
                      tensor::ExtractSliceOp>(producer))
    return skipRearrangements(producer->getOperand(0));
  auto op = dyn_cast_if_present<linalg::LinalgOp>(producer);
  if (!op || op.getNumReductionLoops() > 0)
    return input;
  auto forwarded = dyn_cast<BlockArgument>(op.getBlock()->back().getOperand(
      cast<OpResult>(input).getResultNumber()));
  if (!forwarded || forwarded.getOwner() != op.getBlock())
    return input;
  return skipRearrangements(op.getMatchingOpOperand(forwarded)->get());
}

static int64_t getAlignment(Value input) {
  Value source = skipRearrangements(input);
  auto type = dyn_cast<ShapedType>(source.getType());
  if (!type || !type.hasRank() || type.getRank() < 2)
    return Workload::kCacheLineBytes;
  SmallVector<int64_t> pitches = {type.getShape().back()};
  if (auto memref = dyn_cast<MemRefType>(type); memref && memref.isStrided())
    pitches = memref.getStridesAndOffset().first;
  int64_t alignment = Workload::kCacheLineBytes;
  for (int64_t pitch : pitches)
    if (ShapedType::isStatic(pitch) && pitch != 1)
      alignment =
          std::gcd(alignment, pitch % alignment * tile::getElementBytes(type));
  // What another kernel leaves in the workspace has padded rows.
  return source.getDefiningOp<DestinationStyleOpInterface>()
             ? std::max(alignment, tile::kChunkBytes)
             : alignment;
}

/// The bound that the op's variant puts on a dynamic loop.
static std::optional<int64_t> findBound(linalg::LinalgOp op, unsigned loop) {
  auto function =
      isAtTopLevel(op) ? op->getParentOfType<func::FuncOp>() : nullptr;
  auto variant =
      function ? tile::getChoice<tile::VariantChoiceAttr>(function) : nullptr;
  std::optional<Sizes> sizes =
      variant ? Sizes::tryToInfer(function) : std::nullopt;
  if (sizes && llvm::is_contained(sizes->getExtents(op, loop),
                                  variant.getSize().getResult(0)))
    return variant.getBound();
  return std::nullopt;
}

static int64_t countEpilogueOps(const Contraction &contraction) {
  if (!contraction.op.hasPureTensorSemantics())
    return 0;
  int64_t count = 0;
  for (Operation *member : FusionGroup::around(contraction).ops)
    if (member != contraction.op)
      for (Operation &op :
           cast<linalg::LinalgOp>(member).getBlock()->without_terminator())
        count += !isa<CastOpInterface, arith::ConstantOp>(op);
  return count;
}

static int64_t multiply(int64_t lhs, int64_t rhs) {
  int64_t product = 0;
  return llvm::MulOverflow(lhs, rhs, product) ? INT64_MAX : product;
}

Workload Workload::of(const Contraction &contraction) {
  linalg::LinalgOp op = contraction.op;
  Workload work;
  work.depth.value = tile::getElementBytes(op->getOperandTypes()[0]);
  for (auto [loop, range] : llvm::enumerate(op.getStaticLoopRanges())) {
    Size &size = loop == contraction.reductionLoop                 ? work.depth
                 : int(loop) == contraction.tileLoops[tile::kRows] ? work.rows
                 : int(loop) == contraction.tileLoops[tile::kColumns]
                     ? work.columns
                     : work.batches;
    bool isDynamic = ShapedType::isDynamic(range);
    size.isDynamic |= isDynamic;
    size.value = multiply(
        size.value, isDynamic ? findBound(op, loop).value_or(kLarge) : range);
  }
  work.epilogue = countEpilogueOps(contraction);
  for (unsigned input : {0, 1}) {
    std::optional<Lookup> lookup = findLookup(contraction, input);
    work.alignments[input] =
        getAlignment(lookup ? lookup->table : op->getOperand(input));
    work.lookups[input] =
        lookup && lookup->side % Lookup::kLongestTile == 0 ? lookup->side : 0;
  }
  return work;
}

int64_t Workload::countTiles(tile::Coord tile) const {
  return multiply(
      batches.value,
      multiply(llvm::divideCeilSigned(rows.value, tile[tile::kRows]),
               llvm::divideCeilSigned(columns.value, tile[tile::kColumns])));
}

} // namespace heddle
