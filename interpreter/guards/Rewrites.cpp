// Guards on the steps that turn a structured op into others: vectors, loops,
// named ops and matrix instructions.

#include "interpreter/Limits.h"
#include "interpreter/guards/Arguments.h"
#include "interpreter/guards/Guards.h"
#include "interpreter/guards/MmaSync.h"
#include "interpreter/guards/Reductions.h"

#include "mlir/Dialect/Linalg/TransformOps/LinalgTransformOps.h"
#include "mlir/Dialect/NVGPU/TransformOps/NVGPUTransformOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"

using namespace mlir;
using namespace mlir::transform;
using linalg::LinalgOp;

namespace heddle::interpreter {

static LogicalResult checkVectorFits(const Step &step, Operation *op,
                                     ArrayRef<int64_t> shape) {
  double elements = 1;
  for (int64_t size : llvm::make_filter_range(shape, ShapedType::isStatic))
    elements *= double(size);
  if (elements <= kMaxVectorElements)
    return success();
  return step.emitError(op)
         << "a vector of shape [" << shape << "] has more than "
         << kMaxVectorElements << " elements; tile this op first";
}

/// Upstream masks a contiguous read as if its tensor had a dimension for each
/// loop. So this gives it leading dimensions of size 1.
static void matchRankOfReads(RewriterBase &rewriter, LinalgOp op) {
  for (auto read :
       llvm::make_early_inc_range(op.getBlock()->getOps<tensor::ExtractOp>())) {
    RankedTensorType type = read.getTensor().getType();
    int64_t missing = op.getNumLoops() - type.getRank();
    if (missing <= 0 || type.getRank() == 0 ||
        read.getTensor().getParentBlock() == op.getBlock())
      continue;
    Numbers shape(missing, 1);
    llvm::append_range(shape, type.getShape());
    SmallVector<ReassociationIndices> groups(type.getRank());
    for (int64_t dimension : llvm::seq<int64_t>(shape.size()))
      groups[std::max<int64_t>(dimension - missing, 0)].push_back(dimension);

    rewriter.setInsertionPoint(op);
    Value table = tensor::ExpandShapeOp::create(
        rewriter, read.getLoc(), type.clone(shape), read.getTensor(), groups);
    SmallVector<Value> indices(
        missing, arith::ConstantIndexOp::create(rewriter, read.getLoc(), 0));
    llvm::append_range(indices, read.getIndices());
    rewriter.setInsertionPoint(read);
    rewriter.replaceOpWithNewOp<tensor::ExtractOp>(read, table, indices);
  }
}

static LogicalResult checkVectorSizes(VectorizeOp vectorize, const Step &step,
                                      LinalgOp op, ArrayRef<int64_t> sizes) {
  if (sizes.empty())
    return checkVectorFits(step, op, op.getStaticLoopRanges());
  if (failed(checkCount(step, "vector size", sizes.size(), op,
                        op.getNumLoops())) ||
      failed(checkHasPlainIndices(step, op)))
    return failure();
  for (auto [loop, size] : llvm::enumerate(sizes)) {
    if (failed(checkCoversLoop(step, "vector size", size, op, loop)))
      return failure();
    if (vectorize.getAssumeDynamicDimsMatchVecSizes() &&
        getLoopBound(op, loop, presburger::BoundType::LB) != size)
      return step.emitError(op)
             << "dimension " << loop << " may be shorter than its vector size, "
             << size << "; drop assume_dynamic_dims_match_vec_sizes";
  }
  if (vectorize.getVectorizeNdExtract())
    matchRankOfReads(step.rewriter, op);
  return success();
}

static LogicalResult guardVectorize(VectorizeOp vectorize, const Step &step) {
  if (failed(checkNoneIsScalable(step, vectorize.getScalableSizes())))
    return failure();
  return forEachTarget<Operation *>(step, [&](Operation *op) -> LogicalResult {
    FailureOr<Numbers> sizes =
        getNumbers(step, "vector size", vectorize.getMixedVectorSizes(), op);
    if (failed(sizes) || failed(checkSizes(step, "vector size", *sizes, 1)) ||
        failed(checkVectorFits(step, op, *sizes)))
      return failure();
    if (auto structured = dyn_cast<LinalgOp>(op))
      return checkVectorSizes(vectorize, step, structured, *sizes);
    if (!isa<tensor::PadOp, tensor::InsertSliceOp>(op) || sizes->empty())
      return success();
    int64_t rank = cast<ShapedType>(op->getOperand(0).getType()).getRank();
    return checkCount(step, "vector size", sizes->size(), op, rank);
  });
}

/// Calls `guard` with each `Op` inside the ops of the step's first handle.
template <typename Op>
static LogicalResult forEachInside(const Step &step,
                                   function_ref<LogicalResult(Op)> guard) {
  return forEachTarget<Operation *>(step, [&](Operation *root) {
    return failure(root->walk([&](Op op) { return WalkResult(guard(op)); })
                       .wasInterrupted());
  });
}

static LogicalResult guardVectorizeChildren(VectorizeChildrenAndApplyPatternsOp,
                                            const Step &step) {
  return forEachInside<LinalgOp>(step, [&](LinalgOp op) {
    return op.hasDynamicShape()
               ? success()
               : checkVectorFits(step, op, op.getStaticLoopRanges());
  });
}

/// Upstream names a contraction or a convolution by its shape, whatever its
/// casts, and takes some transposed products for plain ones.
static LogicalResult checkCanSpecialize(const Step &step,
                                        linalg::GenericOp op) {
  if (op.getNumReductionLoops() > 0 &&
      llvm::any_of(*op.getBody(),
                   llvm::IsaPred<arith::ExtUIOp, arith::UIToFPOp>))
    return step.suspect(op)
           << "a named op would lose this one's unsigned casts; leave it "
           << "generic, which every step accepts";
  ArrayAttr maps = op.getIndexingMaps();
  if (!linalg::isaContractionOpInterface(op) || isRowMajorMatmul(maps) ||
      isRowMajorBatchMatmul(maps))
    return success();
  return step.suspect(op)
         << "a named matmul would lose this contraction's transposes; leave it "
         << "generic, which every step accepts";
}

static LogicalResult guardSpecialize(SpecializeOp, const Step &step) {
  return forEachTarget<linalg::GenericOp>(
      step, [&](linalg::GenericOp op) { return checkCanSpecialize(step, op); });
}

static LogicalResult guardSpecializingPass(ApplyRegisteredPassOp apply,
                                           const Step &step) {
  if (apply.getPassName() != "linalg-specialize-generic-ops" &&
      !apply.getOptions().contains("generic-to-named"))
    return success();
  return forEachInside<linalg::GenericOp>(
      step, [&](linalg::GenericOp op) { return checkCanSpecialize(step, op); });
}

static LogicalResult guardDestination(RewriteInDestinationPassingStyleOp,
                                      const Step &step) {
  return forEachTarget<Operation *>(step, [&](Operation *op) -> LogicalResult {
    if (isa<tensor::FromElementsOp, tensor::GenerateOp, tensor::PadOp>(op))
      return success();
    return step.emitError(op)
           << getShortName(step.op) << " needs a tensor.pad, generate or "
           << "from_elements, but found " << op->getName() << "; leave it out";
  });
}

/// The pattern takes a pack into single tiles, and trusts that any other outer
/// dimension has a static size.
static LogicalResult guardDecomposePacks(ApplyPatternsOp apply,
                                         const Step &step) {
  if (apply.getRegion()
          .getOps<ApplyDecomposeTensorPackUnpackPatternsOp>()
          .empty())
    return success();
  auto check = [&](auto op) -> LogicalResult {
    if (llvm::all_of(op.getAllOuterDims(), ShapedType::isStatic) ||
        !llvm::all_of(op.getTiledOuterDims(),
                      [](int64_t size) { return size == 1; }))
      return success();
    return step.emitError(op)
           << "this " << op->getName() << " has a dynamic outer dimension, "
           << "which decompose_pack_unpack cannot take; tile that by 1 first";
  };
  return forEachInside<Operation *>(step, [&](Operation *op) {
    if (auto pack = dyn_cast<linalg::PackOp>(op))
      return check(pack);
    auto unpack = dyn_cast<linalg::UnPackOp>(op);
    return unpack ? check(unpack) : success();
  });
}

/// The pattern asks which op makes a product's start, and trusts that one does.
static LogicalResult guardFoldAdd(ApplyPatternsOp apply, const Step &step) {
  if (apply.getRegion().getOps<ApplyFoldAddIntoDestPatternsOp>().empty())
    return success();
  return forEachInside<linalg::AddOp>(step, [&](auto add) -> LogicalResult {
    for (Value term : add.getDpsInputs()) {
      auto product = term.getDefiningOp<linalg::ContractionOpInterface>();
      if (!product || !term.hasOneUse())
        continue;
      Value start = product->getOperands().back();
      while (isa_and_present<linalg::FillOp, linalg::CopyOp>(
          start.getDefiningOp()))
        start = start.getDefiningOp()->getOperand(0);
      if (isa<BlockArgument>(start))
        return step.emitError(product)
               << "this product's sum starts from an argument, which "
               << "fold_add_into_dest cannot take; leave that pattern out";
    }
    return success();
  });
}

template <typename Op>
static LogicalResult guardNeedsBuffers(Op, const Step &step) {
  return forEachTarget<LinalgOp>(
      step, [&](LinalgOp op) { return checkIsOnBuffers(step, op); });
}

template <typename Op>
static LogicalResult guardNeedsTensors(Op, const Step &step) {
  return forEachTarget<LinalgOp>(
      step, [&](LinalgOp op) { return checkIsOnTensors(step, op); });
}

static LogicalResult guardMapCopy(MapCopyToThreadsOp map, const Step &step) {
  return failure(failed(checkSizes(step, "total_num_threads",
                                   map.getTotalNumThreads(), 1)) ||
                 failed(checkSizes(step, "desired_bit_alignment",
                                   map.getDesiredBitAlignment(), 1)));
}

void addRewriteGuards(Guards &guards) {
  guards.add(guardVectorize);
  guards.add(guardVectorizeChildren);
  guards.add(guardSpecialize);
  guards.add(guardSpecializingPass);
  guards.add(guardDestination);
  guards.add(guardDecomposePacks);
  guards.add(guardFoldAdd);
  guards.add(guardMapCopy);
  guards.add(guardNeedsBuffers<ConvertToLoopsOp>);
  guards.add(guardNeedsBuffers<RewriteMatmulAsMmaSyncOp>);
  guards.add(mendMmaSync);
  guards.add(guardNeedsBuffers<RewriteCopyAsTmaOp>);
  guards.add(guardNeedsBuffers<LinalgCopyToMemrefOp>);
  guards.add(guardNeedsTensors<MapCopyToThreadsOp>);
  guards.add(guardNeedsTensors<BufferizeToAllocationOp>);
  guards.add(guardNeedsTensors<ConvertConv2DToImg2ColOp>);
  guards.add(guardNeedsTensors<TransposeMatmulOp>);
  guards.add(guardNeedsTensors<WinogradConv2DOp>);
}

} // namespace heddle::interpreter
