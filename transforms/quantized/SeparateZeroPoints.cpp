// With zero points that do not change along K,
//
//     sum (a - x) * (b - y)  =  sum a * b  -  y * sum a  -  x * (sum b - K * y)
//
// which is exact in arithmetic that wraps round. An instruction takes two
// signed or two unsigned bytes, so where they differ, the unsigned one has its
// top bit flipped: that is a signed byte with a zero point 128 lower.

#include "transforms/CreateMap.h"
#include "transforms/NarrowInputs.h"
#include "transforms/quantized/BodySlice.h"
#include "transforms/quantized/SeparateInputs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

using Loops = SmallVector<unsigned>;

namespace {

/// One of the two factors.
struct Shifted {
  Value bytes;
  AffineMap map;
  bool isUnsigned;
  /// A scalar of the body, or null.
  Value zero;
  int64_t constantZero = 0;

  bool hasZero() const {
    return constantZero != 0 || (zero && !matchPattern(zero, m_Zero()));
  }
};

/// The tensors that the correction reads, and their maps from the op's loops.
struct Reads {
  /// Returns its position.
  size_t add(Value tensor, LinalgOp op, const Loops &loops) {
    tensors.push_back(tensor);
    maps.push_back(AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                                        op.getContext()));
    return tensors.size() - 1;
  }

  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
};

} // namespace

static std::optional<Shifted> matchFactor(LinalgOp op, Value factor) {
  Value zero;
  if (auto difference = factor.getDefiningOp<arith::SubIOp>()) {
    factor = difference.getLhs();
    zero = difference.getRhs();
    BodySlice slice(op, zero);
    SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
    if (!slice.isElementwise() ||
        llvm::any_of(slice.loops.set_bits(), [&](unsigned loop) {
          return kinds[loop] == utils::IteratorType::reduction;
        }))
      return std::nullopt;
  }
  Operation *widening = factor.getDefiningOp();
  auto byte = isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(widening)
                  ? dyn_cast<BlockArgument>(widening->getOperand(0))
                  : nullptr;
  if (!byte || byte.getOwner() != op.getBlock() || !byte.getType().isInteger(8))
    return std::nullopt;
  OpOperand *input = op.getMatchingOpOperand(byte);
  if (op.isScalar(input))
    return std::nullopt;
  return Shifted{input->get(), op.getMatchingIndexingMap(input),
                 isa<arith::ExtUIOp>(widening), zero};
}

static void makeSigned(ImplicitLocOpBuilder &b, Shifted &factor) {
  factor.bytes =
      createMap(b, factor.bytes, b.getI8Type(), factor.bytes, {},
                [&](ValueRange x) -> Value {
                  return arith::XOrIOp::create(
                      b, x[0], arith::ConstantIntOp::create(b, INT8_MIN, 8));
                });
  factor.isUnsigned = false;
  factor.constantZero = INT8_MIN;
}

/// Adds the sums of the factor's bytes over the op's reduced loops.
static size_t addSums(ImplicitLocOpBuilder &b, LinalgOp op,
                      const Shifted &factor, Reads &reads) {
  Loops reduced, kept;
  op.getReductionDims(reduced);
  op.getParallelDims(kept);
  llvm::erase_if(
      kept, [&](unsigned loop) { return !factor.map.isFunctionOfDim(loop); });
  auto along = [&](const Loops &loops) {
    return AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                                b.getContext());
  };
  SmallVector<Value> inputs = {factor.bytes};
  SmallVector<AffineMap> maps = {factor.map};
  // As in a pool, an input that is not read gives a window its size.
  if (!factor.map.isProjectedPermutation()) {
    inputs.push_back(createEmptyAlong(b, op, reduced, b.getI8Type()));
    maps.push_back(along(reduced));
  }
  maps.push_back(along(kept));
  llvm::SmallBitVector unused = getUnusedDimsBitVector(maps);
  SmallVector<utils::IteratorType> kinds;
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    if (!unused[loop])
      kinds.push_back(kind);
  Value zeros =
      linalg::FillOp::create(b, Value(arith::ConstantIntOp::create(b, 0, 32)),
                             createEmptyAlong(b, op, kept, b.getI32Type()))
          .getResult(0);
  auto sums = linalg::GenericOp::create(
      b, zeros.getType(), inputs, zeros, compressUnusedDims(maps), kinds,
      [&](OpBuilder &b, Location loc, ValueRange x) {
        Value wide = convertScalarToDtype(b, loc, x[0], b.getI32Type(),
                                          factor.isUnsigned);
        linalg::YieldOp::create(
            b, loc, Value(arith::AddIOp::create(b, loc, x.back(), wide)));
      });
  return reads.add(sums.getResult(0), op, kept);
}

