// The grid shrinks to a block for each multiprocessor, and what a block did
// becomes the body of a loop. Rings stay outside it, and so carry over from one
// tile to the next.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult persist(KernelOp kernel, const Target &) {
  auto choice = takeChoice<PersistChoiceAttr>(kernel);
  if (!choice)
    return success();
  CoordsOp coords = *kernel.getOps<CoordsOp>().begin();
  ImplicitLocOpBuilder b(choice.getStep(), coords);
  AffineExpr tiles = kernel.getClusters().getResult(0);
  int64_t blocks = kernel.getClusterBlocks();

  Value end = materialize(b, b.getLoc(), tiles);
  Value clusters = affine::AffineApplyOp::create(
      b, b.getAffineDimExpr(0).floorDiv(blocks),
      ValueRange(gpu::GridDimOp::create(b, gpu::Dimension::x)));
  auto loop = scf::ForOp::create(b, coords.getIndex(), end, clusters);
  loop.getBody()->getOperations().splice(
      loop.getBody()->begin(), kernel.getBody()->getOperations(),
      coords->getIterator(), kernel.getBody()->end());
  coords.getIndexMutable().set(loop.getInductionVar());
  coords.setGroup(choice.getGroup());

  kernel.setClusters(getLaunchMap(
      {tiles, b.getAffineSymbolExpr(kMultiprocessorsSymbol).ceilDiv(blocks)}));
  return success();
}

} // namespace heddle::tile
