// The hardware steps that take a grid: transform.heddle.alternate_tiles,
// cluster, fetch_ahead, overlap_launches, persist, stage_result and stream_k.

#include "gpu/analysis/Grid.h"
#include "gpu/analysis/Limits.h"
#include "transforms/Step.h"

using namespace mlir;
using transform::TransformResults, transform::TransformRewriter,
    transform::TransformState;

namespace heddle {

static llvm::Error checkIsGrid(Operation *op) {
  return Grid::analyze(op).takeError();
}

template <typename Choice>
static StepResult record(Operation *step, TransformRewriter &rewriter,
                         TransformState &state, Choice choice,
                         TargetCheck checkTarget = nullptr) {
  return recordChoice(step, rewriter, state, Choice::kName, choice, checkIsGrid,
                      checkTarget);
}

StepResult AlternateTilesOp::apply(TransformRewriter &rewriter,
                                   TransformResults &, TransformState &state) {
  if (Value count = getTeams()) {
    SmallVector<int64_t> teams;
    if (StepResult result =
            resolveSizes(*this, ShapedType::kDynamic, count, state, teams);
        !result.succeeded() || teams[0] == 1)
      return result;
    if (teams[0] != 2)
      return emitSilenceableError()
             << "a block has 1 team or 2, but this asks for " << teams[0];
  }
  return record(*this, rewriter, state,
                rewriter.getAttr<tile::AlternateChoiceAttr>(getLoc()));
}

LogicalResult ClusterOp::verify() { return verifySizes(*this, 2); }

StepResult ClusterOp::apply(TransformRewriter &rewriter, TransformResults &,
                            TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice =
      rewriter.getAttr<tile::ClusterChoiceAttr>(sizes[0], sizes[1], getLoc());
  return record(*this, rewriter, state, choice,
                [&](Operation *, const Target &target) {
                  return checkCluster(choice, target);
                });
}

StepResult FetchAheadOp::apply(TransformRewriter &rewriter, TransformResults &,
                               TransformState &state) {
  return record(*this, rewriter, state,
                rewriter.getAttr<tile::FetchChoiceAttr>(getLoc()));
}

StepResult OverlapLaunchesOp::apply(TransformRewriter &rewriter,
                                    TransformResults &, TransformState &state) {
  return record(
      *this, rewriter, state,
      rewriter.getAttr<tile::OverlapChoiceAttr>(getLoc()),
      [](Operation *, const Target &target) { return checkOverlap(target); });
}

LogicalResult PersistOp::verify() { return verifySizes(*this, 1); }

StepResult PersistOp::apply(TransformRewriter &rewriter, TransformResults &,
                            TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  return record(*this, rewriter, state,
                rewriter.getAttr<tile::PersistChoiceAttr>(sizes[0], getLoc()));
}

LogicalResult StageResultOp::verify() {
  return verifyEngine(*this, getEngine());
}

StepResult StageResultOp::apply(TransformRewriter &rewriter, TransformResults &,
                                TransformState &state) {
  Attribute engine = tile::lookupEngine(getContext(), getEngine());
  return record(*this, rewriter, state,
                rewriter.getAttr<tile::StageChoiceAttr>(engine, getLoc()),
                [&](Operation *, const Target &target) {
                  return checkResultEngine(engine, target);
                });
}

StepResult StreamKOp::apply(TransformRewriter &rewriter, TransformResults &,
                            TransformState &state) {
  return record(*this, rewriter, state,
                rewriter.getAttr<tile::StreamChoiceAttr>(getLoc()));
}

} // namespace heddle
