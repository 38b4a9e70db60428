// TileBuilder: the body of a linalg op, as a map of tiles.
//
// A `tensor.extract` that the body always executes is one more operand. Its
// indices are expressions of the loops, or are computed first, as tiles:
//
//     %id  = index_cast %in            a tile of one column, and an axis t
//     %col = linalg.index 1            x1
//     tensor.extract %table[%id, %col] the element (t, x1) of %table
//
// So an embedding's rows are read by wide loads, and no elementwise op is
// stored just so that a few of its elements can be picked.

#include "gpu/analysis/LoopIndex.h"
#include "gpu/builder/TileBuilder.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

using Values = TileBuilder::Values;

class TileBuilder::BodyBuilder {
public:
  BodyBuilder(TileBuilder &builder, const Instance &instance, ValueRange inits)
      : builder(builder), space(builder.space), b(builder.b),
        instance(instance), op(instance.op), inits(inits) {}

  /// The last call covers the whole frame, and makes the assertions. Any other
  /// gives tiles along the sides that they need.
  FailureOr<Values> evaluate(ValueRange wanted, bool isLast);

private:
  /// Some of the body, and what it reads.
  struct Slice {
    SmallPtrSet<Operation *, 16> ops;
    SetVector<Value> tiles, scalars;
    Coordinates loops;
  };

  bool isTile(Value value) const;
  void add(Value value, Slice &slice) const;
  void add(Operation *inner, Slice &slice) const;
  Value getTile(Value value);
  Value fetch(tensor::ExtractOp extract);
  bool adapt(Operation *clone, const Point &point);

  TileBuilder &builder;
  Space &space;
  OpBuilder &b;
  const Instance &instance;
  mutable linalg::LinalgOp op;
  ValueRange inits;
  DenseMap<Value, Value> tiles;
};

bool TileBuilder::BodyBuilder::isTile(Value value) const {
  if (value.getParentBlock() != op.getBlock())
    return false;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return !op.isScalar(op.getMatchingOpOperand(argument));
  auto extract = value.getDefiningOp<tensor::ExtractOp>();
  return extract && !isInGrid(extract.getTensor());
}

void TileBuilder::BodyBuilder::add(Value value, Slice &slice) const {
  if (isTile(value))
    slice.tiles.insert(value);
  else if (value.getParentBlock() == op.getBlock() && value.getDefiningOp())
    add(value.getDefiningOp(), slice);
  else if (!isa<ShapedType>(value.getType()))
    slice.scalars.insert(value);
}

void TileBuilder::BodyBuilder::add(Operation *inner, Slice &slice) const {
  if (!slice.ops.insert(inner).second)
    return;
  for (Value operand : inner->getOperands())
    add(operand, slice);
  visitUsedValuesDefinedAbove(inner->getRegions(),
                              [&](OpOperand *use) { add(use->get(), slice); });
  inner->walk([&](linalg::IndexOp index) {
    slice.loops.push_back(instance.loops[index.getDim()]);
  });
}

Value TileBuilder::BodyBuilder::fetch(tensor::ExtractOp extract) {
  if (builder.isUnpacking(instance.frame))
    if (std::optional<Element> element = builder.lookUp(instance, extract))
      return builder.buildIndirect(*element, instance.frame);
  auto getLoop = [&](Value value) {
    AffineExpr index = translateLoopIndex(value, instance.loops);
    return index ? space.simplify(index) : index;
  };
  Element element = {extract.getTensor(), {}};
  for (auto [index, size] :
       llvm::zip(extract.getIndices(),
                 builder.program.getSizes().getShape(extract.getTensor()))) {
    AffineExpr position = space.translate(index, getLoop);
    if (!position) {
      FailureOr<Values> indices = evaluate(index, /*isLast=*/false);
      if (failed(indices))
        return {};
      Axis axis = {.extent = size, .indices = indices->front()};
      for (int dim : {kRows, kColumns})
        axis.indexFrame[dim] =
            getTileShape(axis.indices)[dim] > 1 ? instance.frame[dim] : kNoAxis;
      position = space.getPosition(space.addAxis(axis));
    }
    element.at.push_back(position);
    // What is out of range reads as zero, and IndexChecks.h sees that nothing
    // uses it.
    if (!space.isSurelyBelow(position, size))
      element.bounds.push_back({position, size});
  }
  return builder.buildIndirect(element, instance.frame);
}

Value TileBuilder::BodyBuilder::getTile(Value value) {
  if (Value known = tiles.lookup(value))
    return known;
  Value tile;
  if (auto extract = value.getDefiningOp<tensor::ExtractOp>())
    tile = fetch(extract);
  else if (OpOperand *operand =
               op.getMatchingOpOperand(cast<BlockArgument>(value));
           op.isDpsInit(operand))
    tile = inits[operand->getOperandNumber() - op.getNumDpsInputs()];
  else
    tile = builder.buildNarrow(
        space.getOperandElement(*operand, instance.loops, instance.bounds),
        instance.frame);
  return tiles[value] = tile;
}

