#include "transforms/online/Plan.h"

#include "gpu/analysis/Reduction.h"
#include "transforms/FusionGroup.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;

static OpOperand &getTermInput(LinalgOp sum) {
  return Contraction::matches(sum) ? sum->getOpOperand(0) : *getMainInput(sum);
}

static unsigned getReducedLoop(LinalgOp sum) {
  SmallVector<unsigned> reduced;
  sum.getReductionDims(reduced);
  return reduced.front();
}

llvm::Error Plan::checkSum(Operation *any) {
  auto op = dyn_cast<LinalgOp>(any);
  if (!op || !op.hasPureTensorSemantics() || op->getNumResults() != 1 ||
      op.getNumReductionLoops() != 1 || !getMainInput(op))
    return refuse("expected a contraction or another reduction on tensors, "
                  "with one result and one reduced loop, but found {0}",
                  any->getName().getStringRef());
  if (tile::getChoice<tile::ScaledChoiceAttr>(op))
    return refuse("no op can join a contraction that has scales; leave out "
                  "transform.heddle.factor_scales");
  if (Contraction::matches(op))
    return llvm::Error::success();
  llvm::Expected<Reduction> reduction = Reduction::analyze(op);
  if (!reduction)
    return reduction.takeError();
  if (reduction->comparison || op.hasIndexSemantics() ||
      !llvm::all_of(*op.getBlock(),
                    [](Operation &inner) { return isPure(&inner); }) ||
      !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      }))
    return refuse("no op can join a reduction that selects, asserts, or uses "
                  "its own indices");
  return llvm::Error::success();
}

static SmallVector<Operation *> findSlices(Value operand, Operation *top) {
  SmallVector<Operation *> slices;
  for (Operation *op = operand.getDefiningOp();
       isa_and_present<tensor::ExtractSliceOp, tensor::CastOp>(op) &&
       top->isProperAncestor(op);
       op = op->getOperand(0).getDefiningOp())
    slices.push_back(op);
  return slices;
}

static Value findWhole(Value operand, Operation *top) {
  SmallVector<Operation *> slices = findSlices(operand, top);
  return slices.empty() ? operand : slices.back()->getOperand(0);
}

SmallVector<Operation *> Plan::getSlices(Value operand) const {
  return findSlices(operand, top);
}

Value Plan::getWhole(Value operand) const { return findWhole(operand, top); }

