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

#include "gpu/analysis/Limits.h"
#include "transforms/CreateMap.h"
#include "transforms/NarrowInputs.h"
#include "transforms/Step.h"
#include "transforms/quantized/BodySlice.h"
#include "transforms/quantized/Inputs.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {

/// Every matrix instruction can take a step of this many elements. One that
/// applies scales itself may have shorter groups.
static constexpr int64_t kShortestGroup = 32, kShortestMicroscalingGroup = 16;

namespace {

struct Scale {
  /// With the shape of the input that it was a factor of.
  Value tensor;
  unsigned input;
  /// Whether the factor was its absolute value.
  bool isMagnitude = false;
};

class Factoring {
public:
  Factoring(const Contraction &contraction, int64_t unit, bool inInstruction)
      : b(contraction.op.getLoc(), contraction.op), original(contraction),
        plain(llvm::cantFail(Contraction::analyze(b.clone(*contraction.op)))),
        inInstruction(inInstruction), unit(unit),
        group(contraction.op.getStaticLoopRanges()[contraction.reductionLoop]) {
    b.setInsertionPoint(plain.op);
  }

  /// Returns the op that now stands for the contraction.
  Operation *run(RewriterBase &rewriter, Location step);

private:
  bool takeScale(unsigned input);
  std::optional<NarrowInputs> narrowForInstruction();
  Value repeatOverGroups(const Scale &scale);

  ImplicitLocOpBuilder b;
  const Contraction &original;
  /// A copy, which loses its scales one by one.
  Contraction plain;
  bool inInstruction;
  int64_t unit, group;
  SmallVector<Scale> scales;
  /// Ops that may have no use in the end.
  SmallVector<Operation *> spare;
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
                   llvm::all_of(BodySlice(op, scalar).operands,
                                [&](OpOperand *operand) {
                                  return op.isDpsInput(operand);
                                })
               ? product
               : nullptr;
  }
  return {};
}

static Value skipExtensions(Value scalar) {
  while (auto extension = scalar.getDefiningOp<arith::ExtFOp>())
    scalar = extension.getIn();
  return scalar;
}

/// What the scalar is the absolute value of, or else the scalar.
static Value skipMagnitude(Value scalar) {
  auto magnitude = skipExtensions(scalar).getDefiningOp<math::AbsFOp>();
  return magnitude ? magnitude.getOperand() : scalar;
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
  // An f16 may overflow where the instruction would not.
  if (inInstruction && product.getType().isF16() &&
      !isa<Float8E4M3FNType>(skipExtensions(skipMagnitude(scale)).getType()))
    return false;
  Value bare = inInstruction ? skipMagnitude(scale) : scale;
  scales.push_back({isolate(bare), input, bare != scale});
  spare.push_back(scales.back().tensor.getDefiningOp());
  SmallVector<Value> inputs = plain.op.getDpsInputs();
  inputs[input] = isolate(scaled);
  LinalgOp before = plain.op;
  plain.op = createProduct(b, before, inputs, before.getIndexingMapsArray(),
                           plain.isUnsigned);
  b.setInsertionPoint(plain.op);
  before->erase();
  return true;
}

/// Gives the scales their own type too. Nothing unless the target has an
/// instruction for it all.
std::optional<NarrowInputs> Factoring::narrowForInstruction() {
  if (scales.size() != 2)
    return std::nullopt;
  Contraction ofScales = plain;
  ofScales.op =
      createProduct(b, plain.op, {scales[0].tensor, scales[1].tensor},
                    plain.op.getIndexingMapsArray(), /*isUnsigned=*/false);
  spare.push_back(ofScales.op);
  Type type = findNarrowestType(ofScales, 0);
  // The instructions' f8E4M3FN scales have no sign.
  bool mayBeNegative = isa<Float8E4M3FNType>(type) &&
                       !llvm::all_of(scales, std::mem_fn(&Scale::isMagnitude));
  const Target *target = Target::of(plain.op);
  if (!target || mayBeNegative || type != findNarrowestType(ofScales, 1) ||
      group % tile::getMicroscalingGroup(type) ||
      !hasMatrixInstruction(findNarrowestType(plain, 0),
                            findNarrowestType(plain, 1), b.getF32Type(),
                            *target, type))
    return std::nullopt;

  Contraction narrow = plain;
  std::array inputs = {buildNarrowest(b, plain, 0),
                       buildNarrowest(b, plain, 1)};
  narrow.op =
      createProduct(b, plain.op, inputs, plain.op.getIndexingMapsArray(),
                    /*isUnsigned=*/false);
  spare.push_back(narrow.op);
  // Copy engines take rows of whole chunks, and nothing repacks half bytes.
  int64_t depth = plain.op.getStaticLoopRanges()[plain.reductionLoop];
  for (unsigned input : {0, 1})
    if (getElementTypeOrSelf(inputs[input]).isFloat(4) &&
        (depth % (2 * tile::kChunkBytes) ||
         !InputTracer(narrow, input).isPackedAlong(plain.reductionLoop)))
      return std::nullopt;
  for (Scale &scale : scales)
    scale.tensor = buildNarrowest(b, ofScales, scale.input);
  return NarrowInputs{inputs, /*isUnsigned=*/false};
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
  Type element = inInstruction ? type.getElementType() : b.getF32Type();
  firsts =
      createMap(b, firsts, element, firsts, {}, [&](ValueRange x) -> Value {
        if (!scale.isMagnitude || !isa<Float8E4M3FNType>(element))
          return convertScalarToDtype(b, b.getLoc(), x[0], element,
                                      /*isUnsignedCast=*/false);
        Value bits = arith::AndIOp::create(
            b, arith::BitcastOp::create(b, b.getI8Type(), x[0]),
            arith::ConstantIntOp::create(b, INT8_MAX, /*width=*/8));
        return arith::BitcastOp::create(b, element, bits);
      });
  sizes.insert(sizes.begin() + dim + 1, b.getIndexAttr(group));
  Value repeated = linalg::BroadcastOp::create(
                       b, firsts, tensor::EmptyOp::create(b, sizes, element),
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
    while (takeScale(input) && !inInstruction)
      continue;
  std::optional<NarrowInputs> narrow =
      scales.empty()  ? std::nullopt
      : inInstruction ? narrowForInstruction()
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
    result->setAttr(
        tile::ScaledChoiceAttr::kName,
        b.getAttr<tile::ScaledChoiceAttr>(group, inInstruction, step));
    rewriter.replaceAllUsesWith(original.op->getResults(),
                                result->getResults());
  }
  spare.push_back(plain.op);
  if (narrow)
    spare.push_back(original.op);
  DenseSet<Operation *> erased;
  for (Operation *op : llvm::reverse(spare))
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
  auto unit = int64_t(getGroups().value_or(
      getInInstruction() ? kShortestMicroscalingGroup : kShortestGroup));
  return replaceContractions(
      *this, results, state, [&](const Contraction &each) {
        return mayHaveScales(each) ? Factoring(each, unit, getInInstruction())
                                         .run(rewriter, getLoc())
                                   : each.op.getOperation();
      });
}

} // namespace heddle
