#include "transforms/quantized/Inputs.h"

#include "gpu/analysis/LoopIndex.h"
#include "gpu/analysis/Polynomial.h"
#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using heddle::online::Read;
using linalg::LinalgOp;

namespace heddle {

/// The most values that a search visits.
static constexpr int kFarthest = 256;

InputTracer::InputTracer(const Contraction &contraction, unsigned input)
    : indices(contraction.op.getContext(),
              contraction.op.getStaticLoopRanges()),
      loops(AffineMap::getMultiDimIdentityMap(contraction.op.getNumLoops(),
                                              contraction.op.getContext())
                .getResults()) {
  if (contraction.op.hasPureTensorSemantics())
    follow(contraction.op->getOpOperand(input));
}

std::optional<Read> InputTracer::stepBack(const Read &element) const {
  auto slice = element.source.getDefiningOp<tensor::ExtractSliceOp>();
  if (!slice)
    return indices.stepBack(element);
  Read whole = {slice.getSource()};
  ArrayRef<AffineExpr> at = element.at;
  for (auto [dim, offset, stride] :
       llvm::enumerate(slice.getStaticOffsets(), slice.getStaticStrides())) {
    if (ShapedType::isDynamic(offset) || ShapedType::isDynamic(stride))
      return std::nullopt;
    whole.at.push_back(slice.getDroppedDims()[dim]
                           ? getAffineConstantExpr(offset, indices.context)
                           : at.consume_front() * stride + offset);
  }
  return whole;
}

void InputTracer::follow(OpOperand &operand) {
  Read element = indices.getOperand(operand, loops);
  path.push_back(&operand);
  producer = {};
  if (!isa<RankedTensorType>(element.source.getType()))
    return;
  while (std::optional<Read> earlier = stepBack(element)) {
    path.push_back(&element.source.getDefiningOp()->getOpOperand(0));
    element = *earlier;
  }
  source = element;
  if (Operation *op = element.source.getDefiningOp(); isPointwise(op)) {
    producer = cast<LinalgOp>(op);
    loops = *indices.getLoops(op->getOpOperands().back(), element.at);
  }
}

bool InputTracer::isPackedAlong(unsigned loop) const {
  if (!source.source || source.at.empty() ||
      !(isa<BlockArgument>(source.source) ||
        matchPattern(source.source, m_Constant())))
    return false;
  int64_t length = cast<ShapedType>(source.source.getType()).getShape().back();
  AffineExpr position = getAffineDimExpr(loop, indices.context);
  return length > 0 && length % 2 == 0 &&
         indices.simplify((source.at.back() - position) % 2) == 0;
}

/// Adds the indices that the scalar depends on, where the op's loops are `at`.
void InputTracer::collect(LinalgOp op, const Coordinates &at, Value scalar,
                          Coordinates &found, int &budget) const {
  if (scalar.getParentBlock() != op.getBlock())
    return;
  Operation *inner = scalar.getDefiningOp();
  if (AffineExpr index = translateLoopIndex(scalar, at))
    return found.push_back(index);
  if (--budget < 0 || (inner && inner->getNumRegions() > 0))
    return found.append(at);
  if (inner) {
    for (Value operand : inner->getOperands())
      collect(op, at, operand, found, budget);
    return;
  }
  OpOperand *operand = op.getMatchingOpOperand(cast<BlockArgument>(scalar));
  if (op.isScalar(operand))
    return;
  Read element = indices.getOperand(*operand, at);
  while (std::optional<Read> earlier = stepBack(element))
    element = *earlier;
  if (!isPointwise(element.source.getDefiningOp()))
    return found.append(element.at);
  auto maker = element.source.getDefiningOp<LinalgOp>();
  collect(maker, *indices.getLoops(maker->getOpOperands().back(), element.at),
          maker.getBlock()->back().getOperand(0), found, budget);
}

int64_t InputTracer::findRun(Value scalar, unsigned loop) const {
  Coordinates found;
  int budget = kFarthest;
  collect(producer, loops, scalar, found, budget);
  // A run's length divides the divisor of each quotient.
  int64_t run = 0;
  for (AffineExpr index : found) {
    for (auto [atom, coefficient] : splitTerms(indices.simplify(index))) {
      if (!atom.isFunctionOfDim(loop))
        continue;
      auto quotient = dyn_cast<AffineBinaryOpExpr>(atom);
      AffineExpr rest =
          quotient ? indices.simplify(quotient.getLHS() -
                                      getAffineDimExpr(loop, indices.context))
                   : AffineExpr();
      std::optional<int64_t> divisor =
          rest && !rest.isFunctionOfDim(loop)
              ? tile::getConstant(quotient.getRHS())
              : std::nullopt;
      run = std::gcd(
          run, divisor ? std::gcd(*divisor, rest.getLargestKnownDivisor()) : 1);
    }
  }
  return run;
}

static bool isNarrow(Value tensor) {
  Type type = getElementTypeOrSelf(tensor);
  auto op = tensor.getDefiningOp<LinalgOp>();
  // Another product's sums are not weights.
  return type.isIntOrFloat() &&
         (type.getIntOrFloatBitWidth() <= 8 ||
          (type.isInteger() && (!op || op.getNumReductionLoops() == 0)));
}

bool isPacked(Value input) {
  constexpr double kDynamicSize = 4096;
  SetVector<Value> reached;
  reached.insert(input);
  // The most elements that a source has, among the wide and the narrow ones.
  std::array<double, 2> most = {0, 0};
  for (size_t next = 0; next < std::min<size_t>(reached.size(), kFarthest);
       ++next) {
    Value tensor = reached[next];
    auto type = dyn_cast<RankedTensorType>(tensor.getType());
    Operation *op = tensor.getDefiningOp();
    if (!type)
      continue;
    if (isPointwise(op) && !isNarrow(tensor)) {
      reached.insert_range(cast<LinalgOp>(op).getDpsInputs());
      op->walk(
          [&](tensor::ExtractOp read) { reached.insert(read.getTensor()); });
    } else if (onlyMoves(op) ||
               isa_and_present<tensor::ConcatOp, tensor::PadOp>(op)) {
      reached.insert_range(isa<LinalgOp>(op) ? op->getOperands().take_front()
                                             : op->getOperands());
    } else {
      double count = 1;
      for (int64_t size : type.getShape())
        count *= ShapedType::isStatic(size) ? double(size) : kDynamicSize;
      most[isNarrow(tensor)] = std::max(most[isNarrow(tensor)], count);
    }
  }
  return !isNarrow(input) && most[1] > most[0];
}

std::optional<Lookup> findLookup(const Contraction &contraction,
                                 unsigned input) {
  InputTracer tracer(contraction, input);
  LinalgOp op = tracer.getProducer();
  auto extract = op ? op.getBlock()
                          ->back()
                          .getOperand(0)
                          .getDefiningOp<tensor::ExtractOp>()
                    : nullptr;
  if (!extract || extract->getParentOp() != op)
    return std::nullopt;
  Lookup lookup = {extract.getTensor(), 0, 0};
  int side = contraction.tileLoops[input];
  for (Value index : extract.getIndices()) {
    if (index.getDefiningOp<linalg::IndexOp>())
      continue;
    lookup.depth = std::gcd(lookup.depth,
                            tracer.findRun(index, contraction.reductionLoop));
    if (side >= 0)
      lookup.side = std::gcd(lookup.side, tracer.findRun(index, side));
  }
  return lookup;
}

} // namespace heddle
