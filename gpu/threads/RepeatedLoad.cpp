// A load with `positions`, which reads one stored element for several of the
// tile's.
//
// Which elements a thread reads is worked out in numbers, for each thread of
// the layout. Those that are the same for every thread are loaded once. From
// shared memory a thread takes whole words, and as many at a time as it has a
// use for. With two weights in a byte, and 32 along K:
//
//     bytes    0 1 2 3   4 5 6 7   8 9 10 11   12 13 14 15     one load
//     thread   0 1 2 3   0 1 2 3   0 1 2  3    0  1  2  3      a shift

#include "gpu/threads/GlobalTile.h"
#include "gpu/threads/Memory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>
#include <set>

using namespace mlir;

namespace heddle::tile {

static constexpr int64_t kWordBytes = 4;

namespace {

/// A number for each thread whose origin along a dimension differs.
using ByThread = SmallVector<int64_t>;

/// Functions of where a thread's elements lie along one dimension of the place.
class Side {
public:
  Side(ThreadBuilder &b, LoadOp op, int dim);

  /// Of `function`, which takes the position of the element at `offset`.
  ByThread evaluate(AffineExpr function, int64_t offset);
  /// The same in the kernel: what differs between threads, and the rest.
  std::pair<Value, int64_t> build(AffineExpr function, int64_t offset);

private:
  ThreadBuilder &b;
  AffineExpr position;
  int64_t size;
  Value origin;
  std::set<int64_t> origins;
  DenseMap<AffineExpr, SmallVector<int64_t>> tables;
  std::map<ByThread, Value> built;
};

} // namespace

Side::Side(ThreadBuilder &b, LoadOp op, int dim)
    : b(b),
      position(op.getPositions()->getResult(dim).replace(b.dim(dim), b.dim(0))),
      size(op.getType().getDimSize(dim)) {
  Layout layout = getLayout(op.getType());
  origin = b.getOrigin(layout)[dim];
  for (int64_t start :
       tabulate(layout.getThreadOrigin(b.dim(0), dim), layout.getThreadCount()))
    origins.insert(start);
}

ByThread Side::evaluate(AffineExpr function, int64_t offset) {
  SmallVector<int64_t> &table = tables[function];
  if (table.empty())
    table = tabulate(function.replaceDims(position), size);
  return llvm::map_to_vector(
      origins, [&](int64_t start) { return table[start + offset]; });
}

std::pair<Value, int64_t> Side::build(AffineExpr function, int64_t offset) {
  ByThread differences = evaluate(function, offset);
  int64_t least = *llvm::min_element(differences);
  for (int64_t &value : differences)
    value -= least;
  Value &value = built[differences];
  if (!value)
    value = llvm::all_equal(differences)
                ? b.index(0)
                : b.apply(function.replaceDims(position).replaceDims(b.dim(0) +
                                                                     offset) -
                              least,
                          origin);
  return {value, least};
}

namespace {

class Loader {
public:
  Loader(ThreadBuilder &b, LoadOp op)
      : b(b), op(op), layout(getLayout(op.getType())),
        element(op.getType().getElementType()),
        minor(getMinorDim(op.getPlace())),
        sides{Side(b, op, kRows), Side(b, op, kColumns)} {}

  SmallVector<Value> loadShared();
  SmallVector<Value> loadGlobal();

private:
  using Key = std::tuple<void *, void *, Coord>;

  int64_t chooseAccess(int64_t perWord, int64_t longest);
  /// Calls `load` for the run of `length` that holds the element at `offset`,
  /// unless it has been.
  Value getRun(Coord offset, int64_t length,
               function_ref<Value(Position, Coord)> load);

