// transform.heddle.factor_scales
//
//     w[n, k]  = q[n, k] * s[n, k floordiv 128]
//     c[m, n] += a[m, k] * w[n, k]
//
// becomes
//
//     c[m, n] += a[m, k] * q[n, k] * t[n, k]
//
// where `t` only repeats the first scale of each group. So the builder can see
// for itself that a step has one scale, whatever later steps do to the loop.

#include "transforms/CreateMap.h"
#include "transforms/NarrowInputs.h"
#include "transforms/Step.h"
#include "transforms/quantized/BodySlice.h"
#include "transforms/quantized/Inputs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

/// Every matrix instruction can take a step of this many elements.
static constexpr int64_t kShortestGroup = 32;

namespace {

struct Scale {
  /// With the shape of the input that it was a factor of.
  Value tensor;
  unsigned input;
};

class Factoring {
public:
  Factoring(const Contraction &contraction, int64_t unit)
      : b(contraction.op.getLoc(), contraction.op), original(contraction),
        plain(llvm::cantFail(Contraction::analyze(b.clone(*contraction.op)))),
        unit(unit),
        group(contraction.op.getStaticLoopRanges()[contraction.reductionLoop]) {
    b.setInsertionPoint(plain.op);
  }

  /// Returns the op that now stands for the contraction.
  Operation *run(RewriterBase &rewriter, Location step);

private:
  bool takeScale(unsigned input);
  Value repeatOverGroups(const Scale &scale);

  ImplicitLocOpBuilder b;
  const Contraction &original;
  /// A copy, which loses its scales one by one.
  Contraction plain;
  int64_t unit, group;
  SmallVector<Scale> scales;
};

} // namespace

/// Whether the cast only widens, or rounds to 16 bits or more.
static bool mayBeSkipped(Operation *cast) {
  return isa_and_present<arith::ExtFOp>(cast) ||
         (isa_and_present<arith::TruncFOp>(cast) &&
          !cast->hasAttr("roundingmode") &&
          cast->getResultTypes()[0].getIntOrFloatBitWidth() >= 16);
}

/// Leaves the tracer at the op whose body has the multiplication that gives the
/// input. Null if there is none.
static arith::MulFOp findScaling(InputTracer &tracer) {
  while (LinalgOp op = tracer.getProducer()) {
    if (!isMemoryEffectFree(op))
      return {};
    Value scalar = op.getBlock()->back().getOperand(0);
    while (mayBeSkipped(scalar.getDefiningOp()))
      scalar = scalar.getDefiningOp()->getOperand(0);
    if (scalar.getParentBlock() != op.getBlock())
      return {};
    if (auto argument = dyn_cast<BlockArgument>(scalar)) {
      tracer.follow(*op.getMatchingOpOperand(argument));
      continue;
    }
    auto product = scalar.getDefiningOp<arith::MulFOp>();
    return product &&
                   (scalar.getType().isF32() || scalar.getType().isFloat(16)) &&
                   BodySlice(op, scalar).isElementwise()
               ? product
               : nullptr;
  }
  return {};
}

bool Factoring::takeScale(unsigned input) {
  InputTracer tracer(plain, input);
  arith::MulFOp product = findScaling(tracer);
  if (!product)
    return false;
  auto isScale = [&](Value factor) {
    return std::gcd(group, tracer.findRun(factor, plain.reductionLoop)) %
                   unit ==
               0 ||
           tracer.findRun(factor, plain.reductionLoop) == 0;
  };
  Value scaled = product.getLhs(), scale = product.getRhs();
  if (!isScale(scale))
    std::swap(scaled, scale);
  if (!isScale(scale))
    return false;
  group = std::gcd(group, tracer.findRun(scale, plain.reductionLoop));

  LinalgOp op = tracer.getProducer();
  auto order = llvm::map_to_vector(
      op.getIndexingMapsArray().back().getResults(),
      [](AffineExpr loop) { return cast<AffineDimExpr>(loop).getPosition(); });
  auto isolate = [&](Value scalar) {
    return repeatMoves(b, tracer.getPath(),
                       BodySlice(op, scalar).compute(b, order));
  };
  scales.push_back({isolate(scale), input});
  SmallVector<Value> inputs = plain.op.getDpsInputs();
  inputs[input] = isolate(scaled);
  LinalgOp before = plain.op;
  plain.op = createProduct(b, before, inputs, before.getIndexingMapsArray(),
                           plain.isUnsigned);
  b.setInsertionPoint(plain.op);
  before->erase();
  return true;
}

