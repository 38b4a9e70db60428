// transform.heddle.fuse_into
//
//     s = q x k;  m = max s;  p = exp(s - m);  l = sum p
//     for j:  o += (p / l)[j] x v[j]
//
// becomes, with `m` and `l` as Repair.h derives them,
//
//     for j:  s = q x k[j];  m' = max(m, s);  p = exp(s - m')
//             l = l * exp(m - m') + sum p;    o = o * exp(m - m') + p x v[j]
//     o / l

#include "transforms/Step.h"
#include "transforms/TileGroup.h"
#include "transforms/online/Emitter.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;
using namespace online;

/// The one op of a loop that `tile_k` has just made.
static llvm::Expected<LinalgOp> getOnlyOp(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || loop.getNumResults() != 1 ||
      !getConstantIntValue(loop.getStep()) ||
      !isZeroInteger(loop.getLowerBound()) ||
      !llvm::hasSingleElement(loop.getOps<LinalgOp>()) ||
      isa<scf::ForOp>(loop->getParentOp()))
    return refuse(
        "expected a loop as transform.heddle.tile_k returns it, round "
        "one op; give all of its producers to one fuse_into");
  LinalgOp sum = *loop.getOps<LinalgOp>().begin();
  if (llvm::Error reason = Plan::checkSum(sum))
    return reason;
  return sum;
}

namespace {

class Fusion {
public:
  Fusion(transform::TransformRewriter &rewriter, Plan &plan, Location step);

  /// Returns the fused contractions.
  SmallVector<Operation *> run();

private:
  Range getRange(unsigned loop);
  Emitter createEmitter();
  SmallVector<Value> takeStep(Emitter &emitter, ValueRange carried);
  void finish(ValueRange results);
  void storeFromGrid(Emitter &emitter, ArrayRef<Piece> tiles);

  transform::TransformRewriter &rewriter;
  Plan &plan;
  Location step;
  scf::ForOp loop;
  Value init;
  ImplicitLocOpBuilder b;
  SmallVector<OpFoldResult> extents;
  /// A block's part of each loop. Along the one that is reduced, all of it.
  SmallVector<Range> ranges;
};

} // namespace

Fusion::Fusion(transform::TransformRewriter &rewriter, Plan &plan,
               Location step)
    : rewriter(rewriter), plan(plan), step(step),
      loop(cast<scf::ForOp>(plan.sum->getParentOp())),
      init(loop.getInitArgs()[0]), b(plan.sum.getLoc(), loop),
      extents(plan.createExtents(b)) {
  for (auto [position, extent] : llvm::enumerate(extents))
    ranges.push_back(position == plan.formulas.along
                         ? Range{b.getIndexAttr(0), extent, {}}
                         : getRange(position));
}

/// The sum's own part of a loop. The offsets of its slices add up.
Range Fusion::getRange(unsigned position) {
  Value operand;
  unsigned dim = 0;
  (void)plan.sum.mapIterationSpaceDimToOperandDim(position, operand, dim);
  Range range = {b.getIndexAttr(0), extents[position], {}};
  SmallVector<Operation *> slices = plan.getSlices(operand);
  for (Operation *op : llvm::reverse(slices))
    if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
        slice && (position == plan.formulas.along || !loop->isAncestor(op))) {
      range.offset = affine::makeComposedFoldedAffineApply(
          b, b.getLoc(), b.getAffineDimExpr(0) + b.getAffineDimExpr(1),
          {range.offset, slice.getMixedOffsets()[dim]});
      range.size = slice.getMixedSizes()[dim];
    }
  return range;
}

Emitter Fusion::createEmitter() {
  Emitter emitter(b, plan, extents);
  for (auto [offset, size, range] :
       llvm::zip(emitter.offsets, emitter.sizes, ranges))
    std::tie(offset, size) = std::tie(range.offset, range.size);
  return emitter;
}

