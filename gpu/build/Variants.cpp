// One function, built once for each case of what is known only at launch.
//
// A schedule may have copied the function for small sizes, and scheduled each
// copy by itself. Those come first, and the original last.
//
// Rows whose length is dynamic may be aligned or not. So of each, the first
// variant assumes that all are, the next that the inputs' are, and the last
// nothing. These have the same schedule: where an engine cannot take a view,
// the builder repacks it.

#include "gpu/build/Program.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

/// Adds the assumptions under which every row of a buffer is aligned.
static void assumeAligned(const Storage &storage, Sizes::Multiples &multiples) {
  SmallVector<AffineExpr> starts = storage.strides;
  AffineExpr *unit =
      llvm::find(llvm::reverse(starts), storage.offset * 0 + 1).base();
  if (starts.size() < 2 || unit == starts.begin())
    return;
  // A run's length counts too: a wide access may not pass its end.
  unit[-1] = storage.sizes[unit - 1 - starts.begin()];
  starts.push_back(storage.offset);
  for (AffineExpr start : starts) {
    if (auto symbol = dyn_cast<AffineSymbolExpr>(start)) {
      int64_t &multiple = multiples[symbol.getPosition()];
      multiple = std::max(multiple,
                          kChunkBytes / getElementBytes(storage.elementType));
    }
  }
}

static SmallVector<Sizes::Multiples> listCases(func::FuncOp function,
                                               const Sizes &sizes) {
  SmallVector<Sizes::Multiples> cases(1);
  auto addCase = [&](ValueRange buffers) {
    Sizes::Multiples multiples = cases.back();
    for (Value buffer : buffers)
      assumeAligned(Storage::getExternal(0, buffer, sizes), multiples);
    if (multiples != cases.back())
      cases.push_back(multiples);
  };
  addCase(function.getArguments());
  addCase(function.front().getTerminator()->getOperands());
  std::ranges::reverse(cases);
  return cases;
}

/// Replaces a function with the kernels of its variants.
static LogicalResult buildCases(func::FuncOp function, Program::Shared &shared,
                                DenseSet<AffineMap> &earlierGuards) {
  FailureOr<SmallVector<Update>> updates = raiseToTensors(function);
  if (failed(updates))
    return failure();
  FailureOr<Sizes> general = Sizes::infer(function);
  if (failed(general))
    return failure();

  for (const Sizes::Multiples &multiples : listCases(function, *general)) {
    SmallVector<AffineExpr> guards;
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
    FailureOr<Sizes> sizes = Sizes::infer(function, multiples);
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

  func::FuncOp original = functions.back();
  Program::Shared shared;
  shared.buffers = original.getNumArguments() + original.getNumResults();
  DenseSet<AffineMap> guards;
  for (func::FuncOp function : functions)
    if (failed(buildCases(function, shared, guards)))
      return failure();
  return success();
}

} // namespace heddle
