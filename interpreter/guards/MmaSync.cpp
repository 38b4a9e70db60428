#include "interpreter/guards/MmaSync.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::interpreter {

static constexpr std::array<int64_t, 3> kShape = {16, 8, 16};

static bool isWidened(linalg::MatmulOp op) {
  auto typeOf = [&](int i) { return getElementTypeOrSelf(op->getOperand(i)); };
  return !op.hasUserDefinedMaps() && typeOf(0).isF16() && typeOf(1).isF16() &&
         typeOf(2).isF32() && llvm::equal(op.getStaticLoopRanges(), kShape);
}

/// Where a lane's elements lie: a pair in each of `count` 8x8 quarters.
static SmallVector<SmallVector<Value, 2>>
locateFragment(ImplicitLocOpBuilder &b, Value lane, int count,
               bool isTransposed) {
  AffineExpr id = b.getAffineDimExpr(0);
  SmallVector<SmallVector<Value, 2>> places;
  for (int quarter : llvm::seq(count))
    for (int element : {0, 1}) {
      AffineExpr row = id.floorDiv(4), column = id % 4 * 2 + element;
      if (isTransposed)
        std::swap(row, column);
      places.push_back(
          {affine::AffineApplyOp::create(b, row + quarter % 2 * 8, lane),
           affine::AffineApplyOp::create(b, column + quarter / 2 * 8, lane)});
    }
  return places;
}

static void rewrite(RewriterBase &rewriter, linalg::MatmulOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value lane = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  auto load = [&](Value buffer, int count, bool isTransposed) -> Value {
    SmallVector<Value> elements;
    for (ValueRange place : locateFragment(b, lane, count, isTransposed))
      elements.push_back(memref::LoadOp::create(b, buffer, place));
    return vector::FromElementsOp::create(
        b, VectorType::get({count, 2}, elements[0].getType()), elements);
  };
  Value lhs = load(op->getOperand(0), 4, false);
  Value rhs = load(op->getOperand(1), 2, true), out = op->getOperand(2);
  Value sum = nvgpu::MmaSyncOp::create(b, lhs, rhs, load(out, 2, false),
                                       ArrayRef(kShape), /*tf32Enabled=*/false);
  for (auto [i, place] : llvm::enumerate(locateFragment(b, lane, 2, false))) {
    std::array position = {int64_t(i / 2), int64_t(i % 2)};
    memref::StoreOp::create(
        b, vector::ExtractOp::create(b, sum, ArrayRef(position)), out, place);
  }
  rewriter.eraseOp(op);
}

LogicalResult mendMmaSync(transform::RewriteMatmulAsMmaSyncOp op,
                          const Step &step) {
  for (Operation *target :
       llvm::to_vector(step.state.getPayloadOps(op.getTarget())))
    if (auto matmul = dyn_cast<linalg::MatmulOp>(target);
        matmul && isWidened(matmul))
      rewrite(step.rewriter, matmul);
  return success();
}

} // namespace heddle::interpreter
