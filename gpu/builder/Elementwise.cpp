// TileBuilder: linalg ops other than contractions, as maps of their bodies.

#include "gpu/builder/TileBuilder.h"

#include "gpu/analysis/IntegerOps.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = SmallVector<Value>;

/// A reduction over this many tiles has no loop, and loads several at a time.
static constexpr int64_t kMaxStackedTiles = 144, kTilesInFlight = 16;

int64_t TileBuilder::countStackedTiles(linalg::LinalgOp op) {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  AffineMap read = op.getIndexingMapsArray().front();
  if (loops.size() != 1 || op.getNumDpsInputs() != 1 ||
      read.getNumResults() < 2 ||
      read.getResult(0) != getAffineDimExpr(loops[0], op.getContext()))
    return 0;
  int64_t count = op.getShape(op.getDpsInputOperand(0))[0];
  return count > 0 && count <= kMaxStackedTiles ? count : 0;
}

/// Past a ragged tile's end a divisor is 0, and no less a fault for being
/// unused.
static void guardDivisor(OpBuilder &b, Operation *op) {
  if (!isIntegerDivision(op))
    return;
  Value divisor = op->getOperand(1);
  Location loc = op->getLoc();
  auto constant = [&](int64_t value) {
    return arith::ConstantOp::create(
        b, loc, b.getIntegerAttr(divisor.getType(), value));
  };
  Value isZero = arith::CmpIOp::create(b, loc, arith::CmpIPredicate::eq,
                                       divisor, constant(0));
  op->setOperand(1,
                 arith::SelectOp::create(b, loc, isZero, constant(1), divisor));
}

Value TileBuilder::importScalar(Value scalar, Frame frame, ValueRange place) {
  Location loc = scalar.getLoc();
  Operation *op = scalar.getDefiningOp();
  // A kernel's own arithmetic wraps round, where the launcher's would refuse.
  bool isCopied = op && isa<arith::ArithDialect>(op->getDialect());
  if (AffineExpr index = scalar.getType().isIndex() && !isCopied
                             ? space.translate(scalar)
                             : AffineExpr())
    return space.materialize(b, loc, index, frame, place);
  if (!op && !isInGrid(scalar))
    return gather(scalar, {});
  auto extract = dyn_cast_if_present<tensor::ExtractOp>(op);
  if (!op || op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
      (extract
           ? isInGrid(extract.getTensor())
           : llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))) {
    emitError(loc) << "cannot compute this value on a GPU";
    return {};
  }
  IRMapping operands;
  Values imported;
  for (Value operand : op->getOperands().drop_front(extract ? 1 : 0)) {
    if (!imported.emplace_back(importScalar(operand, frame, place)))
      return {};
    operands.map(operand, imported.back());
  }
  if (extract)
    return gather(extract.getTensor(), imported);
  Operation *copy = b.clone(*op, operands);
  OpBuilder before(copy);
  guardDivisor(before, copy);
  return copy->getResult(cast<OpResult>(scalar).getResultNumber());
}

Value TileBuilder::buildLinalg(linalg::LinalgOp op, const Element &result,
                               Frame frame) {
  std::optional<Coordinates> loops = getLoopIndices(result);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!loops ||
      !llvm::all_equal(ArrayRef(maps).take_back(op.getNumDpsInits()))) {
    emitError(op.getLoc()) << "cannot compile an op whose results' indices are "
                              "computed, or differ from each other";
    return {};
  }
  // An init that the body does not read is only a shape, unless the loops that
  // overwrite it may be empty.
  bool hasLoops = llvm::is_contained(*loops, AffineExpr());
  Values outs;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    bool isRead = hasLoops || op.payloadUsesValueFromOperand(&init);
    outs.push_back(isRead ? build({init.get(), result.at}, frame) : Value());
    if (isRead && !outs.back())
      return {};
  }
  FailureOr<Values> results = buildLoopNest(op, *loops, frame, outs);
  if (failed(results))
    return {};
  return (*results)[cast<OpResult>(result.tensor).getResultNumber()];
}