/// Replaces what has a meaning only in a linalg op, or on tensors.
bool TileBuilder::BodyBuilder::adapt(Operation *clone, const Point &point) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(clone);
  Location loc = clone->getLoc();
  Value replacement;
  if (auto index = dyn_cast<linalg::IndexOp>(clone))
    replacement = point.get(instance.loops[index.getDim()]);
  else if (AffineExpr size = builder.program.getSizes().getDim(clone))
    replacement = materialize(b, loc, size);
  else if (auto extract = dyn_cast<tensor::ExtractOp>(clone);
           extract && !isInGrid(extract.getTensor()))
    replacement = builder.gather(extract.getTensor(), extract.getIndices());
  if (replacement) {
    clone->replaceAllUsesWith(ValueRange(replacement));
    clone->erase();
  } else if (auto assertion = dyn_cast<cf::AssertOp>(clone)) {
    // Even where the tiles divide an axis, a cluster may have one to spare.
    Value isInside = point.isInside({kRows, kColumns}, instance.bounds);
    assertion.getArgMutable().set(arith::SelectOp::create(
        b, loc, isInside, assertion.getArg(),
        arith::ConstantIntOp::create(b, loc, 1, /*width=*/1)));
  } else if (llvm::any_of(clone->getOperandTypes(),
                          llvm::IsaPred<ShapedType>)) {
    emitError(loc) << "cannot compile " << clone->getName() << " for a GPU";
    return false;
  } else {
    guardDivisor(clone);
  }
  return true;
}

FailureOr<Values> TileBuilder::BodyBuilder::evaluate(ValueRange wanted,
                                                     bool isLast) {
  Slice slice;
  for (Value value : wanted)
    add(value, slice);
  for (Operation &inner : op.getBlock()->without_terminator())
    if (isLast && !isMemoryEffectFree(&inner))
      add(&inner, slice);
  // In the order of the operands, as loads are issued.
  Values names, inputs;
  llvm::copy_if(op.getBlock()->getArguments(), std::back_inserter(names),
                [&](Value name) { return slice.tiles.contains(name); });
  llvm::copy_if(slice.tiles, std::back_inserter(names),
                llvm::IsaPred<OpResult>);
  for (Value name : names)
    if (!inputs.emplace_back(getTile(name)))
      return failure();

  Element read = {{}, slice.loops, isLast ? instance.bounds : Bounds()};
  Frame frame = isLast ? instance.frame : space.narrow(instance.frame, read);
  for (Value input : inputs)
    for (int dim : {kRows, kColumns})
      frame[dim] =
          getTileShape(input)[dim] > 1 ? instance.frame[dim] : frame[dim];

  bool isWhole = true;
  auto body = [&](const Point &point, ValueRange elements) {
    IRMapping mapping;
    mapping.map(names, elements);
    for (Value name : slice.scalars) {
      auto argument = dyn_cast<BlockArgument>(name);
      Value imported =
          builder.importScalar(argument && argument.getOwner() == op.getBlock()
                                   ? op.getMatchingOpOperand(argument)->get()
                                   : name);
      isWhole = isWhole && imported;
      mapping.map(name, imported ? imported : name);
    }
    SmallVector<Operation *> clones;
    for (Operation &inner : *op.getBlock())
      if (slice.ops.contains(&inner))
        b.clone(inner, mapping)->walk([&](Operation *clone) {
          clones.push_back(clone);
        });

    // Replacements are made once the results have a user to follow them.
    auto yield = YieldOp::create(b, op.getLoc(),
                                 llvm::map_to_vector(wanted, [&](Value value) {
                                   return mapping.lookup(value);
                                 }));
    for (Operation *clone : clones)
      isWhole = adapt(clone, point) && isWhole;
    Values results = yield.getValues();
    yield.erase();
    return results;
  };
  Values results = builder.createMap(op.getLoc(), frame, wanted.getTypes(),
                                     inputs, listIndices(read), body);
  if (!isWhole)
    return failure();
  return results;
}

FailureOr<Values> TileBuilder::evaluate(const Instance &instance,
                                        ValueRange wanted, ValueRange inits) {
  return BodyBuilder(*this, instance, inits).evaluate(wanted, /*isLast=*/true);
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
  Values inits;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    bool isRead = hasLoops || op.payloadUsesValueFromOperand(&init);
    inits.push_back(isRead
                        ? build({init.get(), result.at, result.bounds}, frame)
                        : Value());
    if (isRead && !inits.back())
      return {};
  }
  FailureOr<Values> results = reduce({op, *loops, result.bounds, frame}, inits);
  if (failed(results))
    return {};
  remember(op->getResults(), result, frame, *results);
  return (*results)[cast<OpResult>(result.tensor).getResultNumber()];
}

} // namespace heddle
