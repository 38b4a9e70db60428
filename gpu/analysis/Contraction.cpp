#include "gpu/analysis/Contraction.h"

#include "gpu/analysis/Grid.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

using namespace mlir;

namespace heddle {

/// The step along a dynamic K that the schedule has left whole.
static constexpr int64_t kImplicitStep = 16;

/// The most that a loop's range can be, or a dynamic size.
static int64_t findLongest(linalg::LinalgOp op, unsigned loop) {
  Value operand;
  unsigned dim = 0;
  (void)op.mapIterationSpaceDimToOperandDim(loop, operand, dim);
  while (auto copy = operand.getDefiningOp<bufferization::AllocTensorOp>()) {
    if (!copy.getCopy())
      break;
    operand = copy.getCopy();
  }
  int64_t range = op.getStaticLoopRanges()[loop];
  if (ShapedType::isStatic(range))
    return range;
  FailureOr<int64_t> bound = ValueBoundsConstraintSet::computeConstantBound(
      presburger::BoundType::UB, {operand, dim}, nullptr, /*closedUB=*/true);
  return succeeded(bound) && *bound > 0 ? *bound : range;
}

bool isMultiplyAdd(Block &body, bool &isUnsigned) {
  Operation *add = body.getTerminator()->getOperand(0).getDefiningOp();
  Value sum = body.getArguments().back();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(add) ||
      !llvm::is_contained(add->getOperands(), sum))
    return false;
  Operation *mul = add->getOperand(add->getOperand(0) == sum).getDefiningOp();
  for (Value scale :
       llvm::reverse(body.getArguments().drop_front(2).drop_back())) {
    if (!isa_and_present<arith::MulFOp>(mul))
      return false;
    auto widened = mul->getOperand(1).getDefiningOp<arith::ExtFOp>();
    if ((widened ? widened.getIn() : mul->getOperand(1)) != scale)
      return false;
    mul = mul->getOperand(0).getDefiningOp();
  }
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(mul))
    return false;

  bool isSigned = false;
  SmallVector<Value> factors;
  for (Value factor : mul->getOperands()) {
    Operation *cast = factor.getDefiningOp();
    if (isa_and_present<arith::ExtUIOp, arith::UIToFPOp>(cast))
      isUnsigned = true;
    else if (isa_and_present<arith::ExtSIOp, arith::SIToFPOp>(cast))
      isSigned = true;
    else if (!isa_and_present<arith::ExtFOp>(cast))
      cast = nullptr;
    factors.push_back(cast ? cast->getOperand(0) : factor);
  }
  return !(isSigned && isUnsigned) &&
         llvm::is_contained(factors, body.getArgument(0)) &&
         llvm::is_contained(factors, body.getArgument(1));
}

llvm::Expected<Contraction> Contraction::analyze(Operation *op) {
  auto reject = [&](StringRef reason) {
    return refuse("expected a contraction, but this {0} {1}",
                  op->getName().getStringRef(), reason);
  };
  Contraction result;
  result.op = dyn_cast<linalg::LinalgOp>(op);
  if (!result.op)
    return reject("is not a linalg op");
  int64_t inputs = result.op.getNumDpsInputs();
  if ((tile::getChoice<tile::ScaledChoiceAttr>(op) ? inputs < 2
                                                   : inputs != 2) ||
      result.op.getNumDpsInits() != 1)
    return reject("does not have two inputs and one result");
  if (!isMultiplyAdd(*result.op.getBlock(), result.isUnsigned))
    return reject("does not add up products of its inputs");
  if (!llvm::all_of(result.op.getBlock()->getArgumentTypes(),
                    [](Type type) { return type.isIntOrIndexOrFloat(); }))
    return reject("has elements that are not numbers");
  if (!result.op.hasOnlyProjectedPermutations())
    return reject("computes its indices; transform.heddle.flatten makes a "
                  "contraction of a convolution");

  SmallVector<AffineMap> maps = result.op.getIndexingMapsArray();
  maps.erase(maps.begin() + 2, maps.end() - 1);
  SmallVector<unsigned> reductions;
  result.op.getReductionDims(reductions);
  if (reductions.size() != 1 || !maps[0].isFunctionOfDim(reductions[0]) ||
      !maps[1].isFunctionOfDim(reductions[0]) ||
      maps[2].isFunctionOfDim(reductions[0]) ||
      maps[2].getNumResults() != maps[2].getNumDims() - 1)
    return reject("does not sum over exactly one dimension of both inputs");
  if (maps[2].getNumResults() == 0)
    return reject("has one number as its result, and so no tiles");
  result.reductionLoop = reductions[0];

  for (AffineExpr expr : maps[2].getResults()) {
    unsigned loop = cast<AffineDimExpr>(expr).getPosition();
    if (maps[0].isFunctionOfDim(loop) != maps[1].isFunctionOfDim(loop))
      result.tileLoops[maps[1].isFunctionOfDim(loop)] = loop;
  }
  return result;
}

