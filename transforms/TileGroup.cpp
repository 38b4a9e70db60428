#include "transforms/TileGroup.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/TilingInterface.h"

using namespace mlir;

namespace heddle {

using linalg::LinalgOp;

namespace {

/// Makes tiles on demand, from the results backwards.
class Tiler {
public:
  Tiler(RewriterBase &b, ArrayRef<Operation *> members, scf::ForallOp grid,
        ArrayRef<int64_t> steps);

  Value getTile(Value tensor, const Cuts &cuts);
  /// Lets the op that starts the chain of a result's inits take its tile from
  /// `shared`.
  void startFrom(Value tile, Value init, Value shared);
  void writeBack(Value tile, const Cuts &cuts, BlockArgument shared);

private:
  /// Puts the tile's own in place of those of the ranges that are cut.
  SmallVector<Range> cut(SmallVector<Range> ranges, const Cuts &cuts) const;
  SmallVector<Range> getRanges(Value tensor, const Cuts &cuts) const;
  SmallVector<Value> tileLinalg(LinalgOp op, const Cuts &cuts);
  Value tileMove(Operation *op, const Cuts &cuts);
  Value castTo(Type type, Value tile) const {
    return b.createOrFold<tensor::CastOp>(tile.getLoc(), type, tile);
  }

  RewriterBase &b;
  SmallPtrSet<Operation *, 16> members;
  scf::ForallOp grid;
  /// For each of the grid's loops.
  SmallVector<Range> tiles;
  std::map<std::pair<Operation *, Cuts>, SmallVector<Value>> tiled;
};

} // namespace

Tiler::Tiler(RewriterBase &b, ArrayRef<Operation *> members, scf::ForallOp grid,
             ArrayRef<int64_t> steps)
    : b(b), members(llvm::from_range, members), grid(grid) {
  b.setInsertionPoint(grid.getTerminator());
  for (auto [counter, extent, step] :
       llvm::zip(grid.getInductionVars(), grid.getMixedUpperBound(), steps)) {
    std::optional<int64_t> known = getConstantIntValue(extent);
    OpFoldResult size = b.getIndexAttr(std::min(step, known.value_or(step)));
    if (step > 1 && (!known || (*known > step && *known % step)))
      size = affine::makeComposedFoldedAffineMin(
          b, grid.getLoc(),
          AffineMap::get(1, 1,
                         {b.getAffineSymbolExpr(0) - b.getAffineDimExpr(0),
                          b.getAffineConstantExpr(step)},
                         b.getContext()),
          {counter, extent});
    tiles.push_back({counter, size, b.getIndexAttr(1)});
  }
}

SmallVector<Range> Tiler::cut(SmallVector<Range> ranges,
                              const Cuts &cuts) const {
  for (auto [range, loop] : llvm::zip(ranges, cuts))
    if (loop != kWhole)
      range = tiles[loop];
  return ranges;
}

SmallVector<Range> Tiler::getRanges(Value tensor, const Cuts &cuts) const {
  SmallVector<Range> ranges;
  for (auto [dim, loop] : llvm::enumerate(cuts))
    ranges.push_back(loop != kWhole
                         ? tiles[loop]
                         : Range{b.getIndexAttr(0),
                                 tensor::getMixedSize(b, tensor.getLoc(),
                                                      tensor, int64_t(dim)),
                                 b.getIndexAttr(1)});
  return ranges;
}

static RankedTensorType getType(Value like, ArrayRef<OpFoldResult> sizes) {
  return RankedTensorType::get(decomposeMixedValues(sizes).first,
                               getElementTypeOrSelf(like));
}

SmallVector<Value> Tiler::tileLinalg(LinalgOp op, const Cuts &cuts) {
  SmallVector<Value> given;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Cuts> own = members.contains(operand.get().getDefiningOp())
                                  ? followBack(operand, cuts)
                                  : std::nullopt;
    given.push_back(own ? getTile(operand.get(), *own) : Value());
  }
  auto [offsets, sizes, strides] = getOffsetsSizesAndStrides(
      cut(op.createLoopRanges(b, op.getLoc()), getLoopCuts(op, cuts)));
  Operation *tile = cast<TilingInterface>(*op)
                        .getTiledImplementation(b, offsets, sizes)
                        ->tiledOps[0];
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(tile);
  for (auto [operand, own] : llvm::zip(tile->getOpOperands(), given)) {
    if (!own)
      continue;
    Operation *slice = operand.get().getDefiningOp();
    operand.set(castTo(operand.get().getType(), own));
    if (slice->use_empty() && grid->isAncestor(slice))
      b.eraseOp(slice);
  }
  return tile->getResults();
}