/// For each loop, the whole input that has it, and its dimension there.
static SmallVector<std::pair<Value, unsigned>> findExtents(LinalgOp sum,
                                                           Operation *top) {
  SmallVector<std::pair<Value, unsigned>> extents(sum.getNumLoops());
  for (OpOperand *input : sum.getDpsInputOperands()) {
    Value whole = findWhole(input->get(), top);
    AffineMap map = sum.getMatchingIndexingMap(input);
    auto type = dyn_cast<RankedTensorType>(whole.getType());
    if (!type || type.getRank() != map.getNumResults())
      continue;
    for (auto [dim, index] : llvm::enumerate(map.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && !extents[loop.getPosition()].first)
        extents[loop.getPosition()] = {whole, dim};
  }
  return extents;
}

static SmallVector<int64_t> getStaticExtents(LinalgOp sum, Operation *top) {
  SmallVector<int64_t> extents = sum.getStaticLoopRanges();
  for (auto [extent, source] : llvm::zip(extents, findExtents(sum, top)))
    if (source.first)
      extent =
          cast<ShapedType>(source.first.getType()).getDimSize(source.second);
  return extents;
}

SmallVector<OpFoldResult> Plan::createExtents(ImplicitLocOpBuilder &b) const {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(top);
  SmallVector<OpFoldResult> extents;
  for (auto [extent, source] :
       llvm::zip(indices.extents, findExtents(sum, top)))
    extents.push_back(
        ShapedType::isStatic(extent)
            ? b.getIndexAttr(extent)
            : tensor::getMixedSize(b, b.getLoc(), source.first, source.second));
  return extents;
}

static int getTileLoop(LinalgOp sum, int side) {
  auto contraction = llvm::expectedToOptional(Contraction::analyze(sum));
  return contraction ? contraction->tileLoops[side] : -1;
}

Plan::Plan(LinalgOp sum, ArrayRef<Operation *> producers)
    : sum(sum), top(producers[0]->getBlock()->findAncestorOpInBlock(*sum)),
      isProduct(Contraction::matches(sum)), rows(getTileLoop(sum, tile::kRows)),
      columns(getTileLoop(sum, tile::kColumns)),
      indices(sum.getContext(), getStaticExtents(sum, top)),
      formulas(sum.getLoc(), getReducedLoop(sum)), producers(producers),
      tracer(formulas, indices, rows, producers, top) {
  auto dim = [&](int loop) { return getAffineDimExpr(loop, sum.getContext()); };
  AffineMap read = sum.getMatchingIndexingMap(&getTermInput(sum));
  wide = narrow =
      llvm::to_vector(sum.getIndexingMapsArray().back().getResults());
  if (columns >= 0)
    llvm::replace(narrow, dim(columns), dim(0) * 0);
  full =
      llvm::filter_to_vector(read.getResults(), llvm::IsaPred<AffineDimExpr>);
  if (rows >= 0) {
    llvm::erase(full, dim(rows));
    llvm::erase(full, dim(int(formulas.along)));
    full.append({dim(rows), dim(int(formulas.along))});
  }
}

llvm::Error Plan::traceSum() {
  auto loops = llvm::to_vector(
      AffineMap::getMultiDimIdentityMap(sum.getNumLoops(), sum.getContext())
          .getResults());
  auto getElement = [&](OpOperand &operand) {
    SmallVector<Operation *> slices = getSlices(operand.get());
    replaced.insert(slices.empty() ? &operand
                                   : &slices.back()->getOpOperand(0));
    return Read{getWhole(operand.get()), indices.getOperand(operand, loops).at};
  };
  for (OpOperand *input : sum.getDpsInputOperands()) {
    for (Operation *op : getSlices(input->get()))
      if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
          slice && (!slice.hasUnitStride() || slice.getDroppedDims().any()))
        return refuse("the loop reads its input with a stride, or reshapes it");
    if (Operation *source = getWhole(input->get()).getDefiningOp();
        source && top->isProperAncestor(source) && !sum.isScalar(input))
      return refuse("the loop's input is already computed or promoted inside "
                    "it; this step comes first");
  }
  for (auto [loop, extent] : llvm::enumerate(indices.extents))
    if (int(loop) != columns && !llvm::is_contained(full, loops[loop]))
      return refuse("the sum repeats its terms along one of its batches");
  if (indices.extents[formulas.along] == 1)
    return refuse("the sum has only one term");

  // The loop's first value is that of the op, before any step.
  auto loop = dyn_cast<scf::ForOp>(sum->getParentOp());
  Value init = loop && top->isAncestor(loop) ? loop.getInitArgs()[0]
                                             : sum.getDpsInits()[0];
  auto fill = init.getDefiningOp<linalg::FillOp>();
  Type type = getElementTypeOrSelf(init);
  TypedAttr constant;
  start = fill && matchPattern(fill.value(), m_Constant(&constant)) &&
                  constant.getType() == type
              ? formulas.make<arith::ConstantOp>(constant)
              : formulas.add(Given(), type);
  if (isProduct)
    return tracer.trace(getElement(sum->getOpOperand(0))).moveInto(term);

  Reduction::Result own = llvm::cantFail(Reduction::analyze(sum)).results[0];
  if (llvm::Error reason =
          tracer.traceBody(sum, own.term, loops, getElement).moveInto(term))
    return reason;
  formulas.b.setLoc(sum.getLoc());
  term = formulas.add(Fold{own.update->getName(), term, start}, type);
  return llvm::Error::success();
}

/// Where the length is dynamic, only an element that two terms both read shows
/// that they are equally many.
llvm::Error Plan::checkLengths() {
  if (ShapedType::isStatic(indices.extents[formulas.along]))
    return llvm::Error::success();
  SmallVector<Value> own =
      formulas.findInputs(isProduct ? term : formulas.get<Fold>(term)->term);
  for (Value input : formulas.getInputs())
    if (const auto *fold = formulas.get<Fold>(input);
        fold && llvm::none_of(formulas.findInputs(fold->term), [&](Value read) {
          return formulas.varies(read) && !formulas.get<Position>(read) &&
                 llvm::is_contained(own, read);
        })) {
      formulas.b.setLoc(input.getLoc());
      return refuse("a reduction is in the way: it may have another length "
                    "than the loop");
    }
  return llvm::Error::success();
}