FailureOr<Values> TileBuilder::buildLoopNest(linalg::LinalgOp op,
                                             Coordinates loops, Frame frame,
                                             ValueRange outs) {
  AffineExpr *open = llvm::find(loops, AffineExpr());
  if (open == loops.end())
    return buildBody(op, loops, frame, outs);

  if (int64_t count = countStackedTiles(op);
      count && llvm::is_contained(reductions, op)) {
    FailureOr<Values> results = Values(outs);
    for (int64_t i = 0; i < count && succeeded(results); ++i) {
      int64_t ahead = i % kTilesInFlight ? 0 : kTilesInFlight;
      for (int64_t next = i; next < std::min(i + ahead, count); ++next) {
        *open = b.getAffineConstantExpr(next);
        if (!build(getOperandElement(op->getOpOperand(0), loops), frame))
          return failure();
      }
      *open = b.getAffineConstantExpr(i);
      results = buildBody(op, loops, frame, *results);
    }
    return results;
  }

  SmallVector<AffineExpr> extents =
      program.getSizes().getExtents(op, open - loops.begin());
  if (extents.empty())
    return emitError(op.getLoc())
           << "the length of this reduction is not known at launch";
  FailureOr<scf::ForOp> loop =
      buildLoop(op.getLoc(), {extents[0], 1, {}}, {}, outs,
                [&](unsigned axis, ValueRange carried) {
                  *open = space.getPosition(axis);
                  return buildLoopNest(op, loops, frame, carried);
                });
  if (failed(loop))
    return failure();
  return Values(loop->getResults());
}

FailureOr<Values> TileBuilder::buildBody(linalg::LinalgOp op,
                                         ArrayRef<AffineExpr> loops,
                                         Frame frame, ValueRange outs) {
  Values tiles, arguments;
  SmallVector<std::pair<Value, Value>> scalars;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument argument = op.getMatchingBlockArgument(operand);
    if (argument.use_empty())
      continue;
    if (op.isScalar(operand)) {
      scalars.emplace_back(argument, operand->get());
      continue;
    }
    arguments.push_back(argument);
    tiles.push_back(
        op.isDpsInit(operand)
            ? outs[operand->getOperandNumber() - op.getNumDpsInputs()]
            : build(getOperandElement(*operand, loops), frame));
    if (!tiles.back())
      return failure();
  }
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value value : captured)
    if (!isa<ShapedType>(value.getType()))
      scalars.emplace_back(value, value);

  bool isWhole = true;
  auto body = [&](ValueRange place, ValueRange elements) -> Values {
    IRMapping mapping;
    mapping.map(arguments, elements);
    for (auto [name, scalar] : scalars) {
      Value imported = importScalar(scalar, frame, place);
      isWhole = isWhole && imported;
      mapping.map(name, imported ? imported : name);
    }
    SmallVector<Operation *> clones;
    for (Operation &inner : op.getBlock()->without_terminator())
      b.clone(inner, mapping)->walk([&](Operation *op) {
        clones.push_back(op);
      });

    // Replacements are made once the results have a user to follow them.
    Operation *yield = b.clone(op.getBlock()->back(), mapping);
    for (Operation *clone : clones) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(clone);
      Value replacement;
      if (auto index = dyn_cast<linalg::IndexOp>(clone))
        replacement = space.materialize(b, clone->getLoc(),
                                        loops[index.getDim()], frame, place);
      else if (AffineExpr size = program.getSizes().getDim(clone))
        replacement = materialize(b, clone->getLoc(), size);
      else if (auto extract = dyn_cast<tensor::ExtractOp>(clone);
               extract && !isInGrid(extract.getTensor()))
        replacement = gather(extract.getTensor(), extract.getIndices());
      if (replacement) {
        clone->replaceAllUsesWith(ValueRange(replacement));
        clone->erase();
      } else if (auto assertion = dyn_cast<cf::AssertOp>(clone)) {
        Location loc = clone->getLoc();
        Value yes = arith::ConstantIntOp::create(b, loc, 1, /*width=*/1);
        assertion.getArgMutable().set(arith::SelectOp::create(
            b, loc, space.isInside(b, loc, loops, frame, place),
            assertion.getArg(), yes));
      } else if (llvm::any_of(clone->getOperandTypes(),
                              llvm::IsaPred<ShapedType>)) {
        isWhole = false;
        emitError(clone->getLoc())
            << "cannot compile " << clone->getName() << " for a GPU";
      } else {
        guardDivisor(b, clone);
      }
    }
    Values results = yield->getOperands();
    yield->erase();
    return results;
  };
  SmallVector<Type> types;
  for (Value result : op->getResults())
    types.push_back(getType(result, frame));
  auto map = MapOp::create(b, op.getLoc(), types, tiles, body);
  if (!isWhole)
    return failure();
  return Values(map.getResults());
}

} // namespace heddle