SmallVector<Value> Fusion::takeStep(Emitter &emitter, ValueRange carried) {
  SmallVector<Value> next;
  for (auto [each, value] : llvm::zip(plan.running, carried)) {
    bool isProduct = plan.multiplies(each);
    Piece sum = {value, plan.getIndices(each)};
    emitter.bind(each.before, sum);
    if (each.power)
      emitter.emit(each.power, plan.full);
    OpOperand &operand = plan.sum->getOpOperand(0);
    Piece terms = emitter.emit(
        each.term,
        isProduct ? Coordinates(
                        plan.sum.getMatchingIndexingMap(&operand).getResults())
                  : plan.full);
    if (each.repair)
      sum = emitter.emit(
          plan.formulas.make<arith::MulFOp>(each.before, each.repair), sum.at);
    if (isProduct) {
      auto castFor = [&](OpOperand &use, Value tile) {
        use.set(b.createOrFold<tensor::CastOp>(use.get().getType(), tile));
      };
      castFor(operand, terms.tensor);
      castFor(*plan.sum.getDpsInitOperand(0), sum.tensor);
      b.setInsertionPointAfter(plan.sum);
      sum.tensor = b.createOrFold<tensor::CastOp>(value.getType(),
                                                  plan.sum->getResult(0));
    } else {
      sum = emitter.fold(each.update, terms, sum);
    }
    emitter.bind(each.after, sum);
    next.push_back(sum.tensor);
  }
  return next;
}

/// Gives the grid a further result for each export.
void Fusion::storeFromGrid(Emitter &emitter, ArrayRef<Piece> tiles) {
  auto grid = cast<scf::ForallOp>(plan.top);
  auto along = [&](auto get, int64_t otherwise) {
    return llvm::map_to_vector(plan.narrow, [&](AffineExpr index) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      return loop ? get(loop.getPosition()) : b.getIndexAttr(otherwise);
    });
  };
  auto whole = along([&](unsigned loop) { return extents[loop]; }, 1),
       offsets = along([&](unsigned loop) { return ranges[loop].offset; }, 0),
       sizes = along([&](unsigned loop) { return ranges[loop].size; }, 1);
  SmallVector<OpFoldResult> strides(sizes.size(), b.getIndexAttr(1));
  SmallVector<Value> inits = grid.getOutputs();
  for (const Piece &tile : tiles) {
    b.setInsertionPoint(grid);
    inits.push_back(
        tensor::EmptyOp::create(b, whole, getElementTypeOrSelf(tile.tensor)));
    b.setInsertionPointToEnd(grid.getTerminator().getBody());
    tensor::ParallelInsertSliceOp::create(
        b, tile.tensor,
        grid.getBody()->addArgument(inits.back().getType(), b.getLoc()),
        offsets, sizes, strides);
  }
  b.setInsertionPoint(grid);
  auto wider = scf::ForallOp::create(
      b, grid.getLoc(), grid.getMixedLowerBound(), grid.getMixedUpperBound(),
      grid.getMixedStep(), inits, grid.getMapping());
  wider->setDiscardableAttrs(grid->getDiscardableAttrDictionary());
  wider.getRegion().takeBody(grid.getRegion());
  (void)rewriter.notifyPayloadOperationReplaced(grid, wider);
  rewriter.replaceAllUsesWith(
      grid.getResults(), wider.getResults().take_front(grid.getNumResults()));
  for (auto [each, stored] :
       llvm::zip(plan.exports, wider.getResults().take_back(tiles.size())))
    each.replaceWith(emitter.reshape(stored, each));
  rewriter.eraseOp(grid);
  plan.top = wider;
}

void Fusion::finish(ValueRange results) {
  Emitter emitter = createEmitter();
  if (plan.formulas.get<Given>(plan.start))
    emitter.bind(plan.start, {init, plan.wide});
  for (auto [each, value] : llvm::zip(plan.running, results))
    emitter.bind(each.after, {value, plan.getIndices(each)});
  auto replace = [&](Value old, const Piece &piece) {
    rewriter.replaceAllUsesWith(
        old, b.createOrFold<tensor::CastOp>(old.getType(), piece.tensor));
  };
  replace(loop.getResult(0), emitter.emit(plan.result, plan.wide));
  for (const Plan::Export &slice : plan.slices) {
    replace(slice.tensor, emitter.emit(slice.formula, slice.at));
    rewriter.eraseOp(slice.tensor.getDefiningOp());
  }
  auto tiles = llvm::map_to_vector(plan.exports, [&](const Plan::Export &each) {
    return emitter.emit(each.formula, plan.narrow);
  });
  if (tiles.empty())
    return;
  if (isa<scf::ForallOp>(plan.top))
    return storeFromGrid(emitter, tiles);
  for (auto [each, tile] : llvm::zip(plan.exports, tiles))
    each.replaceWith(emitter.reshape(tile.tensor, each));
}

