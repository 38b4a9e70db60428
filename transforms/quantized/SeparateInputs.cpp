#include "transforms/quantized/SeparateInputs.h"

#include "transforms/NarrowInputs.h"
#include "transforms/quantized/BodySlice.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using linalg::LinalgOp;
using llvm::SmallBitVector;

namespace heddle {

using Values = SmallVector<Value>;

/// Splits a product as far as it takes for `suits` to accept each factor.
static void collectFactors(LinalgOp op, Value value,
                           function_ref<bool(Value)> suits, Values &factors) {
  Operation *product = value.getDefiningOp();
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product) ||
      product->getParentOp() != op || suits(value))
    return factors.push_back(value);
  for (Value factor : product->getOperands())
    collectFactors(op, factor, suits, factors);
}

/// The loops of the two inputs: those of the two factors that have the most,
/// where each has a parallel loop that the other lacks.
static std::optional<std::array<SmallBitVector, 2>> findSides(LinalgOp op,
                                                              Value term) {
  Values factors;
  collectFactors(op, term, [](Value) { return false; }, factors);
  SmallBitVector reduced(op.getNumLoops());
  for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
    reduced[loop] = kind == utils::IteratorType::reduction;
  std::optional<std::array<SmallBitVector, 2>> best;
  for (auto [i, first] : llvm::enumerate(factors)) {
    for (Value second : ArrayRef(factors).drop_front(i + 1)) {
      SmallBitVector lhs = BodySlice(op, first).loops,
                     rhs = BodySlice(op, second).loops;
      if (!reduced.test(lhs & rhs) && lhs.test(rhs) && rhs.test(lhs) &&
          (!best ||
           lhs.count() + rhs.count() > (*best)[0].count() + (*best)[1].count()))
        best = {lhs, rhs};
    }
  }
  return best;
}

/// The input for one side's scalar, and its map.
static std::pair<Value, AffineMap> buildInput(ImplicitLocOpBuilder &b,
                                              const BodySlice &slice) {
  if (isa<BlockArgument>(slice.scalar))
    return {slice.operands[0]->get(),
            slice.op.getMatchingIndexingMap(slice.operands[0])};
  // In the order of the operand that has the most of them.
  SetVector<unsigned> order;
  auto getRank = [&](OpOperand *operand) { return slice.op.getRank(operand); };
  if (!slice.operands.empty())
    for (AffineExpr index : slice.op
                                .getMatchingIndexingMap(std::ranges::max(
                                    slice.operands, {}, getRank))
                                .getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        order.insert(loop.getPosition());
  order.insert_range(slice.loops.set_bits());
  return {slice.compute(b, order.getArrayRef()),
          AffineMap::getMultiDimMapWithTargets(
              slice.op.getNumLoops(), order.getArrayRef(), b.getContext())};
}

LinalgOp separateInputs(RewriterBase &rewriter, LinalgOp op) {
  Value term = findTerm(op);
  auto sides = term && term.getType().isIntOrFloat() ? findSides(op, term)
                                                     : std::nullopt;
  if (!sides)
    return {};
  auto findSide = [&](Value factor) {
    SmallBitVector loops = BodySlice(op, factor).loops;
    return llvm::find_if(*sides,
                         [&](const auto &side) { return !loops.test(side); }) -
           sides->begin();
  };
  Values all;
  collectFactors(op, term, [&](Value x) { return findSide(x) < 2; }, all);
  std::array<Values, 2> factors;
  for (Value factor : all) {
    if (findSide(factor) == 2)
      return {};
    factors[findSide(factor)].push_back(factor);
  }
  for (Values &own : factors) {
    auto widening = own[0].getDefiningOp<arith::ExtFOp>();
    if (widening && own.size() == 1)
      own[0] = widening.getIn();
    // Only what is read as it is may be a convolution's image.
    if ((own.size() > 1 || !isa<BlockArgument>(own[0])) &&
        !llvm::all_of(own, [&](Value factor) {
          return BodySlice(op, factor).isElementwise();
        }))
      return {};
  }

  ImplicitLocOpBuilder b(op.getLoc(), op);
  OpBuilder inside(op.getBlock()->getTerminator());
  Values inputs;
  SmallVector<AffineMap> maps;
  for (const Values &own : factors) {
    Value product = own[0];
    for (Value factor : llvm::drop_begin(own))
      product = ArithBuilder(inside, op.getLoc()).mul(product, factor);
    std::tie(inputs.emplace_back(), maps.emplace_back()) =
        buildInput(b, BodySlice(op, product));
  }
  maps.push_back(op.getIndexingMapsArray().back());
  LinalgOp product = createProduct(b, op, inputs, maps, /*isUnsigned=*/false);
  rewriter.replaceAllUsesWith(op->getResults(), product->getResults());
  rewriter.eraseOp(op);
  return product;
}

} // namespace heddle