bool Contraction::matches(Operation *op) {
  return isa_and_present<linalg::LinalgOp>(op) &&
         !llvm::errorToBool(analyze(op).takeError());
}

Type Contraction::getSumType() const {
  bool scalesBytes = !getScales().empty() &&
                     getElementTypeOrSelf(op->getOperand(0)).isInteger(8) &&
                     getElementTypeOrSelf(op->getOperand(1)).isInteger(8);
  return scalesBytes ? IntegerType::get(op->getContext(), 32)
                     : getElementTypeOrSelf(op.getDpsInits()[0]);
}

bool followsProductInBlock(Value tensor) {
  SetVector<Value> reached;
  reached.insert(tensor);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (!op || !op->getParentOfType<scf::ForallOp>() ||
        !isa<TensorType>(reached[next].getType()))
      continue;
    if (llvm::any_of(tile::collect<Operation *>(op), Contraction::matches))
      return true;
    reached.insert_range(op->getOperands());
  }
  return false;
}

llvm::Expected<tile::MmaShape> Contraction::getStepShape() const {
  return getStepShape(tile::getChoice<tile::MmaChoiceAttr>(op));
}

llvm::Expected<tile::MmaShape>
Contraction::getStepShape(tile::MmaChoiceAttr mma) const {
  auto forall = op->getParentOfType<scf::ForallOp>();
  if (!forall)
    return refuse("this contraction is not in a block's tile yet; apply "
                  "transform.heddle.tile_to_blocks first, or fuse_into if it "
                  "feeds another's loop");
  llvm::Expected<Grid> grid = Grid::analyze(forall);
  if (!grid)
    return grid.takeError();
  auto [rows, columns] = grid->getProductShape(mma);

  // Multiply-adds on global memory can take K in any steps.
  bool readsInPlace =
      usesFma(mma) && llvm::none_of(op.getDpsInputs(), [](Value input) {
        return input.getDefiningOp<bufferization::AllocTensorOp>() != nullptr;
      });
  int64_t range = op.getStaticLoopRanges()[reductionLoop], k = range;
  int64_t checked = mma ? mma.getDepth() : 0;
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  auto fused = tile::getChoice<tile::OnlineChoiceAttr>(op);
  if (fused)
    columns = fused.getLength();
  if (loop && !(fused && tile::getChoice<tile::OnlineChoiceAttr>(loop))) {
    k = getConstantIntValue(loop.getStep()).value_or(ShapedType::kDynamic);
    // An unrolled loop takes several steps in each turn.
    std::optional<APInt> turns = loop.getStaticTripCount();
    if (checked && checked < k && range <= checked)
      k = checked;
    else if (ShapedType::isStatic(range) && !(turns && turns->isOne()))
      k = std::min(k, range);
  } else if (checked && range <= checked) {
    // What is left of a loop that was peeled, or had one turn.
    k = checked;
  } else if (!fused && ShapedType::isStatic(range) && range <= columns &&
             followsProductInBlock(op->getOperand(0))) {
    k = columns;
  } else if (ShapedType::isDynamic(range) && readsInPlace) {
    k = kImplicitStep;
  } else if (k = findLongest(op, reductionLoop);
             ShapedType::isStatic(k) && !usesFma(mma)) {
    // A mask fills up what is not in a loop, such as a peeled last step.
    k = int64_t(
        llvm::alignTo(k, tile::kDepthBytes /
                             tile::getElementBytes(op->getOperandTypes()[0])));
  }
  if (ShapedType::isDynamic(k))
    return refuse("the size of a step along K is not constant; apply "
                  "transform.heddle.tile_k first");

  auto typeOf = [&](unsigned operand) {
    return getElementTypeOrSelf(op->getOperand(operand));
  };
  tile::MmaShape shape = {rows, columns, k, typeOf(0), typeOf(1), getSumType()};
  if (isMicroscaled()) {
    shape.scale = typeOf(2);
    shape.group = tile::getMicroscalingGroup(shape.scale);
  }
  return shape;
}

} // namespace heddle
