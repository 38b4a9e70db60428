// Each op on register tiles becomes the same on a thread's elements, a run at a
// time. Only the layout says which those are, so this serves every instruction.

#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;

namespace heddle::tile {

using Values = SmallVector<Value>;

/// The first op in its block that uses `op`'s results, or else `op`.
static Operation *findFirstUser(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    user = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || user->isBeforeInBlock(first))
      first = user;
  }
  return first ? first : op;
}

/// A masked load reads the view's first element instead, and drops it. So loads
/// need no branches, and can all be in flight at once. Nothing touches what
/// they loaded, and so waits for it, until the tile is used.
///
/// Where the kernel overwrites what it loads, a thread reads only what it will
/// store: anything else would race with another's store.
static void lower(ThreadBuilder &b, LoadOp op) {
  Layout layout = getLayout(op.getType());
  GlobalTile tile(b, op, layout);
  Type element = op.getView().getElementType();
  int64_t length = tile.getRunLength();
  Type type = b.getRunType(element, length);
  SmallVector<std::pair<Value, Value>> runs;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Coord offset = layout.getElementOffset(i);
    Value address = tile.getAddress(offset), inside = tile.isInside(offset);
    auto load = [&](OpBuilder &in) -> Value {
      return LLVM::LoadOp::create(in, op.getLoc(), type, address,
                                  length * getElementBytes(element));
    };
    if (Value isOwn = op.getOverwritten()
                          ? b.both(inside, b.isFirstReplica(layout))
                          : Value()) {
      auto branch = scf::IfOp::create(
          b, isOwn,
          [&](OpBuilder &in, Location loc) {
            scf::YieldOp::create(in, loc, load(in));
          },
          [&](OpBuilder &in, Location loc) {
            Value zero = LLVM::ZeroOp::create(in, loc, type);
            scf::YieldOp::create(in, loc, zero);
          });
      runs.emplace_back(branch.getResult(0), Value());
      continue;
    }
    if (inside)
      address =
          LLVM::SelectOp::create(b, inside, address, tile.getFirstAddress());
    runs.emplace_back(load(b), inside);
  }
  b.setInsertionPoint(findFirstUser(op));
  Values elements;
  for (auto [run, inside] : runs) {
    if (inside)
      run =
          LLVM::SelectOp::create(b, inside, run, LLVM::ZeroOp::create(b, type));
    elements.append(b.splitRun(run, element));
  }
  b.replace(op, elements);
}

static void lower(ThreadBuilder &b, StoreOp op) {
  Layout layout = getLayout(op.getValue().getType());
  Values elements = b.unpack(op.getValue());
  b.when(b.isFirstReplica(layout), [&] {
    GlobalTile tile(b, op, layout);
    int64_t length = tile.getRunLength();
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Coord offset = layout.getElementOffset(i);
      Value run = b.joinRun(ArrayRef(elements).slice(i, length));
      Value address = tile.getAddress(offset);
      b.when(tile.isInside(offset), [&] {
        LLVM::StoreOp::create(b, run, address,
                              length * getElementBytes(elements[0].getType()));
      });
    }
  });
  op.erase();
}

static void lower(ThreadBuilder &b, GatherOp op) {
  Value address = b.advance(b.getGlobalPointer(int64_t(op.getBuffer())),
                            op.getType(), op.getOffset());
  Value run = LLVM::LoadOp::create(b, b.getRunType(op.getType(), 1), address,
                                   getElementBytes(op.getType()));
  op->replaceAllUsesWith(b.splitRun(run, op.getType()));
  op.erase();
}

static int64_t getRunLength(const Layout &layout, const SharedLayout &shared) {
  return std::gcd(layout.getRunLength(shared.minor),
                  kChunkBytes / shared.elementBytes);
}

static void lower(ThreadBuilder &b, ReadOp op) {
  Layout layout = getLayout(op.getType());
  SharedLayout shared = getSharedLayout(op.getBuffer());
  Place origin = b.getOrigin(layout);
  origin = {b.apply(b.dim(0) + b.dim(1), {origin[kRows], op.getRow()}),
            b.apply(b.dim(0) + b.dim(1), {origin[kColumns], op.getColumn()})};
  Type element = getElementTypeOrSelf(op.getType());
  int64_t length = getRunLength(layout, shared);
  Values elements;
  for (int64_t i = 0; i < layout.getElementCount(); i += length) {
    Value address = b.getSharedAddress(op.getBuffer(), op.getSlot(), origin,
                                       layout.getElementOffset(i));
    elements.append(
        b.splitRun(LLVM::LoadOp::create(b, b.getRunType(element, length),
                                        address, length * shared.elementBytes),
                   element));
  }
  b.replace(op, elements);
}