/// A block's epilogue may read a member at the block's own rows, as where a
/// product is divided by a sum.
void Plan::traceSlices() {
  auto grid = dyn_cast<scf::ForallOp>(top);
  if (!grid)
    return;
  DenseMap<Value, AffineExpr> loops;
  for (OpOperand *input : sum.getDpsInputOperands())
    for (Operation *op : getSlices(input->get()))
      if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
          slice && op->getParentOp() == grid)
        for (auto [offset, index] :
             llvm::zip(slice.getMixedOffsets(),
                       sum.getMatchingIndexingMap(input).getResults()))
          if (auto counter = dyn_cast<Value>(offset))
            loops[counter] = index;
  Operation *loop = grid.getBody()->findAncestorOpInBlock(*sum);
  for (auto slice : grid.getOps<tensor::ExtractSliceOp>()) {
    if (!tracer.isMember(slice.getSource().getDefiningOp()) ||
        !slice.hasUnitStride() || slice.getDroppedDims().any() ||
        llvm::any_of(slice->getUsers(), [&](Operation *user) {
          return !loop->isBeforeInBlock(
              grid.getBody()->findAncestorOpInBlock(*user));
        }))
      continue;
    Coordinates at;
    for (auto [offset, size] :
         llvm::zip(slice.getMixedOffsets(), slice.getSourceType().getShape()))
      at.push_back(size == 1 ? getAffineConstantExpr(0, sum.getContext())
                             : loops.lookup(dyn_cast<Value>(offset)));
    if (llvm::is_contained(at, AffineExpr()))
      continue;
    std::optional<Value> formula =
        llvm::expectedToOptional(tracer.trace({slice.getSource(), at}));
    if (!formula || formulas.varies(*formula))
      continue;
    if (auto finished = llvm::expectedToOptional(repairer->finish(*formula))) {
      slices.push_back({slice, *finished, at});
      replaced.insert(&slice.getSourceMutable());
    }
  }
}

/// A grid can store a running value only if one block has all of its row.
bool Plan::canExport() const {
  if (top == sum || top == sum->getParentOp())
    return true;
  return isa<scf::ForallOp>(top) && top == sum->getParentOp()->getParentOp() &&
         (columns < 0 ||
          (ShapedType::isStatic(indices.extents[columns]) &&
           sum.getStaticLoopRanges()[columns] == indices.extents[columns]));
}

bool Plan::leadsToTop(Operation *op) const {
  SetVector<Operation *> reached;
  reached.insert(top->getBlock()->findAncestorOpInBlock(*op));
  for (size_t next = 0; next < reached.size(); ++next)
    if (reached[next]->isBeforeInBlock(top))
      for (OpOperand &use : reached[next]->getUses())
        if (!replaced.contains(&use) && !needsOnlySizes(use.getOwner()))
          reached.insert(
              top->getBlock()->findAncestorOpInBlock(*use.getOwner()));
  return reached.contains(top);
}

void Plan::findExports() {
  DenseSet<Operation *> gone;
  for (Operation *op : tracer.getOps()) {
    if (!tracer.isMember(op))
      continue;
    SmallVector<Export> own;
    bool stays = false;
    for (Value tensor : op->getResults()) {
      SmallVector<Operation *> users;
      for (OpOperand &use : tensor.getUses())
        if (Operation *user = use.getOwner(); !replaced.contains(&use) &&
                                              !gone.contains(user) &&
                                              !isa<tensor::DimOp>(user))
          users.push_back(user);
      if (users.empty())
        continue;
      auto [at, formula] = tracer.members.lookup(tensor);
      bool fits = formula && !formulas.varies(formula) && canExport() &&
                  indices.isRowMajor({tensor, at}, narrow) &&
                  llvm::none_of(
                      users, [&](Operation *user) { return leadsToTop(user); });
      std::optional<Value> finished =
          fits ? llvm::expectedToOptional(repairer->finish(formula))
               : std::nullopt;
      if (finished)
        own.push_back({tensor, *finished, at});
      stays |= !finished;
      if (!finished && !kept && (!formula || formulas.varies(formula)))
        kept = op;
    }
    if (!stays) {
      gone.insert(op);
      exports.append(own);
    }
  }
}

