// Each op on register tiles becomes the same on a thread's elements, a run at a
// time. Only the layout says which those are, so this serves every instruction.

#include "gpu/threads/Memory.h"
#include "gpu/threads/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

#include <deque>

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

/// Gives each element of the op's result from the source's at `origin +
/// offset`.
static void rearrange(ThreadBuilder &b, Operation *op, Coord origin) {
  Layout to = getLayout(op->getResultTypes()[0]);
  Coord shape = getTileShape(op->getOperand(0));
  std::map<Coord, Value> held = b.unpackByOffset(op->getOperand(0));
  Values elements;
  for (int64_t i = 0; i < to.getElementCount(); ++i) {
    Coord offset = to.getElementOffset(i);
    for (int dim : {kRows, kColumns})
      offset[dim] = origin[dim] + offset[dim] % shape[dim];
    elements.push_back(held.at(offset));
  }
  b.replace(op, elements);
}

static void lower(ThreadBuilder &b, ExtractOp op) {
  rearrange(b, op, {op.getOrigin()[kRows], op.getOrigin()[kColumns]});
}

static void lower(ThreadBuilder &b, BroadcastOp op) {
  rearrange(b, op, {0, 0});
}

/// Only renumberings are left by now.
static void lower(ThreadBuilder &b, ConvertOp op) { rearrange(b, op, {0, 0}); }

