// TileBuilder: contractions.

#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

/// Whether the first input changes along no side of the tile but the rows, and
/// the second along none but the columns.
static bool liesAlong(const Contraction &contraction, const Coordinates &loops,
                      Frame frame) {
  for (auto [loop, index] : llvm::enumerate(loops))
    for (int dim : {kRows, kColumns})
      if (index && frame[dim] != kNoAxis && index.isFunctionOfDim(frame[dim]) &&
          contraction.op.getIndexingMapsArray()[1 - dim].isFunctionOfDim(loop))
        return false;
  return true;
}

Value TileBuilder::buildScale(const Contraction &contraction,
                              const Instance &instance, const Step &k) {
  Location loc = contraction.op.getLoc();
  Frame alongK = {kNoAxis, k.axis};
  AffineExpr position = space.getPosition(k.axis);
  AffineExpr first = space.getCommon(
      position.floorDiv(space[k.axis].step) * space[k.axis].step, alongK);
  Values tiles;
  Bounds bounds;
  for (OpOperand &operand : contraction.getScales()) {
    Element scale = space.traceThroughZeros(
        space.getOperandElement(operand, instance.loops, instance.bounds));
    for (AffineExpr &index : scale.at) {
      index = space.getCommon(index, alongK);
      if (index)
        continue;
      emitError(blame(contraction.op->getParentOp()))
          << "a step along K that is made here spans more than one of the "
             "scales' groups of "
          << getChoice<ScaledChoiceAttr>(contraction.op).getGroup()
          << "; use steps that divide that";
      return {};
    }
    // A step of nothing but padding has no scale.
    for (Bound &bound : scale.bounds)
      if (position != 0)
        bound.index = space.simplify(bound.index.replace(position, first));
    bounds.append(scale.bounds);
    if (!tiles.emplace_back(
            buildPacked(scale, instance.frame, /*copy=*/nullptr)))
      return {};
  }
  return createMap(
      loc, instance.frame, b.getF32Type(), tiles, listIndices({{}, {}, bounds}),
      [&](const Point &point, ValueRange x) -> Values {
        Value product = x[0];
        for (Value factor : x.drop_front())
          product = arith::MulFOp::create(b, loc, product, factor);
        return {b.createOrFold<arith::SelectOp>(
            loc, point.isInside({}, bounds), product,
            arith::ConstantOp::create(b, loc, b.getF32FloatAttr(0)))};
      })[0];
}

Value TileBuilder::buildProduct(const Contraction &contraction,
                                const Element &result, Frame frame) {
  linalg::LinalgOp op = contraction.op;
  Location loc = op.getLoc(), step = blame(op->getParentOp());
  Instance instance = {op, *getLoopIndices(result), result.bounds, frame};
  // Left to itself, it is a reduction like any other.
  if (!isInGrid(result.tensor))
    return buildLinalg(op, result, frame);
  llvm::Expected<MmaShape> size = contraction.getStepShape();
  if (failed(report(step, size.takeError())))
    return {};
  if (!liesAlong(contraction, instance.loops, frame)) {
    (emitError(step)
     << "the tiles made here do not lie along a contraction's rows and columns")
            .attachNote(loc)
        << "it is this one";
    return {};
  }

  auto choice = getChoice<MmaChoiceAttr>(op);
  auto multiply = [&](const Step &k, Value accumulator) -> Value {
    if (size->scale)
      return buildMicroscaledStep(contraction, instance, k, *size, accumulator);
    Coordinates loops = instance.loops;
    loops[contraction.reductionLoop] = k.index;
    Value operands[2];
    for (int side : {kRows, kColumns}) {
      Element element = space.dropIdleBounds(space.getOperandElement(
          op->getOpOperand(side), loops, result.bounds));
      element.bounds.append(k.bounds);
      Frame along = frame;
      along[1 - side] = k.axis;
      operands[side] = buildOperand(element, along, /*kDim=*/1 - side, choice);
      if (!operands[side])
        return {};
    }
    auto add = [&](Value to) -> Value {
      return MmaOp::create(
          b, loc, operands[0], operands[1], to, /*scales=*/ValueRange(), choice,
          contraction.isUnsigned, /*async=*/false, /*scale_type=*/nullptr);
    };
    if (contraction.getScales().empty())
      return add(accumulator);
    Value scale = buildScale(contraction, {op, loops, result.bounds, frame}, k);
    if (!scale)
      return {};
    Value sum = add(splat(loc, b.getZeroAttr(size->accumulator), frame));
    return createMap(loc, frame, b.getF32Type(), {sum, scale, accumulator}, {},
                     [&](const Point &, ValueRange x) -> Values {
                       Value wide =
                           convertScalarToDtype(b, loc, x[0], b.getF32Type(),
                                                /*isUnsignedCast=*/false);
                       return {math::FmaOp::create(b, loc, wide, x[1], x[2])};
                     })[0];
  };
  Value init = build({op.getDpsInits()[0], result.at, result.bounds}, frame);
  if (!init)
    return {};
  if (std::optional<Step> k =
          findStep(instance, contraction.reductionLoop, size->k))
    return multiply(*k, init);

  // A tile's size is constant, so a dynamic K needs a loop in any case.
  Coordinates limits = space.getLimits(op, contraction.reductionLoop);
  if (limits.size() != 1 || !limits[0].isSymbolicOrConstant()) {
    emitError(step)
        << "the steps along K that are made here have no constant size";
    return {};
  }
  FailureOr<scf::ForOp> steps = buildLoop(
      loc, b.getAffineConstantExpr(0), limits, size->k, init,
      [&](AffineExpr counter, ValueRange carried) -> FailureOr<Values> {
        int axis = space.getAxis(counter, limits[0], size->k, frame);
        if (Value sum =
                multiply({axis, space.getPosition(axis), {}}, carried[0]))
          return Values{sum};
        return failure();
      });
  return succeeded(steps) ? steps->getResult(0) : Value();
}

} // namespace heddle
