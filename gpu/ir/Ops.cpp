// The tile dialect's ops: how they are built, and what can be asked of them.

#include "gpu/ir/Tile.h"

#include <numeric>

#define GET_OP_CLASSES
#include "gpu/ir/Ops.cpp.inc"

using namespace mlir;

namespace heddle::tile {

AllocOp allocateShared(OpBuilder &b, Location loc, Coord shape,
                       Type elementType, int minor, int64_t slots) {
  auto kernel = b.getInsertionBlock()->getParent()->getParentOfType<KernelOp>();
  OpBuilder top(kernel.getBody(), getFirstWorkingOp(kernel));
  return AllocOp::create(
      top, loc,
      b.getType<SlotsType>(
          slots, b.getType<SharedType>(ArrayRef(shape), elementType, minor)));
}

Value getSlot(OpBuilder &b, Value buffer, int64_t index) {
  return SlotOp::create(
      b, buffer.getLoc(), buffer,
      arith::ConstantIndexOp::create(b, buffer.getLoc(), index));
}

AllocOp getBuffer(Value place) {
  auto slot = place.getDefiningOp<SlotOp>();
  return slot ? slot.getBuffer().getDefiningOp<AllocOp>() : nullptr;
}

int getMinorDim(Value place) {
  auto window = place.getDefiningOp<WindowOp>();
  return window ? window.getView().getMinorDim()
                : cast<SharedType>(place.getType()).getMinor();
}

WindowOp CopyOp::getWindow() {
  return (isInward() ? getFrom() : getTo()).getDefiningOp<WindowOp>();
}
SlotOp CopyOp::getSlot() {
  return (isInward() ? getTo() : getFrom()).getDefiningOp<SlotOp>();
}

Value broadcast(OpBuilder &b, Value tile, Coord shape) {
  if (getTileShape(tile) == shape)
    return tile;
  return BroadcastOp::create(
      b, tile.getLoc(),
      RankedTensorType::get(shape, getElementTypeOrSelf(tile)), tile);
}

Block::iterator getFirstWorkingOp(KernelOp kernel) {
  return llvm::find_if_not(*kernel.getBody(),
                           llvm::IsaPred<AllocOp, RingOp, SumsOp>);
}

Layout spreadOverThreads(KernelOp kernel, Coord shape, int minor, int64_t run) {
  int64_t threads = kernel.getThreads();
  return Layout::spread(shape, minor, std::gcd(run, shape[minor]), threads,
                        threads);
}

bool isZeros(Value tile) {
  if (auto repeated = tile.getDefiningOp<BroadcastOp>())
    return isZeros(repeated.getSource());
  auto map = tile.getDefiningOp<MapOp>();
  Value element = map ? map.getBody()->back().getOperand(
                            cast<OpResult>(tile).getResultNumber())
                      : Value();
  return element && (matchPattern(element, m_PosZeroFloat()) ||
                     matchPattern(element, m_Zero()));
}

Role getRole(Block *block) {
  for (Region *region = block->getParent(); region;
       region = region->getParentRegion())
    if (auto roles = dyn_cast<RolesOp>(region->getParentOp()))
      return region == &roles.getProducer() ? Role::Producer
             : region == &roles.getIssuer() ? Role::Issuer
                                            : Role::Consumer;
  return Role::None;
}

bool fillsRing(Operation *op) {
  auto copy = dyn_cast<CopyOp>(op);
  return copy ? copy.isInward() && isAsynchronous(copy.getChoice())
              : isa<AcquireOp, CommitOp>(op);
}

RingOp getRing(Value placeOrBuffer) {
  AllocOp alloc = getBuffer(placeOrBuffer);
  Value buffer = alloc ? alloc : placeOrBuffer;
  for (Operation *user : buffer.getUsers())
    if (auto ring = dyn_cast<RingOp>(user))
      return ring;
  return {};
}

/// `fold` replaces all results or none, so this is a pattern. It reports a
/// change only while a result that it folds has uses, and so it ends.
LogicalResult CoordsOp::canonicalize(CoordsOp op, PatternRewriter &rewriter) {
  bool changed = false;
  for (auto [coord, count] :
       llvm::zip(op.getCoords(), op.getCounts().getResults())) {
    if (count != 1 || coord.use_empty())
      continue;
    rewriter.replaceAllUsesWith(
        coord, arith::ConstantIndexOp::create(rewriter, op.getLoc(), 0));
    changed = true;
  }
  return success(changed);
}

/// Gives the op a body whose arguments are `first` and then the inputs'
/// elements.
static void buildBody(OpBuilder &b, OperationState &state, TypeRange first,
                      BodyFn body) {
  SmallVector<Type> types(first);
  for (Value input : state.operands)
    types.push_back(getElementTypeOrSelf(input));
  OpBuilder::InsertionGuard guard(b);
  ValueRange arguments =
      b.createBlock(state.regions[0].get(), {}, types,
                    SmallVector<Location>(types.size(), state.location))
          ->getArguments();
  YieldOp::create(b, state.location,
                  body(arguments.take_front(first.size()),
                       arguments.drop_front(first.size())));
}

OpOperand *MapOp::findInput(Value element) {
  auto argument = dyn_cast<BlockArgument>(element);
  auto map =
      argument ? dyn_cast<MapOp>(argument.getOwner()->getParentOp()) : nullptr;
  return map && argument.getArgNumber() >= 2
             ? &map->getOpOperand(argument.getArgNumber() - 2)
             : nullptr;
}

Value MapOp::stepBack(Value value) {
  if (auto map = value.getDefiningOp<MapOp>())
    return map.getBody()->back().getOperand(
        cast<OpResult>(value).getResultNumber());
  OpOperand *input = findInput(value);
  return input ? input->get() : Value();
}

void MapOp::build(OpBuilder &b, OperationState &state, TypeRange results,
                  ValueRange inputs, BodyFn body) {
  build(b, state, results, inputs);
  buildBody(b, state, {b.getIndexType(), b.getIndexType()}, body);
}

void ReduceOp::build(OpBuilder &b, OperationState &state, ValueRange inputs,
                     int dim, BodyFn body) {
  Coord shape = getTileShape(inputs[0]);
  shape[dim] = 1;
  SmallVector<Type> elements, results;
  for (Value input : inputs)
    results.push_back(RankedTensorType::get(
        shape, elements.emplace_back(getElementTypeOrSelf(input))));
  build(b, state, results, inputs, dim, /*in_warps=*/false);
  buildBody(b, state, elements, body);
}

int64_t RingOp::getSlots() {
  return getBuffers()[0].getDefiningOp<AllocOp>().getSlots();
}

} // namespace heddle::tile
