#include "gpu/builder/KernelFrame.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

KernelFrame::KernelFrame(Program &program, Location loc,
                         ArrayRef<BlockLoop> loops)
    : program(program), space(program.getSizes()), b(loc.getContext()) {
  Coordinates counts;
  AffineExpr blocks = b.getAffineConstantExpr(1);
  for (const BlockLoop &loop : loops)
    blocks = blocks * counts.emplace_back(loop.extent.ceilDiv(loop.step));
  op = program.createKernel(loc, blocks);
  b.setInsertionPointToStart(op->getBody());

  auto coords = CoordsOp::create(
      b, loc, SmallVector<Type>(loops.size(), b.getIndexType()),
      gpu::BlockIdOp::create(b, loc, gpu::Dimension::x), getLaunchMap(counts),
      /*group=*/1);
  for (auto [loop, coord] : llvm::zip(loops, coords.getCoords())) {
    auto scaled = [&](int64_t by) -> Value {
      return affine::AffineApplyOp::create(b, loc, b.getAffineDimExpr(0) * by,
                                           ValueRange(coord));
    };
    Axis axis = {loop.extent, loop.step, scaled(loop.step)};
    // Tiling leaves out the offset of a loop with one iteration.
    AffineExpr counter = b.getAffineConstantExpr(0);
    if (loop.step == 1 && !axis.hasOneStep())
      counter = b.getAffineDimExpr(space.countAxes());
    else if (loop.counter && !axis.hasOneStep())
      counter = space.getPosition(space.addAxis(
          {.extent = loop.extent,
           .origin = loop.scale == 1 ? axis.origin
                                     : scaled(loop.step / loop.scale)}));
    if (loop.counter || axis.hasOneStep())
      axis.start = counter * loop.scale;
    if (loop.counter)
      space.name(loop.counter, counter);
    axes.push_back(space.addAxis(axis));
  }
  frame = {axes.end()[-2], axes.back()};
}

void KernelFrame::finish(ArrayRef<Output> outputs) {
  for (LoadOp load : collectGlobal<LoadOp>(*op))
    for (const Output &output : outputs)
      if (load.getWindow().getView().getBuffer() == output.storage.buffer)
        load.setOverwritten(true);
  program.add(std::move(op));
}

} // namespace heddle
