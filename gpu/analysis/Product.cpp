#include "gpu/analysis/Product.h"

using namespace mlir;

namespace heddle {

/// With fewer channels in and out, as in a depthwise convolution, a matrix unit
/// has nothing to add.
static constexpr int64_t kFewestChannelPairs = 8;

static bool hasDimension(AffineMap map, unsigned loop) {
  return llvm::is_contained(map.getResults(),
                            getAffineDimExpr(loop, map.getContext()));
}

llvm::Expected<Product> Product::analyze(Operation *op) {
  auto reject = [&](StringRef reason) {
    return refuse("this {0} {1}", op->getName().getStringRef(), reason);
  };
  Product product;
  product.op = dyn_cast<linalg::LinalgOp>(op);
  bool isUnsigned = false;
  if (!product.op || product.op.getNumDpsInputs() != 2 ||
      product.op.getNumDpsInits() != 1 ||
      !isMultiplyAdd(*product.op.getBlock(), isUnsigned) ||
      !llvm::all_of(product.op.getBlock()->getArgumentTypes(),
                    [](Type type) { return type.isIntOrFloat(); }) ||
      product.op.hasIndexSemantics())
    return reject("does not add up products of two inputs");

  SmallVector<AffineMap> &maps = product.maps =
      product.op.getIndexingMapsArray();
  SmallVector<int64_t> ranges = product.op.getStaticLoopRanges();
  SmallVector<unsigned> reduced;
  product.op.getReductionDims(reduced);
  for (unsigned loop : reduced) {
    bool isPlain = hasDimension(maps[0], loop) && hasDimension(maps[1], loop);
    if (ranges[loop] == 1 && !isPlain) {
      for (AffineMap &map : maps)
        map = map.replace(getAffineDimExpr(loop, map.getContext()),
                          getAffineConstantExpr(0, map.getContext()),
                          map.getNumDims(), 0);
      continue;
    }
    if (!maps[0].isFunctionOfDim(loop) || !maps[1].isFunctionOfDim(loop) ||
        maps[2].isFunctionOfDim(loop))
      return reject("sums along a dimension of only one input");
    product.depth.push_back(loop);
  }
  if (!maps[2].isProjectedPermutation() ||
      maps[2].getNumResults() != product.op.getNumParallelLoops())
    return reject("computes its result's indices");
  for (AffineExpr index : maps[2].getResults()) {
    unsigned loop = cast<AffineDimExpr>(index).getPosition();
    bool inSecond = maps[1].isFunctionOfDim(loop);
    (maps[0].isFunctionOfDim(loop) == inSecond ? product.batches
                                               : product.sides[inSecond])
        .push_back(loop);
  }
  if (product.sides[0].empty() || product.sides[1].empty() ||
      llvm::is_contained(ranges, 0))
    return reject("has an input with no dimension of its own");

  // As an unsigned number, a dynamic size is large.
  uint64_t channels = 0;
  for (unsigned loop : product.depth)
    if (hasDimension(maps[0], loop) && hasDimension(maps[1], loop) &&
        uint64_t(ranges[loop]) > channels)
      channels = ranges[product.channels = loop];
  for (int input : {1, 0})
    if (!maps[input].isProjectedPermutation(/*allowZeroInResults=*/true))
      product.windowed = input;
  if (product.windowed >= 0)
    for (unsigned loop : product.sides[1 - product.windowed])
      channels = llvm::SaturatingMultiply<uint64_t>(channels, ranges[loop]);
  if (channels < (product.windowed >= 0 ? kFewestChannelPairs : 1))
    return reject("has too few channels for a matrix unit");
  return product;
}

bool Product::matches(Operation *op) {
  return isa_and_present<linalg::LinalgOp>(op) &&
         !llvm::errorToBool(analyze(op).takeError());
}

bool readsWindows(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && generic.isSingleInputOutput() &&
         generic.isAllParallelLoops() &&
         llvm::hasSingleElement(*generic.getBody()) &&
         !generic.getIndexingMapsArray()[0].isProjectedPermutation(
             /*allowZeroInResults=*/true);
}

} // namespace heddle