/// A formula that was tried and refused may have left running values behind.
void Plan::dropUnneeded() {
  DenseSet<Value> needed;
  auto need = [&](Value formula) {
    if (formula)
      needed.insert_range(formulas.findInputs(formula));
  };
  need(result);
  for (const Export &each : llvm::concat<Export>(exports, slices))
    need(each.formula);
  for (const Running &each : llvm::reverse(repairer->running))
    if (needed.contains(each.before) || needed.contains(each.after) ||
        (isProduct && running.empty())) {
      running.push_front(each);
      need(each.term);
      need(each.repair);
    }
}

llvm::Error Plan::analyze() {
  if (llvm::Error reason = traceSum())
    return reason;
  for (Operation *producer : producers)
    if (llvm::none_of(producer->getResults(), [&](Value tensor) {
          return tracer.members.contains(tensor);
        })) {
      formulas.b.setLoc(producer->getLoc());
      return refuse("this {0} does not lead to {1}",
                    producer->getName().getStringRef(),
                    isProduct ? "the first input of the loop's contraction"
                              : "the loop's reduction");
    }
  for (Value input : formulas.getInputs())
    if (const auto *product = formulas.get<Product>(input);
        product && !llvm::is_contained(producers, product->op)) {
      formulas.b.setLoc(input.getLoc());
      return refuse("another contraction is in the way");
    }
  tracer.traceUsers();
  if (llvm::Error reason = checkLengths())
    return reason;
  // Scores that are also computed outside the loop must be the same in both.
  for (bool mayUnscale : {true, false}) {
    repairer.emplace(formulas,
                     ShapedType::isDynamic(indices.extents[formulas.along]),
                     mayUnscale);
    exports.clear();
    slices.clear();
    traceSlices();
    findExports();
    if (!kept)
      break;
  }
  if (llvm::Error reason = (isProduct ? repairer->finishProduct(term, start)
                                      : repairer->finish(term))
                               .moveInto(result))
    return reason;
  dropUnneeded();
  return llvm::Error::success();
}

DiagnosedSilenceableFailure Plan::analyzeFor(Operation *step) {
  llvm::Error reason = analyze();
  if (!reason)
    return DiagnosedSilenceableFailure::success();
  DiagnosedSilenceableFailure failure =
      emitSilenceableFailure(step, llvm::toString(std::move(reason)));
  failure.attachNote(formulas.b.getLoc()) << "it is this op";
  return failure;
}

void Plan::Export::replaceWith(Value other) const {
  Value(tensor).replaceUsesWithIf(other, [](OpOperand &use) {
    return !isa<tensor::DimOp>(use.getOwner());
  });
}

bool eraseIfOnlyMeasured(RewriterBase &rewriter, Operation *op) {
  auto isMeasure = [](Operation *user) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    return dim && dim.getConstantIndex();
  };
  if (!llvm::all_of(op->getUsers(), isMeasure))
    return false;
  ReifiedRankedShapedTypeDims shapes;
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPoint(op);
  if (isa<tensor::CastOp>(op))
    shapes = {tensor::getMixedSizes(rewriter, op->getLoc(), op->getOperand(0))};
  else if (!op->use_empty() && failed(reifyResultShapes(rewriter, op, shapes)))
    return false;
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    auto dim = cast<tensor::DimOp>(use.getOwner());
    rewriter.replaceOp(dim,
                       getValueOrCreateConstantIndexOp(
                           rewriter, op->getLoc(),
                           shapes[cast<OpResult>(use.get()).getResultNumber()]
                                 [*dim.getConstantIndex()]));
  }
  rewriter.eraseOp(op);
  return true;
}

void Plan::eraseMembers(RewriterBase &rewriter) const {
  for (Operation *op : tracer.getOps())
    eraseIfOnlyMeasured(rewriter, op);
}

} // namespace heddle::online