SmallVector<Operation *> Fusion::run() {
  Emitter emitter = createEmitter();
  SmallVector<Value> starts;
  for (const Running &each : plan.running)
    starts.push_back(emitter.emit(each.start, plan.getIndices(each)).tensor);
  auto fused = scf::ForOp::create(b, loop.getLoc(), loop.getLowerBound(),
                                  loop.getUpperBound(), loop.getStep(), starts);
  auto choice = b.getAttr<tile::OnlineChoiceAttr>(
      *getConstantIntValue(loop.getStep()), step);
  fused->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  fused->setAttr(choice.kName, choice);
  (void)rewriter.notifyPayloadOperationReplaced(loop, fused);
  plan.top = plan.top == loop ? fused : plan.top;

  // The old body moves over, and keeps the slices of a contraction's second
  // input.
  Block *body = fused.getBody();
  loop.getInductionVar().replaceAllUsesWith(fused.getInductionVar());
  loop.getRegionIterArg(0).replaceAllUsesWith(init);
  body->getOperations().splice(body->end(), loop.getBody()->getOperations());
  SmallVector<Operation *> old =
      llvm::to_vector(llvm::make_pointer_range(body->without_terminator()));
  SmallVector<Operation *> outer = plan.getSlices(plan.sum->getOperand(0));
  llvm::erase_if(outer, [&](Operation *op) { return op->getBlock() == body; });

  b.setInsertionPoint(plan.sum);
  Range range = getRange(plan.formulas.along);
  emitter.offsets[plan.formulas.along] = range.offset;
  emitter.sizes[plan.formulas.along] = range.size;
  body->back().setOperands(takeStep(emitter, fused.getRegionIterArgs()));
  for (Operation *product : emitter.products)
    product->setAttr(choice.kName, choice);
  for (Operation *op : llvm::reverse(old))
    eraseIfOnlyMeasured(rewriter, op);
  for (Operation *op : outer)
    eraseIfOnlyMeasured(rewriter, op);

  b.setInsertionPoint(loop);
  Operation *end = (plan.top == fused ? loop : plan.top)->getNextNode();
  finish(fused.getResults());
  rewriter.eraseOp(loop);
  Operation *last = end->getPrevNode();
  plan.eraseMembers(rewriter);
  sinkUsers(rewriter, plan.top, last);
  return emitter.products;
}

StepResult FuseIntoOp::apply(transform::TransformRewriter &rewriter,
                             transform::TransformResults &results,
                             transform::TransformState &state) {
  auto producers = llvm::to_vector(state.getPayloadOps(getProducers()));
  auto loops = llvm::to_vector(state.getPayloadOps(getLoop()));
  if (loops.size() != (producers.empty() ? 0 : 1))
    return emitSilenceableError()
           << "expected one loop and its producers, but the handles hold "
           << loops.size() << " and " << producers.size()
           << " ops; take them in turn with transform.foreach";
  if (loops.empty()) {
    results.set(cast<OpResult>(getFused()), {});
    return StepResult::success();
  }
  llvm::Expected<LinalgOp> sum = getOnlyOp(loops[0]);
  if (!sum)
    return refuseStep(*this, loops[0], sum.takeError());
  for (Operation *producer : producers)
    if (Operation *top = producer->getBlock()->findAncestorOpInBlock(*loops[0]);
        !top || !producer->isBeforeInBlock(top) ||
        producer->getBlock() != producers[0]->getBlock())
      return refuseStep(*this, producer,
                        refuse("a producer must come before the loop, and be "
                               "in no loop of its own"));
  Plan plan(*sum, producers);
  if (StepResult result = plan.analyzeFor(*this); !result.succeeded())
    return result;
  results.set(cast<OpResult>(getFused()),
              Fusion(rewriter, plan, getLoc()).run());
  return StepResult::success();
}

} // namespace heddle
