// One function, built once for each case of what is known only at launch.
//
// A schedule may have copied the function for small sizes, and scheduled each
// copy by itself. Those come first, and the original last.
//
// An `scf.if` on sizes is taken at launch: each branch makes a function of its
// own, whose guard is the condition.
//
// Rows whose length is dynamic may be aligned or not. So of each, the first
// variant assumes that all are, the next that the inputs' are, and the last
// nothing. These have the same schedule: where an engine cannot take a view,
// the builder repacks it.

#include "gpu/builder/Packing.h"
#include "gpu/builder/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// Adds the assumptions under which every row of a buffer is aligned.
static void assumeAligned(const Storage &storage, const Sizes &sizes,
                          Sizes::Multiples &multiples) {
  SmallVector<AffineExpr> starts = storage.strides;
  AffineExpr *unit =
      llvm::find(llvm::reverse(starts), storage.offset * 0 + 1).base();
  if (starts.size() < 2 || unit == starts.begin())
    return;
  // A run's length counts too: a wide access may not pass its end.
  unit[-1] = storage.sizes[unit - 1 - starts.begin()];
  starts.push_back(storage.offset);
  for (AffineExpr start : starts) {
    if (auto symbol = dyn_cast<AffineSymbolExpr>(start);
        symbol && !sizes.getAlgebra().getDefinition(symbol)) {
      int64_t &multiple = multiples[symbol.getPosition()];
      multiple =
          std::max(multiple, kChunkBytes * getPacking(storage.elementType) /
                                 getElementBytes(storage.elementType));
    }
  }
}

static SmallVector<Sizes::Multiples> listCases(func::FuncOp function,
                                               const Sizes &sizes) {
  SmallVector<Sizes::Multiples> cases(1);
  auto addCase = [&](ValueRange buffers) {
    Sizes::Multiples multiples = cases.back();
    for (Value buffer : buffers)
      assumeAligned(Storage::getExternal(0, buffer, sizes), sizes, multiples);
    if (multiples != cases.back())
      cases.push_back(multiples);
  };
  addCase(function.getArguments());
  addCase(function.front().getTerminator()->getOperands());
  std::ranges::reverse(cases);
  return cases;
}

namespace {

/// Replaces functions with the kernels of their variants.
class VariantBuilder {
public:
  /// `first` may have numbered some derived symbols already.
  explicit VariantBuilder(func::FuncOp first)
      : algebra(Sizes(first).getAlgebra()) {
    shared.buffers = first.getNumArguments() + first.getNumResults();
  }

  LogicalResult build(func::FuncOp function) {
    branchings = 0;
    return buildBranches(function, {});
  }

  /// The derived symbols of all the kernels.
  const SizeAlgebra &getAlgebra() const { return algebra; }

private:
  /// Each branching doubles the kernels that follow from it.
  static constexpr int kMaxBranchings = 63;

  FailureOr<Sizes> infer(func::FuncOp function,
                         const Sizes::Multiples &multiples = {});
  /// `excluded` are the conditions that are 0 on the way here.
  LogicalResult buildBranches(func::FuncOp function,
                              SmallVector<AffineExpr> excluded);
  LogicalResult buildCases(func::FuncOp function,
                           ArrayRef<AffineExpr> excluded);

  SizeAlgebra algebra;
  Program::Shared shared;
  DenseSet<AffineMap> earlierGuards;
  int branchings = 0;
};

} // namespace

FailureOr<Sizes> VariantBuilder::infer(func::FuncOp function,
                                       const Sizes::Multiples &multiples) {
  algebra.record(function);
  FailureOr<Sizes> sizes = Sizes::infer(function, multiples);
  if (succeeded(sizes))
    algebra = sizes->getAlgebra();
  return sizes;
}

/// Puts one branch in the op's place.
static void takeBranch(scf::IfOp op, bool isTrue) {
  IRRewriter b(op);
  Block *taken = isTrue ? op.thenBlock() : op.elseBlock();
  if (!taken)
    return b.eraseOp(op);
  Operation *yield = taken->getTerminator();
  b.inlineBlockBefore(taken, op);
  b.replaceOp(op, yield->getOperands());
  b.eraseOp(yield);
}

