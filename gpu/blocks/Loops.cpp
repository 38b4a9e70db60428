#include "gpu/blocks/Loops.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace heddle::tile {

/// Does the work of turn `k` at `b`, if the loop has such a turn.
static void doIfInRange(ImplicitLocOpBuilder &b, scf::ForOp loop,
                        const EarlyWork &work, Value k) {
  ImplicitLocOpBuilder inner = ifLess(b, k, loop.getUpperBound());
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), k);
  for (Operation *op : work.ops)
    inner.clone(*op, mapping);
}

void runAhead(scf::ForOp loop, const EarlyWork &work, Location loc) {
  ImplicitLocOpBuilder b(loc, loop);
  Value first = loop.getLowerBound(), k = loop.getInductionVar();
  int64_t lead = work.turns * *getConstantIntValue(loop.getStep());
  if (work.turns > 1) {
    Value end = b.createOrFold<arith::AddIOp>(
        first, arith::ConstantIndexOp::create(b, lead));
    auto prologue = scf::ForOp::create(b, first, end, loop.getStep());
    b.setInsertionPointToStart(prologue.getBody());
    first = prologue.getInductionVar();
  }
  doIfInRange(b, loop, work, first);

  b.setInsertionPoint(work.isRepeatedAtEnd
                          ? &loop.getBody()->front()
                          : work.getSuccessor(work.ops.back()));
  Value later = affine::AffineApplyOp::create(b, b.getAffineDimExpr(0) + lead,
                                              ValueRange(k));
  if (work.isRepeatedAtEnd) {
    Value isTurn = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, later,
                                         loop.getUpperBound());
    IRMapping mapping;
    mapping.map(k, arith::SelectOp::create(b, isTurn, later, k));
    for (Operation *op : work.ops)
      OpBuilder(work.getSuccessor(op)).clone(*op, mapping);
  } else {
    doIfInRange(b, loop, work, later);
  }
  eraseSlice(work.ops);
}

} // namespace heddle::tile