/// Combines a thread's elements as a tree, and then the lanes' by a butterfly,
/// which leaves the same bits in each.
static void lower(ThreadBuilder &b, ReduceOp op) {
  auto dim = int(op.getDim());
  SmallVector<int64_t> masks;
  Layout from = getLayout(op.getInputs()[0].getType());
  Layout to = from.reduceInWarps(dim, b.getTarget().warpSize, &masks);
  auto combine = [&](ValueRange lhs, ValueRange rhs) {
    IRMapping mapping;
    mapping.map(op.getBody()->getArguments(), llvm::concat<Value>(lhs, rhs));
    for (Operation &inner : op.getBody()->without_terminator())
      b.clone(inner, mapping);
    return llvm::map_to_vector(
        op.getBody()->back().getOperands(),
        [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  // For each position along the other dimension, an element of each input at a
  // time.
  std::map<int64_t, std::deque<Values>> lines;
  auto inputs = llvm::map_to_vector(op.getInputs(),
                                    [&](Value tile) { return b.unpack(tile); });
  for (int64_t i = 0; i < from.getElementCount(); ++i)
    lines[from.getElementOffset(i)[1 - dim]].push_back(llvm::map_to_vector(
        inputs, [&](const Values &input) { return input[i]; }));

  SmallVector<Values> results(op.getNumResults());
  for (int64_t i = 0; i < to.getElementCount(); ++i) {
    std::deque<Values> &line = lines[to.getElementOffset(i)[1 - dim]];
    for (; line.size() > 1; line.erase(line.begin(), line.begin() + 2))
      line.push_back(combine(line[0], line[1]));
    Values own = line[0];
    for (int64_t mask : masks)
      own = combine(own, llvm::map_to_vector(own, [&](Value value) {
                      return b.exchange(value, mask);
                    }));
    for (auto [result, value] : llvm::zip(results, own))
      result.push_back(value);
  }
  for (auto [result, elements] : llvm::zip(op.getResults(), results))
    result.replaceAllUsesWith(b.pack(result.getType(), elements));
  op.erase();
}

static void lower(ThreadBuilder &b, AnyOp op) {
  Value any;
  for (Value element : b.unpack(op.getInput()))
    any = any ? arith::OrIOp::create(b, any, element) : element;
  op.replaceAllUsesWith(any);
  op.erase();
}

/// Rounds two elements to 16 bits in one instruction. Besides being slower,
/// single conversions of wgmma's accumulators make ptxas serialize the wgmmas.
static bool tryTruncatePair(ThreadBuilder &b, Operation &op,
                            MutableArrayRef<IRMapping> pair) {
  auto truncation = dyn_cast<arith::TruncFOp>(op);
  if (pair.size() != 2 || !truncation || truncation.getRoundingmode() ||
      !truncation.getIn().getType().isF32() ||
      !truncation.getType().isFloat(16))
    return false;
  Value wide = b.joinRun({pair[0].lookupOrDefault(truncation.getIn()),
                          pair[1].lookupOrDefault(truncation.getIn())});
  Value narrow =
      arith::TruncFOp::create(b, b.getRunType(truncation.getType(), 2), wide);
  for (auto [mapping, element] :
       llvm::zip(pair, b.splitRun(narrow, truncation.getType())))
    mapping.map(truncation.getResult(), element);
  return true;
}

static void lower(ThreadBuilder &b, MapOp op) {
  for (GatherOp gather : collect<GatherOp>(op)) {
    ThreadBuilder inner(gather);
    lower(inner, gather);
  }
  Layout layout = getLayout(op.getResultTypes()[0]);
  Position origin = b.getOrigin(layout);
  Block &body = *op.getBody();
  SmallVector<Values> inputs, results(op.getNumResults());
  for (Value input : op.getInputs())
    inputs.push_back(b.unpack(input));

  auto bind = [&](int64_t i) {
    IRMapping mapping;
    for (int dim : {kRows, kColumns})
      if (!body.getArgument(dim).use_empty())
        mapping.map(
            body.getArgument(dim),
            b.apply(b.dim(0) + layout.getElementOffset(i)[dim], origin[dim]));
    for (auto [argument, input] :
         llvm::zip(body.getArguments().drop_front(2), inputs))
      mapping.map(argument, input[i]);
    return mapping;
  };
  // One branch at the end serves all the elements, so that their loads can be
  // in flight together. Those are clamped, and safe whatever is asserted.
  llvm::MapVector<cf::AssertOp, Value> conditions;
  auto clone = [&](Operation &inner, IRMapping &mapping) {
    auto assertion = dyn_cast<cf::AssertOp>(inner);
    if (!assertion)
      return void(b.clone(inner, mapping));
    Value &all = conditions[assertion];
    all = b.both(all, mapping.lookupOrDefault(assertion.getArg()));
  };
  for (int64_t i = 0; i < layout.getElementCount(); i += 2) {
    SmallVector<IRMapping, 2> pair = {bind(i)};
    if (i + 1 < layout.getElementCount())
      pair.push_back(bind(i + 1));
    for (Operation &inner : body.without_terminator())
      if (!tryTruncatePair(b, inner, pair))
        for (IRMapping &mapping : pair)
          clone(inner, mapping);
    for (IRMapping &mapping : pair)
      for (auto [result, value] : llvm::zip(results, body.back().getOperands()))
        result.push_back(mapping.lookupOrDefault(value));
  }
  for (auto [assertion, all] : conditions)
    b.clone(*assertion)->setOperands(all);
  for (auto [result, elements] : llvm::zip(op.getResults(), results))
    result.replaceAllUsesWith(b.pack(result.getType(), elements));
  op.erase();
}

static void lower(ThreadBuilder &b, CoordsOp op) {
  SmallVector<AffineExpr> sizes(op.getCounts().getResults());
  // Where a side has one tile, the last batch takes its part in the bands.
  auto *single = llvm::find(MutableArrayRef(sizes).take_back(2), 1);
  size_t skipped = single - sizes.begin();
  if (op.getGroup() > 1 && sizes.size() > 2 && single != sizes.end())
    sizes.erase(single);
  Values counts, coords;
  for (AffineExpr count : sizes)
    counts.push_back(b.apply(count));
  auto divide = [&](Value lhs, Value rhs) {
    return std::pair(b.createOrFold<arith::DivUIOp>(lhs, rhs),
                     b.createOrFold<arith::RemUIOp>(lhs, rhs));
  };
  Value columns = counts.pop_back_val(), rows = counts.pop_back_val();
  Value batch, index = op.getIndex();
  if (!counts.empty())
    std::tie(batch, index) =
        divide(index, b.createOrFold<arith::MulIOp>(rows, columns));
  for (Value count : llvm::reverse(counts))
    std::tie(batch, *coords.insert(coords.begin(), Value())) =
        divide(batch, count);

  // The last band may be lower than the others.
  Value group = b.index(int64_t(op.getGroup())), height = group;
  auto [band, inBand] =
      divide(index, b.createOrFold<arith::MulIOp>(group, columns));
  Value top = b.createOrFold<arith::MulIOp>(band, group);
  if (!isMultiple(sizes.end()[-2], int64_t(op.getGroup())))
    height =
        arith::MinUIOp::create(b, group, arith::SubIOp::create(b, rows, top));
  auto [column, row] = divide(inBand, height);
  coords.append({b.createOrFold<arith::AddIOp>(top, row), column});
  if (coords.size() < op.getNumResults())
    coords.insert(coords.begin() + skipped, b.index(0));
  op.replaceAllUsesWith(coords);
  op.erase();
}

static Values unpackAll(ThreadBuilder &b, ValueRange tiles) {
  Values elements;
  for (Value tile : tiles)
    elements.append(isa<TensorType>(tile.getType()) ? b.unpack(tile)
                                                    : Values{tile});
  return elements;
}

static void replaceAll(ThreadBuilder &b, ValueRange tiles,
                       ValueRange elements) {
  for (Value tile : tiles) {
    if (!isa<TensorType>(tile.getType())) {
      tile.replaceAllUsesWith(elements.front());
      elements = elements.drop_front();
      continue;
    }
    int64_t count = getLayout(tile.getType()).getElementCount();
    tile.replaceAllUsesWith(b.pack(tile.getType(), elements.take_front(count)));
    elements = elements.drop_front(count);
  }
}

static bool givesTiles(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

static void lower(ThreadBuilder &b, scf::IfOp op) {
  if (!givesTiles(op))
    return;
  for (scf::YieldOp yield : {op.thenYield(), op.elseYield()}) {
    ThreadBuilder inner(yield);
    yield->setOperands(unpackAll(inner, yield.getOperands()));
  }
  auto branch = scf::IfOp::create(b, op.thenYield().getOperandTypes(),
                                  op.getCondition(), false, false);
  for (auto [to, from] : llvm::zip(branch->getRegions(), op->getRegions()))
    to.takeBody(from);
  replaceAll(b, op.getResults(), branch.getResults());
  op.erase();
}

static void lower(ThreadBuilder &b, scf::ForOp op) {
  if (!givesTiles(op))
    return;
  auto loop = scf::ForOp::create(b, op.getLowerBound(), op.getUpperBound(),
                                 op.getStep(), unpackAll(b, op.getInitArgs()));
  loop->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  replaceAll(b, op.getResults(), loop.getResults());

  Block *body = loop.getBody();
  b.setInsertionPointToStart(body);
  replaceAll(b, op.getRegionIterArgs(), loop.getRegionIterArgs());
  op.getInductionVar().replaceAllUsesWith(loop.getInductionVar());
  body->getOperations().splice(body->end(), op.getBody()->getOperations());
  b.setInsertionPoint(&body->back());
  body->back().setOperands(unpackAll(b, body->back().getOperands()));
  op.erase();
}

/// Where a result is stored in chunks, moves each chunk's arithmetic down to
/// the one of `starts` at which its turn begins. Given it all in one block,
/// ptxas begins so many elements at once that it spills.
static void computeInTurn(ArrayRef<Operation *> starts) {
  if (starts.empty())
    return;
  Operation *next = nullptr;
  for (Operation *op = starts.back()->getPrevNode(); op; op = next) {
    next = op->getPrevNode();
    if (op->getNumRegions() > 0 || !isMemoryEffectFree(op))
      continue;
    Operation *user = findFirstUser(op);
    for (Operation *start : llvm::reverse(starts)) {
      if (start->getBlock() == op->getBlock() && op->isBeforeInBlock(start) &&
          start->isBeforeInBlock(user)) {
        op->moveAfter(start);
        break;
      }
    }
  }
}

LogicalResult distribute(KernelOp kernel, const Target &) {
  for (LoadOp load : collectGlobal<LoadOp>(kernel))
    if (!load.getPositions())
      widenUnalignedLoad(load);
  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<MapOp, ReduceOp>(op) ? WalkResult::skip()
                                    : WalkResult::advance();
  });
  // Unused constants mark the places.
  SmallVector<Operation *> chunkStarts;
  for (ExtractOp op : collect<ExtractOp>(kernel))
    if (llvm::none_of(op->getUsers(), llvm::IsaPred<BroadcastOp>) &&
        getTileShape(op) != getTileShape(op.getSource()))
      chunkStarts.push_back(ThreadBuilder(op).index(0).getDefiningOp());
  for (Operation *op : ops)
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp, GatherOp, ExtractOp, BroadcastOp, ConvertOp,
              MapOp, ReduceOp, AnyOp, CoordsOp, scf::ForOp, scf::IfOp>(
            [](auto op) {
              ThreadBuilder b(op);
              lower(b, op);
            });
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(kernel));
  ops = collect<Operation *>(kernel);
  for (Operation *op : llvm::reverse(ops))
    if (isa<AllocOp, SlotOp, WindowOp>(op))
      op->erase();
  computeInTurn(chunkStarts);
  return success();
}

} // namespace heddle::tile