  ThreadBuilder &b;
  LoadOp op;
  Layout layout;
  Type element;
  int minor;
  std::array<Side, 2> sides;
  std::map<Key, Value> runs;
};

} // namespace

/// The most elements for one load, such that all threads find their own in the
/// same words of it, and need all of those.
int64_t Loader::chooseAccess(int64_t perWord, int64_t longest) {
  for (int64_t length = longest; length > perWord; length /= 2) {
    std::set<ByThread> loads, words;
    bool isAlike = true;
    for (int64_t i = 0; i < layout.getElementCount(); ++i) {
      auto evaluate = [&](AffineExpr function) {
        return sides[minor].evaluate(function,
                                     layout.getElementOffset(i)[minor]);
      };
      loads.insert(evaluate(b.dim(0).floorDiv(length)));
      words.insert(evaluate(b.dim(0).floorDiv(perWord)));
      isAlike &=
          llvm::all_equal(evaluate((b.dim(0) % length).floorDiv(perWord)));
    }
    if (isAlike && words.size() == loads.size() * length / perWord)
      return length;
  }
  return perWord;
}

Value Loader::getRun(Coord offset, int64_t length,
                     function_ref<Value(Position, Coord)> load) {
  Position origin;
  for (int dim : {kRows, kColumns}) {
    int64_t unit = dim == minor ? length : 1;
    std::tie(origin[dim], offset[dim]) =
        sides[dim].build(b.dim(0).floorDiv(unit) * unit, offset[dim]);
  }
  Value &run = runs[{origin[kRows].getAsOpaquePointer(),
                     origin[kColumns].getAsOpaquePointer(), offset}];
  if (!run)
    run = load(origin, offset);
  return run;
}

SmallVector<Value> Loader::loadShared() {
  int64_t bytes = getElementBytes(element);
  int64_t longest =
      std::gcd(getTileShape(op.getPlace())[minor], kChunkBytes / bytes);
  int64_t perWord = std::clamp<int64_t>(kWordBytes / bytes, 1, longest);
  int64_t length = chooseAccess(perWord, longest);
  Type word = b.getIntegerType(CHAR_BIT * bytes * perWord);

  DenseMap<Value, SmallVector<Value>> words;
  std::map<std::tuple<void *, void *, int64_t>, Value> shared;
  SmallVector<Value> elements;
  for (int64_t i = 0; i < layout.getElementCount(); ++i) {
    Coord offset = layout.getElementOffset(i);
    Value run = getRun(offset, length, [&](Position origin, Coord at) -> Value {
      Value loaded = LLVM::LoadOp::create(
          b, b.getRunType(word, length / perWord),
          b.getSharedAddress(op.getPlace(), origin, at), length * bytes);
      words[loaded] = b.splitRun(loaded, word);
      return loaded;
    });
    Value bits = words[run][sides[minor].evaluate(
        (b.dim(0) % length).floorDiv(perWord), offset[minor])[0]];
    auto [own, rest] = sides[minor].build(
        b.dim(0) % perWord * (CHAR_BIT * bytes), offset[minor]);
    Value &value =
        shared[{bits.getAsOpaquePointer(), own.getAsOpaquePointer(), rest}];
    if (!value) {
      Value shift = b.createOrFold<arith::IndexCastOp>(
          word, b.apply(b.dim(0) + rest, own));
      bits = b.createOrFold<arith::ShRUIOp>(bits, shift);
      Type narrow = b.getIntegerType(CHAR_BIT * bytes);
      if (perWord > 1)
        bits = arith::TruncIOp::create(b, narrow, bits);
      value = b.splitRun(bits, element)[0];
    }
    elements.push_back(value);
  }
  return elements;
}

SmallVector<Value> Loader::loadGlobal() {
  Type type = b.getRunType(element, 1);
  auto load = [&](Position origin, Coord at) -> Value {
    GlobalTile tile(b, op.getWindow(), origin);
    Value address = tile.getAddress(at), inside = tile.isInside(at);
    auto read = [&](OpBuilder &in) -> Value {
      return LLVM::LoadOp::create(in, op.getLoc(), type, address,
                                  getElementBytes(element));
    };
    if (!inside)
      return b.splitRun(read(b), element)[0];
    auto branch = scf::IfOp::create(
        b, inside,
        [&](OpBuilder &in, Location loc) {
          scf::YieldOp::create(in, loc, read(in));
        },
        [&](OpBuilder &in, Location loc) {
          scf::YieldOp::create(in, loc,
                               Value(LLVM::ZeroOp::create(in, loc, type)));
        });
    return b.splitRun(branch.getResult(0), element)[0];
  };
  return llvm::map_to_vector(
      llvm::seq(layout.getElementCount()),
      [&](int64_t i) { return getRun(layout.getElementOffset(i), 1, load); });
}

void lowerRepeatedLoad(ThreadBuilder &b, LoadOp op) {
  Loader loader(b, op);
  b.replace(op, op.getWindow() ? loader.loadGlobal() : loader.loadShared());
}

} // namespace heddle::tile