LogicalResult VariantBuilder::buildBranches(func::FuncOp function,
                                            SmallVector<AffineExpr> excluded) {
  FailureOr<Sizes> sizes = infer(function);
  if (failed(sizes))
    return failure();
  for (auto op : function.getOps<scf::IfOp>()) {
    AffineExpr test = sizes->getIndex(op.getCondition());
    if (!test)
      continue;
    AffineExpr opposite = SizeAlgebra::negate(test);
    bool isTrue = test == 1 || llvm::is_contained(excluded, opposite);
    if (!isTrue && test != 0 && !llvm::is_contained(excluded, test)) {
      if (++branchings > kMaxBranchings)
        return emitError(op.getLoc())
               << "the branches on sizes in this function make more than "
               << kMaxBranchings + 1
               << " cases; give static sizes to the arguments that they test";
      IRMapping copies;
      auto copy =
          cast<func::FuncOp>(OpBuilder(function).clone(*function, copies));
      takeBranch(cast<scf::IfOp>(copies.lookup(op.getOperation())), true);
      excluded.push_back(opposite);
      if (failed(buildBranches(copy, excluded)))
        return failure();
      excluded.back() = test;
    }
    takeBranch(op, isTrue);
    return buildBranches(function, excluded);
  }
  return buildCases(function, excluded);
}

LogicalResult VariantBuilder::buildCases(func::FuncOp function,
                                         ArrayRef<AffineExpr> excluded) {
  FailureOr<SmallVector<Update>> updates = raiseToTensors(function);
  if (failed(updates) || failed(exposePacking(function)))
    return failure();
  FailureOr<Sizes> general = infer(function);
  if (failed(general))
    return failure();

  for (const Sizes::Multiples &multiples : listCases(function, *general)) {
    SmallVector<AffineExpr> guards(excluded);
    if (auto copy = getChoice<VariantChoiceAttr>(function))
      guards.push_back(
          copy.getSize().getResult(0).floorDiv(copy.getBound() + 1));
    for (auto [symbol, multiple] : multiples)
      guards.push_back(getAffineSymbolExpr(symbol, function.getContext()) %
                       multiple);
    // Guards are what tells variants apart. Two bounds on a size that turns out
    // to be constant fold to the same, and no launch would take the second.
    AffineMap map = guards.empty() ? AffineMap() : getLaunchMap(guards);
    if (map && !earlierGuards.insert(map).second)
      continue;
    FailureOr<Sizes> sizes = infer(function, multiples);
    if (failed(sizes) ||
        failed(Program(function, *sizes, map, shared).build(*updates)))
      return failure();
  }
  function.erase();
  return success();
}

static WalkResult checkCanBuild(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    return emitError(call.getLoc())
           << "cannot compile func.call for a GPU; inline @" << call.getCallee()
           << " first, with heddle-opt --inline";
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    llvm::append_range(values, region.getArguments());
  for (Value value : values)
    if (auto type = dyn_cast<ShapedType>(value.getType());
        type && !type.getElementType().isIntOrIndexOrFloat())
      return emitError(value.getLoc())
             << "a kernel cannot hold " << type
             << "; its elements must be floats or integers";
  return WalkResult::advance();
}

LogicalResult buildTiles(ModuleOp payload, const Target &) {
  if (payload.walk<WalkOrder::PreOrder>(checkCanBuild).wasInterrupted())
    return failure();
  auto functions = llvm::to_vector(payload.getOps<func::FuncOp>());
  auto suits = [&](func::FuncOp function) {
    bool isCopy = getChoice<VariantChoiceAttr>(function) != nullptr;
    return function.getBody().hasOneBlock() &&
           function.getFunctionType() == functions.back().getFunctionType() &&
           isCopy == (function != functions.back());
  };
  if (functions.empty() || !llvm::all_of(functions, suits))
    return emitError(payload.getLoc())
           << "expected one function, with one block, to compile";

  VariantBuilder builder(functions.front());
  for (func::FuncOp function : functions)
    if (failed(builder.build(function)))
      return failure();
  builder.getAlgebra().record(payload);
  return success();
}

} // namespace heddle