Value Tiler::tileMove(Operation *op, const Cuts &cuts) {
  SmallVector<Value> sources;
  for (OpOperand &operand : op->getOpOperands())
    if (isa<TensorType>(operand.get().getType()))
      sources.push_back(getTile(operand.get(), *followBack(operand, cuts)));
  Location loc = op->getLoc();
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return tensor::ConcatOp::create(b, loc, int64_t(concat.getDim()), sources);
  if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op))
    return tensor::CollapseShapeOp::create(b, loc, sources[0],
                                           collapse.getReassociationIndices());
  auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  if (!expand && !slice)
    return sources[0];

  SmallVector<int64_t> shape(
      cast<ShapedType>(op->getResultTypes()[0]).getShape());
  for (auto [size, loop] : llvm::zip(shape, cuts))
    if (loop != kWhole)
      size =
          getConstantIntValue(tiles[loop].size).value_or(ShapedType::kDynamic);
  auto type = RankedTensorType::get(shape, getElementTypeOrSelf(sources[0]));
  SmallVector<OpFoldResult> sizes =
      expand ? expand.getMixedOutputShape() : slice.getMixedSizes();
  for (auto [size, loop] :
       llvm::zip(sizes, expand ? cuts : *followBack(op->getOpOperand(0), cuts)))
    if (loop != kWhole)
      size = tiles[loop].size;
  if (slice)
    return tensor::ExtractSliceOp::create(b, loc, type, sources[0],
                                          slice.getMixedOffsets(), sizes,
                                          slice.getMixedStrides());
  Type joined = tensor::CollapseShapeOp::inferCollapsedType(
      type, expand.getReassociationIndices());
  return tensor::ExpandShapeOp::create(b, loc, type, castTo(joined, sources[0]),
                                       expand.getReassociationIndices(), sizes);
}

Value Tiler::getTile(Value tensor, const Cuts &cuts) {
  Operation *op = tensor.getDefiningOp();
  if (!members.contains(op))
    return tensor::ExtractSliceOp::create(b, tensor.getLoc(), tensor,
                                          getRanges(tensor, cuts));
  SmallVector<Value> &results = tiled[{op, cuts}];
  if (results.empty())
    results = isa<LinalgOp>(op) ? tileLinalg(cast<LinalgOp>(op), cuts)
                                : SmallVector<Value>{tileMove(op, cuts)};
  return results[cast<OpResult>(tensor).getResultNumber()];
}

void Tiler::startFrom(Value tile, Value init, Value shared) {
  while (Operation *op = tile.getDefiningOp()) {
    auto linalgOp = dyn_cast<LinalgOp>(op);
    if (!grid->isAncestor(op) ||
        !(linalgOp || isa<tensor::CastOp, tensor::ExtractSliceOp>(op)))
      return;
    OpOperand *source = linalgOp
                            ? linalgOp.getTiedOpOperand(cast<OpResult>(tile))
                            : &op->getOpOperand(0);
    tile = source->get();
    if (tile == init)
      return source->set(shared);
  }
}

void Tiler::writeBack(Value tile, const Cuts &cuts, BlockArgument shared) {
  auto [offsets, sizes, strides] = getOffsetsSizesAndStrides(
      getRanges(grid.getTiedOpOperand(shared)->get(), cuts));
  tile = castTo(getType(tile, sizes), tile);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(grid.getTerminator().getBody());
  tensor::ParallelInsertSliceOp::create(b, grid.getLoc(), tile, shared, offsets,
                                        sizes, strides);
}

