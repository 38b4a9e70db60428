// transform.heddle.split_chain
//
// Each part is what one step of an online loop would compute, were it the first
// and as long as the part. The parts then merge as steps do, by their repairs:
//
//     m = max of m[p]     o = sum of o[p] * exp(m[p] - m)

#include "transforms/SplitK.h"
#include "transforms/TileGroup.h"
#include "transforms/online/Chain.h"
#include "transforms/online/Emitter.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace heddle {

using namespace online;

/// Makes the terms past the end change nothing.
static void maskPadding(Plan &plan) {
  Formulas &f = plan.formulas;
  Type index = f.b.getIndexType();
  Value isInside = f.make<arith::CmpIOp>(arith::CmpIPredicate::slt,
                                         f.add(Position{f.along}, index),
                                         f.add(Length(), index));
  DenseMap<Value, Value> masked;
  for (Running &each : plan.running) {
    auto remask = [&](Value formula) {
      return f.rewrite(formula,
                       [&](Value part) { return masked.lookup(part); });
    };
    Operation *rounding = each.term.getDefiningOp<arith::TruncFOp>();
    // The power of a masked score is 0 already.
    bool isPower =
        each.power &&
        each.power == (rounding ? rounding->getOperand(0) : each.term);
    Value original = std::exchange(each.term, remask(each.term));
    each.power = each.power ? remask(each.power) : Value();
    if (!isPower)
      each.term = f.make<arith::SelectOp>(
          isInside, each.term,
          plan.multiplies(each)
              ? f.make<arith::ConstantOp>(f.b.getZeroAttr(original.getType()))
              : each.start);
    if (matchFloat(each.start) == -HUGE_VAL)
      masked[original] = each.term;
  }
}

static Coordinates withPart(Coordinates at, AffineExpr part) {
  at.insert(at.begin(), part);
  return at;
}

/// Returns the two new contractions.
static std::array<Operation *, 2> splitChain(RewriterBase &rewriter, Plan &plan,
                                             ImplicitLocOpBuilder &b,
                                             const Split &split,
                                             Location step) {
  Formulas &f = plan.formulas;
  SmallVector<OpFoldResult> extents = plan.createExtents(b);
  unsigned partLoop = extents.size() + 1;
  AffineExpr part = b.getAffineDimExpr(partLoop),
             along = b.getAffineDimExpr(f.along);
  auto createEmitter = [&] {
    Emitter emitter(b, plan, extents);
    emitter.offsets.push_back(b.getIndexAttr(0));
    emitter.sizes.push_back(b.getIndexAttr(split.parts));
    return emitter;
  };
  if (!isZeroInteger(split.padding))
    maskPadding(plan);

  Emitter parts = createEmitter(), merged = createEmitter();
  parts.sizes[f.along] = split.length;
  parts.full = withPart(plan.full, part);
  parts.narrow = withPart(plan.narrow, part);
  parts.adaptPiece = [&](Piece piece) {
    if (AffineExpr *dim = llvm::find(piece.at, along); dim != piece.at.end()) {
      piece.tensor = splitInput(b, piece.tensor, dim - piece.at.begin(), split);
      piece.at.insert(dim, part);
    }
    return piece;
  };
  Value length = getValueOrCreateConstantIndexOp(b, b.getLoc(), split.length);
  parts.getPosition = [&](function_ref<Value(unsigned)> getIndex) -> Value {
    Value start = arith::MulIOp::create(b, getIndex(partLoop), length);
    return arith::AddIOp::create(b, start, getIndex(f.along));
  };

  Piece sum;
  for (const Running &each : plan.running) {
    if (each.power)
      parts.emit(each.power, parts.full);
    Piece terms = parts.emit(each.term, parts.full);
    sum = parts.emit(each.start, withPart(plan.getIndices(each), part));
    OpOperand &second = plan.sum->getOpOperand(1);
    AffineMap map = plan.sum.getMatchingIndexingMap(&second);
    sum = plan.multiplies(each)
              ? parts.multiply(
                    plan.sum, /*isSwapped=*/false, terms,
                    parts.fetch({second.get(), Coordinates(map.getResults())}),
                    sum)
              : parts.fold(each.update, terms, sum);
    parts.bind(each.after, sum);
    merged.bind(each.before, sum);
  }

  for (const Running &each : plan.running) {
    const Coordinates &at = plan.getIndices(each);
    // As an op of its own, the repair would pass for the parts' epilogue.
    Value terms = each.repair ? f.make<arith::MulFOp>(each.before, each.repair)
                              : each.before;
    Piece whole = merged.fold(each.update, terms, merged.emit(each.start, at));
    merged.bind(each.after, whole);
    Operation *op = whole.tensor.getDefiningOp();
    if (plan.multiplies(each))
      op->setAttr(tile::OnlineChoiceAttr::kName,
                  b.getAttr<tile::OnlineChoiceAttr>(/*length=*/0, step));
    else if (split.parts <= kMostRepeatedParts)
      op->setAttr(tile::RepeatChoiceAttr::kName,
                  b.getAttr<tile::RepeatChoiceAttr>(step));
  }
  if (f.get<Given>(plan.start))
    merged.bind(plan.start, {plan.sum.getDpsInits()[0], plan.wide});
  Value result = b.createOrFold<tensor::CastOp>(
      plan.sum->getResultTypes()[0],
      merged.emit(plan.result, plan.wide).tensor);
  rewriter.replaceAllUsesWith(plan.sum->getResult(0), result);
  for (const Plan::Export &each : plan.exports)
    each.replaceWith(
        merged.reshape(merged.emit(each.formula, plan.narrow).tensor, each));
  Operation *last = plan.sum->getPrevNode();
  rewriter.eraseOp(plan.sum);
  plan.eraseMembers(rewriter);
  sinkUsers(rewriter, sum.tensor.getDefiningOp(), last);
  return {parts.products[0], sum.tensor.getDefiningOp()};
}

