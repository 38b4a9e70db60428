// An asynchronous instruction can ignore what its accumulator holds, but only
// if that is known where it is emitted. So a sum that starts from zero has its
// first step taken out of the loop, and nothing clears the registers. The steps
// that stay in the loop then all have a step before them to release.

#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

static bool sumsFromZero(scf::ForOp loop) {
  return llvm::any_of(loop.getOps<MmaOp>(), [&](MmaOp mma) {
    auto carried = dyn_cast<BlockArgument>(mma.getAccumulator());
    return mma.getAsync() && carried &&
           isZeros(loop.getTiedLoopInit(carried)->get());
  });
}

LogicalResult peelFirstStep(KernelOp kernel, const Target &) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    std::optional<APInt> steps = loop.getStaticTripCount();
    if (!steps || steps->isZero() || !sumsFromZero(loop))
      continue;
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), loop.getLowerBound());
    mapping.map(loop.getRegionIterArgs(), loop.getInitArgs());
    for (Operation &op : loop.getBody()->without_terminator())
      b.clone(op, mapping);
    for (auto [init, next] :
         llvm::zip(loop.getInitArgsMutable(), loop.getYieldedValues()))
      init.set(mapping.lookupOrDefault(next));
    loop.setLowerBound(
        b.createOrFold<arith::AddIOp>(loop.getLowerBound(), loop.getStep()));
  }
  return success();
}

} // namespace heddle::tile