/// A tensor of the same type and sizes that no member leads to. For a linalg
/// op's result, it is where the chain of inits starts.
static Value getStandIn(RewriterBase &b, Value tensor,
                        ArrayRef<Operation *> members,
                        DenseMap<Value, Value> &known) {
  Operation *op = tensor.getDefiningOp();
  if (!llvm::is_contained(members, op))
    return tensor;
  if (auto linalgOp = dyn_cast<LinalgOp>(op))
    return getStandIn(b,
                      linalgOp.getTiedOpOperand(cast<OpResult>(tensor))->get(),
                      members, known);
  if (!known.contains(tensor)) {
    IRMapping operands;
    for (Value operand : op->getOperands())
      operands.map(operand, getStandIn(b, operand, members, known));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(op);
    Value twin = b.clone(*op, operands)->getResult(0);
    known[tensor] = twin;
  }
  return known[tensor];
}

void sinkUsers(RewriterBase &rewriter, Operation *first, Operation *last) {
  SetVector<Operation *> users;
  for (Operation *op = first; op != last->getNextNode(); op = op->getNextNode())
    users.insert(op);
  size_t count = users.size();
  for (size_t next = 0; next < users.size(); ++next)
    for (Operation *user : users[next]->getUsers())
      if (user = first->getBlock()->findAncestorOpInBlock(*user);
          user->isBeforeInBlock(first))
        users.insert(user);
  SmallVector<Operation *> above(users.getArrayRef().drop_front(count));
  sortInBlock(above);
  for (Operation *user : llvm::reverse(above))
    rewriter.moveOpAfter(user, last);
}

scf::ForallOp tileGroup(RewriterBase &rewriter, const FusionGroup &group,
                        ArrayRef<OpFoldResult> extents, ArrayRef<int64_t> steps,
                        DenseSet<Operation *> &erased) {
  DenseMap<Value, Value> standIns;
  SmallVector<Value> inits;
  for (Value result : llvm::make_first_range(group.results))
    inits.push_back(getStandIn(rewriter, result, group.ops, standIns));
  // Canonicalization keeps a mapped loop even if it has one iteration.
  SmallVector<Attribute> mapping;
  for (size_t loop = steps.size(); loop-- > 0;)
    mapping.push_back(rewriter.getAttr<gpu::GPUBlockMappingAttr>(
        gpu::MappingId(uint64_t(gpu::MappingId::LinearDim0) + loop)));
  // The grid stands where its results were computed, which is where `heddle
  // check` looks for them.
  SetVector<Location> places;
  for (Value result : llvm::reverse(llvm::make_first_range(group.results)))
    places.insert(result.getLoc());
  Location loc = places.size() == 1
                     ? places[0]
                     : FusedLoc::get(rewriter.getContext(),
                                     places.getArrayRef(), Attribute());
  rewriter.setInsertionPointAfter(group.ops.back());
  auto grid = scf::ForallOp::create(
      rewriter, loc,
      SmallVector<OpFoldResult>(steps.size(), rewriter.getIndexAttr(0)),
      extents, getAsIndexOpFoldResult(rewriter.getContext(), steps), inits,
      rewriter.getArrayAttr(mapping));

  Tiler tiler(rewriter, group.ops, grid, steps);
  for (auto [result, init, shared] :
       llvm::zip(group.results, inits, grid.getRegionOutArgs())) {
    Value tile = tiler.getTile(result.first, result.second);
    tiler.startFrom(tile, init, shared);
    tiler.writeBack(tile, result.second, shared);
  }

  // A use for its size alone would keep an untiled op alive.
  for (Operation *op : group.ops)
    for (Value result : op->getResults())
      for (OpOperand &use : llvm::make_early_inc_range(result.getUses()))
        if (needsOnlySizes(use.getOwner()) &&
            !llvm::is_contained(group.ops, use.getOwner()))
          use.set(getStandIn(rewriter, result, group.ops, standIns));
  for (auto [result, replacement] : llvm::zip(group.results, grid.getResults()))
    rewriter.replaceUsesWithIf(result.first, replacement, [&](OpOperand &use) {
      return !grid->isAncestor(use.getOwner());
    });
  for (Operation *op : llvm::reverse(group.ops))
    if (op->use_empty()) {
      erased.insert(op);
      rewriter.eraseOp(op);
    }
  sinkUsers(rewriter, grid, grid);
  return grid;
}

} // namespace heddle