static bool gathers(Formulas &formulas) {
  return llvm::any_of(formulas.getInputs().getTypes(),
                      llvm::IsaPred<ShapedType>);
}

LogicalResult SplitChainOp::verify() { return verifySizes(*this, 1); }

void SplitChainOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  transform::consumesHandle(getOperation()->getOpOperands().take_front(2),
                            effects);
  transform::onlyReadsHandle(getDynamicSizesMutable(), effects);
  transform::producesHandle(getOperation()->getOpResults(), effects);
  transform::modifiesPayload(effects);
}

StepResult SplitChainOp::apply(transform::TransformRewriter &rewriter,
                               transform::TransformResults &results,
                               transform::TransformState &state) {
  SmallVector<int64_t> count;
  std::unique_ptr<Plan> plan;
  if (StepResult result = resolveSizes(*this, state, count);
      !result.succeeded())
    return result;
  if (StepResult result = planChain(*this, state, plan); !result.succeeded())
    return result;
  for (auto [result, handle] : llvm::zip(getResults(), getOperands()))
    if (!plan)
      results.set(result, state.getPayloadOps(handle));
  if (!plan)
    return StepResult::success();

  std::array<Operation *, 2> ops = {*state.getPayloadOps(getFirst()).begin(),
                                    plan->sum};
  // The parts must be a chain again, and only sums are repaired in one.
  bool repairsMaximum = llvm::any_of(plan->running, [](const Running &each) {
    return each.repair &&
           each.update.getStringRef() == arith::MaxNumFOp::getOperationName();
  });
  // A gather cannot run on padding.
  if (count[0] > 1 && !repairsMaximum &&
      (dividesEvenly(plan->sum, count[0]) || !gathers(plan->formulas))) {
    ImplicitLocOpBuilder b(plan->sum.getLoc(), plan->sum);
    if (Split split = planSplit(b, plan->sum, count[0]); split.parts > 1)
      ops = splitChain(rewriter, *plan, b, split, getLoc());
  }
  for (auto [result, op] : llvm::zip(getResults(), ops))
    results.set(result, {op});
  return StepResult::success();
}

} // namespace heddle
