// The hardware steps that take a K loop: transform.heddle.pipeline,
// specialize_warps, stagger_warps, skip_masked and overlap_products.

#include "gpu/analysis/Limits.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

static llvm::Error checkIsKLoop(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (loop && llvm::any_of(llvm::make_pointer_range(*loop.getBody()),
                           Contraction::matches))
    return llvm::Error::success();
  if (loop)
    return refuse(
        "only the K loop of a contraction copies to shared memory, and "
        "this loop holds no contraction");
  return refuse("expected the loop that transform.heddle.tile_k returns, but "
                "found {0}",
                op->getName().getStringRef());
}

template <typename Engine>
static bool has(const Target &target, MLIRContext *context) {
  return !llvm::errorToBool(checkEngine(Engine::get(context), target));
}

static bool isQueued(Value operand) {
  Operation *alloc = operand.getDefiningOp<bufferization::AllocTensorOp>();
  auto copy = alloc ? tile::getChoice<tile::CopyChoiceAttr>(alloc) : nullptr;
  // Only the builder knows the size of what an operand is unpacked from.
  return copy && tile::isAsynchronous(copy) &&
         !tile::getChoice<tile::UnpackChoiceAttr>(alloc);
}

/// The shared memory that one step's asynchronous copies take, of those that
/// the script has chosen so far.
static llvm::Expected<int64_t> getStageBytes(scf::ForOp loop) {
  int64_t bytes = 0;
  DenseSet<Value> counted;
  auto takesMemory = [&](Value input) {
    return isQueued(input) && counted.insert(input).second;
  };
  for (auto op : loop.getOps<linalg::LinalgOp>()) {
    std::optional<Contraction> contraction =
        llvm::expectedToOptional(Contraction::analyze(op));
    if (!contraction)
      continue;
    llvm::Expected<tile::MmaShape> shape = contraction->getStepShape();
    if (!shape)
      return shape.takeError();
    *shape = shape->asStored();
    // A pair of blocks would have half of the second input each.
    if (const Target *target = Target::of(loop);
        target && target->tensorColumns)
      shape->n /= 2;
    // A fused product's first input is the same in every step.
    if (!tile::getChoice<tile::OnlineChoiceAttr>(op) &&
        takesMemory(op->getOperand(0)))
      bytes += shape->m * shape->k * tile::getElementBytes(shape->a);
    if (takesMemory(op->getOperand(1)))
      bytes += shape->k * shape->n * tile::getElementBytes(shape->b);
  }
  return bytes;
}

LogicalResult PipelineOp::verify() { return verifySizes(*this, 1); }

StepResult PipelineOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &,
                             transform::TransformState &state) {
  SmallVector<int64_t> sizes;
  if (StepResult result = resolveSizes(*this, state, sizes);
      !result.succeeded())
    return result;
  auto choice = rewriter.getAttr<tile::PipelineChoiceAttr>(
      sizes[0], getOrFewer(), getLoc());
  const Target *target = Target::of(state.getTopLevel());
  if (target && choice.getStages() > 2 && !getOrFewer() &&
      !state.getPayloadOps(getTarget()).empty() &&
      !has<tile::CpAsyncAttr>(*target, getContext()) &&
      !has<tile::DirectAttr>(*target, getContext()))
    mlir::emitWarning(getLoc())
        << choice.getStages() << " stages give the same kernel as 2, since "
        << target->name
        << " copies through registers, which hold one step; for more in "
           "flight, lengthen the step of transform.heddle.tile_k";
  auto checkFits = [&](Operation *op, const Target &target) {
    llvm::Expected<int64_t> bytes = getStageBytes(cast<scf::ForOp>(op));
    if (!bytes)
      return bytes.takeError();
    return checkStages(getOrFewer() ? 1 : choice.getStages(), *bytes,
                       /*otherBytes=*/0, target);
  };
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsKLoop, checkFits);
}

StepResult SpecializeWarpsOp::apply(transform::TransformRewriter &rewriter,
                                    transform::TransformResults &,
                                    transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::SpecializeChoiceAttr>(getLoc());
  auto checkHasTma = [&](Operation *, const Target &target) -> llvm::Error {
    if (has<tile::TmaAttr>(target, getContext()))
      return llvm::Error::success();
    return refuse("a producer issues TMA copies, which Heddle does not use on "
                  "{0}; transform.heddle.pipeline overlaps copies without one",
                  target.name);
  };
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsKLoop, checkHasTma);
}

StepResult StaggerWarpsOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &,
                                 transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::StaggerChoiceAttr>(getLoc());
  auto checkIsCdna = [](Operation *, const Target &target) -> llvm::Error {
    if (target.vendor == Vendor::AMD && target.warpSize == 64)
      return llvm::Error::success();
    return refuse("staggered warps are for CDNA, and {0} is not of it; leave "
                  "this step out",
                  target.name);
  };
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsKLoop, checkIsCdna);
}

static llvm::Error checkIsFused(Operation *op) {
  if (isa<scf::ForOp>(op) && tile::getChoice<tile::OnlineChoiceAttr>(op))
    return llvm::Error::success();
  return refuse("expected a loop that transform.heddle.fuse_into has filled, "
                "but found {0}",
                isa<scf::ForOp>(op) ? "another" : op->getName().getStringRef());
}

StepResult SkipMaskedOp::apply(transform::TransformRewriter &rewriter,
                               transform::TransformResults &,
                               transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::SkipChoiceAttr>(getLoc());
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsFused);
}

StepResult OverlapProductsOp::apply(transform::TransformRewriter &rewriter,
                                    transform::TransformResults &,
                                    transform::TransformState &state) {
  auto choice = rewriter.getAttr<tile::SkewChoiceAttr>(getLoc());
  return recordChoice(*this, rewriter, state, choice.kName, choice,
                      checkIsFused);
}

} // namespace heddle