static Value countTerms(ImplicitLocOpBuilder &b, LinalgOp op) {
  Loops reduced;
  op.getReductionDims(reduced);
  SmallVector<Range> ranges = op.createLoopRanges(b, b.getLoc());
  Value count = arith::ConstantIndexOp::create(b, 1);
  for (unsigned loop : reduced)
    count = b.createOrFold<arith::MulIOp>(
        count,
        getValueOrCreateConstantIndexOp(b, b.getLoc(), ranges[loop].size));
  return b.createOrFold<arith::IndexCastOp>(b.getI32Type(), count);
}

static Value correct(ImplicitLocOpBuilder &b, LinalgOp op, Value product,
                     const std::array<Shifted, 2> &factors) {
  AffineMap result = op.getIndexingMapsArray().back();
  Reads reads = {{product}, {result}};
  // 0 stands for a tensor that is not needed.
  std::array<size_t, 2> zeros = {0, 0}, sums = {0, 0};
  for (auto [side, factor] : llvm::enumerate(factors)) {
    if (factors[1 - side].hasZero())
      sums[side] = addSums(b, op, factor, reads);
    if (!factor.zero)
      continue;
    BodySlice slice(op, factor.zero);
    Loops loops(slice.loops.set_bits());
    zeros[side] = reads.add(slice.compute(b, loops), op, loops);
  }
  for (AffineMap &map : reads.maps)
    map = map.compose(inverseAndBroadcastProjectedPermutation(result));
  Value count = countTerms(b, op);
  return createMap(
      b, product, b.getI32Type(), reads.tensors, reads.maps, [&](ValueRange x) {
        auto get = [&](size_t position, int64_t plus = 0) {
          Value number = arith::ConstantIntOp::create(b, plus, 32);
          return position ? b.createOrFold<arith::AddIOp>(x[position], number)
                          : number;
        };
        auto lessProduct = [&](Value from, Value lhs, Value rhs) {
          return b.createOrFold<arith::SubIOp>(
              from, b.createOrFold<arith::MulIOp>(lhs, rhs));
        };
        Value first = get(zeros[0], factors[0].constantZero);
        Value second = get(zeros[1], factors[1].constantZero);
        return lessProduct(lessProduct(x[0], get(sums[0]), second),
                           lessProduct(get(sums[1]), count, second), first);
      });
}

LinalgOp separateZeroPoints(RewriterBase &rewriter, LinalgOp op) {
  Value term = findTerm(op);
  auto multiplication = term ? term.getDefiningOp<arith::MulIOp>() : nullptr;
  if (!multiplication || !term.getType().isInteger(32))
    return {};
  std::optional<Shifted> lhs = matchFactor(op, multiplication.getLhs()),
                         rhs = matchFactor(op, multiplication.getRhs());
  AffineMap result = op.getIndexingMapsArray().back();
  if (!lhs || !rhs || !result.isProjectedPermutation() ||
      result.getNumResults() != op.getNumParallelLoops() ||
      !inversePermutation(
          concatAffineMaps({lhs->map, rhs->map, result}, op.getContext())))
    return {};
  Loops reduced;
  op.getReductionDims(reduced);
  if (!llvm::all_of(reduced, [&](unsigned loop) {
        return lhs->map.isFunctionOfDim(loop) && rhs->map.isFunctionOfDim(loop);
      }))
    return {};

  ImplicitLocOpBuilder b(op.getLoc(), op);
  if (lhs->isUnsigned != rhs->isUnsigned)
    makeSigned(b, lhs->isUnsigned ? *lhs : *rhs);
  LinalgOp product =
      createProduct(b, op, {lhs->bytes, rhs->bytes},
                    {lhs->map, rhs->map, result}, lhs->isUnsigned);
  Value sum = product->getResult(0);
  rewriter.replaceAllUsesWith(op->getResult(0),
                              lhs->hasZero() || rhs->hasZero()
                                  ? correct(b, op, sum, {*lhs, *rhs})
                                  : sum);
  rewriter.eraseOp(op);
  return product;
}

} // namespace heddle