static void lower(ThreadBuilder &b, WriteOp op) {
  Layout layout = getLayout(op.getValue().getType());
  SharedLayout shared = getSharedLayout(op.getBuffer());
  Values elements = b.unpack(op.getValue());
  int64_t length = getRunLength(layout, shared);
  b.when(b.isFirstReplica(layout), [&] {
    Place origin = b.getOrigin(layout);
    for (int64_t i = 0; i < layout.getElementCount(); i += length) {
      Value address = b.getSharedAddress(op.getBuffer(), op.getSlot(), origin,
                                         layout.getElementOffset(i));
      LLVM::StoreOp::create(b, b.joinRun(ArrayRef(elements).slice(i, length)),
                            address, length * shared.elementBytes);
    }
  });
  op.erase();
}

static void lower(ThreadBuilder &b, ExtractOp op) {
  Layout from = getLayout(op.getSource().getType()),
         to = getLayout(op.getType());
  std::map<Coord, Value> held;
  for (auto [i, element] : llvm::enumerate(b.unpack(op.getSource())))
    held[from.getElementOffset(int64_t(i))] = element;
  Values elements;
  for (int64_t i = 0; i < to.getElementCount(); ++i) {
    Coord offset = to.getElementOffset(i);
    for (int dim : {kRows, kColumns})
      offset[dim] = op.getOrigin()[dim] + offset[dim] % op.getSizes()[dim];
    elements.push_back(held.at(offset));
  }
  b.replace(op, elements);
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
  Place origin = b.getOrigin(layout);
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
  Values counts, coords;
  for (AffineExpr count : op.getCounts().getResults())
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
  if (!isMultiple(op.getCounts().getResults().drop_back().back(),
                  int64_t(op.getGroup())))
    height =
        arith::MinUIOp::create(b, group, arith::SubIOp::create(b, rows, top));
  auto [column, row] = divide(inBand, height);
  coords.append({b.createOrFold<arith::AddIOp>(top, row), column});
  op.replaceAllUsesWith(coords);
  op.erase();
}

/// Loops carry nothing but register tiles.
static void lower(ThreadBuilder &b, scf::ForOp op) {
  if (op.getNumResults() == 0 || !isa<TensorType>(op.getResultTypes()[0]))
    return;
  auto unpackAll = [&](ValueRange tiles) {
    Values elements;
    for (Value tile : tiles)
      elements.append(b.unpack(tile));
    return elements;
  };
  auto replaceAll = [&](ValueRange tiles, ValueRange elements) {
    for (Value tile : tiles) {
      int64_t count = getLayout(tile.getType()).getElementCount();
      tile.replaceAllUsesWith(
          b.pack(tile.getType(), elements.take_front(count)));
      elements = elements.drop_front(count);
    }
  };
  auto loop = scf::ForOp::create(b, op.getLowerBound(), op.getUpperBound(),
                                 op.getStep(), unpackAll(op.getInitArgs()));
  loop->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  replaceAll(op.getResults(), loop.getResults());

  Block *body = loop.getBody();
  b.setInsertionPointToStart(body);
  replaceAll(op.getRegionIterArgs(), loop.getRegionIterArgs());
  op.getInductionVar().replaceAllUsesWith(loop.getInductionVar());
  body->getOperations().splice(body->end(), op.getBody()->getOperations());
  b.setInsertionPoint(&body->back());
  body->back().setOperands(unpackAll(body->back().getOperands()));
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
  llvm::for_each(collect<LoadOp>(kernel), widenUnalignedLoad);
  SmallVector<Operation *> ops;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<MapOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  // Unused constants mark the places.
  SmallVector<Operation *> chunkStarts;
  for (ExtractOp op : collect<ExtractOp>(kernel))
    if (op.getSizes() == op.getType().getShape() &&
        op.getSizes() != op.getSource().getType().getShape())
      chunkStarts.push_back(ThreadBuilder(op).index(0).getDefiningOp());
  for (Operation *op : ops)
    TypeSwitch<Operation *>(op)
        .Case<LoadOp, StoreOp, ReadOp, WriteOp, ExtractOp, GatherOp, MapOp,
              CoordsOp, scf::ForOp>([](auto op) {
          ThreadBuilder b(op);
          lower(b, op);
        });
  reconcileUnrealizedCasts(collect<UnrealizedConversionCastOp>(kernel));
  computeInTurn(chunkStarts);
  kernel.walk([](Operation *op) {
    if (isa<AllocOp, WindowOp>(op))
      op->erase();
  });
  return success();
}

} // namespace heddle::tile