Value Factoring::repeatOverGroups(const Scale &scale) {
  auto type = cast<RankedTensorType>(scale.tensor.getType());
  int64_t rank = type.getRank();
  unsigned dim =
      *plain.op.getIndexingMapsArray()[scale.input].getResultPosition(
          b.getAffineDimExpr(plain.reductionLoop));
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(),
                                                          scale.tensor),
                            offsets(rank, b.getIndexAttr(0)),
                            strides(rank, b.getIndexAttr(1));
  sizes[dim] = b.getIndexAttr(
      plain.op.getStaticLoopRanges()[plain.reductionLoop] / group);
  strides[dim] = b.getIndexAttr(group);
  Value firsts =
      tensor::ExtractSliceOp::create(b, scale.tensor, offsets, sizes, strides);
  firsts = createMap(b, firsts, b.getF32Type(), firsts, {}, [&](ValueRange x) {
    return convertScalarToDtype(b, b.getLoc(), x[0], b.getF32Type(),
                                /*isUnsignedCast=*/false);
  });
  sizes.insert(sizes.begin() + dim + 1, b.getIndexAttr(group));
  Value repeated =
      linalg::BroadcastOp::create(
          b, firsts, tensor::EmptyOp::create(b, sizes, b.getF32Type()),
          ArrayRef<int64_t>{dim + 1})
          ->getResult(0);
  SmallVector<ReassociationIndices> groups;
  for (int64_t old = 0; old < rank; ++old)
    groups.push_back({old <= dim ? old : old + 1});
  groups[dim].push_back(dim + 1);
  return tensor::CollapseShapeOp::create(b, repeated, groups);
}

Operation *Factoring::run(RewriterBase &rewriter, Location step) {
  for (unsigned input : {0, 1})
    while (takeScale(input))
      continue;
  std::optional<NarrowInputs> narrow =
      scales.empty() ? std::nullopt
                     : buildNarrowInputs(b, plain, /*isScaled=*/true);
  Operation *result = original.op;
  if (narrow) {
    auto inputs = llvm::to_vector(narrow->inputs);
    SmallVector<AffineMap> maps = plain.op.getIndexingMapsArray();
    for (const Scale &scale : scales) {
      inputs.push_back(repeatOverGroups(scale));
      maps.insert(maps.end() - 1, AffineMap(maps[scale.input]));
    }
    result = createProduct(b, plain.op, inputs, maps, narrow->isUnsigned);
    result->setAttr(tile::ScaledChoiceAttr::kName,
                    b.getAttr<tile::ScaledChoiceAttr>(group, step));
    rewriter.replaceAllUsesWith(original.op->getResults(),
                                result->getResults());
  }
  SmallVector<Operation *> spare = {plain.op};
  for (const Scale &scale : scales)
    spare.push_back(scale.tensor.getDefiningOp());
  if (narrow)
    spare.push_back(original.op);
  DenseSet<Operation *> erased;
  for (Operation *op : spare)
    if (!erased.contains(op))
      eraseIfDead(rewriter, op, erased);
  return result;
}

static bool mayHaveScales(const Contraction &contraction) {
  LinalgOp op = contraction.op;
  return op.hasPureTensorSemantics() && contraction.getScales().empty() &&
         contraction.getSumType().isF32() &&
         op.getStaticLoopRanges()[contraction.reductionLoop] > 0 &&
         llvm::any_of(std::array{0, 1}, [&](unsigned input) {
           InputTracer tracer(contraction, input);
           return findScaling(tracer);
         });
}

StepResult FactorScalesOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  SmallVector<Contraction> contractions;
  if (StepResult result = getContractions(*this, getTarget(), state,
                                          checkIsUntiled, contractions);
      !result.succeeded())
    return result;
  auto unit = int64_t(getGroups().value_or(kShortestGroup));
  results.set(cast<OpResult>(getScaled()),
              llvm::map_to_vector(contractions, [&](const Contraction &each) {
                return mayHaveScales(each)
                           ? Factoring(each, unit).run(rewriter, getLoc())
                           : each.op.getOperation();
              }));
  return StepResult::success();
}

} // namespace heddle
