#include "interpreter/SimplifyShapes.h"

#include "gpu/analysis/Polynomial.h"
#include "gpu/analysis/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace heddle::interpreter {
namespace {

using Shape = SmallVector<AffineExpr>;
using Groups = SmallVector<ReassociationIndices>;

/// One pass over a function. It erases nothing until its end, since `sizes`
/// knows values by their addresses.
class Simplifier {
public:
  explicit Simplifier(func::FuncOp function);

  /// Whether the function has any of what this file is about.
  bool hasWork();
  void foldBroadcasts();
  void splitReshapes();
  void foldIntegers();

private:
  bool areEqual(AffineExpr lhs, AffineExpr rhs);
  bool isBroadcastIndex(Value index) const;
  AffineMap findMap(linalg::GenericOp op, tensor::ExtractOp fetch);
  void splitReshape(tensor::ReshapeOp op);
  Value getPlainest(Value integer);
  /// Makes the replacements, and erases what has lost its users.
  void finish();

  func::FuncOp function;
  Sizes sizes;
  IRRewriter b;
  SmallVector<std::pair<Value, Value>> replacements;
  /// A script may still match these.
  DenseSet<Operation *> unused;
  /// For sizes that are asserted to be equal, the one that stands for them.
  DenseMap<AffineExpr, AffineExpr> asserted;
  /// The first value of each type that each expression has.
  DenseMap<std::pair<AffineExpr, Type>, Value> plainest;
};

} // namespace

template <typename Op>
static SmallVector<Op> collectAtTopLevel(func::FuncOp function) {
  SmallVector<Op> ops;
  function.getBody().walk([&](Op op) {
    if (isAtTopLevel(op))
      ops.push_back(op);
  });
  return ops;
}

Simplifier::Simplifier(func::FuncOp function)
    : function(function), sizes(function), b(function.getContext()) {
  function.walk([&](linalg::LinalgOp op) {
    if (op->use_empty())
      unused.insert(op);
  });
}

bool Simplifier::hasWork() {
  auto isClutter = [&](Operation *op) {
    if (auto assertion = dyn_cast<cf::AssertOp>(op))
      return sizes.getIndex(assertion.getArg()) &&
             sizes.getIndex(assertion.getArg()) == 1;
    if (auto choice = dyn_cast<arith::SelectOp>(op))
      return isBroadcastIndex(choice) || sizes.getIndex(choice.getResult());
    if (auto cast = dyn_cast<arith::IndexCastOp>(op))
      return cast.getIn().getDefiningOp<arith::IndexCastOp>() &&
             sizes.getIndex(cast.getIn());
    return isa<tensor::ReshapeOp>(op);
  };
  return function
      .walk([&](Operation *op) {
        return isClutter(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

void Simplifier::finish() {
  for (auto [from, to] : replacements)
    if (from != to)
      from.replaceAllUsesWith(to);
  function->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != function && isOpTriviallyDead(op) && !unused.contains(op))
      op->erase();
  });
}

//===----------------------------------------------------------------------===//
// Broadcasts
//===----------------------------------------------------------------------===//

bool Simplifier::areEqual(AffineExpr lhs, AffineExpr rhs) {
  auto resolve = [&](AffineExpr size) {
    for (size_t round = 0; round < asserted.size(); ++round)
      size = sizes.getAlgebra().evaluate(
          size, [&](AffineExpr symbol) { return asserted.lookup(symbol); });
    return size;
  };
  return lhs && rhs && resolve(lhs) == resolve(rhs);
}

/// `test ? 0 : linalg.index`, where the test is of sizes.
bool Simplifier::isBroadcastIndex(Value index) const {
  auto choice = index.getDefiningOp<arith::SelectOp>();
  return choice && sizes.getIndex(choice.getCondition()) &&
         isZeroInteger(choice.getTrueValue()) &&
         choice.getFalseValue().getDefiningOp<linalg::IndexOp>();
}

/// The indexing map that reads what `fetch` does, or null.
AffineMap Simplifier::findMap(linalg::GenericOp op, tensor::ExtractOp fetch) {
  auto getExtent = [&](unsigned loop) {
    Shape extents = sizes.getExtents(op, loop);
    return extents.empty() ? AffineExpr() : extents.front();
  };
  Shape shape = sizes.getShape(fetch.getTensor()), results;
  if (llvm::is_contained(shape, AffineExpr()))
    return {};
  // Broadcasts line up the last dimensions.
  int64_t aligned = int64_t(op.getNumLoops()) - std::ssize(shape) - 1;
  for (auto [operand, size] : llvm::zip(fetch.getIndices(), shape)) {
    ++aligned;
    Value index = operand;
    if (isBroadcastIndex(index)) {
      // Along a size of 1, the loop's index is 0 too.
      auto choice = index.getDefiningOp<arith::SelectOp>();
      AffineExpr test = sizes.getIndex(choice.getCondition());
      AffineExpr one = b.getAffineConstantExpr(1);
      if (test == 1)
        index = choice.getTrueValue();
      else if (test == 0 || areEqual(test, sizes.getAlgebra().equal(size, one)))
        index = choice.getFalseValue();
    }
    auto loop = index.getDefiningOp<linalg::IndexOp>();
    if (loop && areEqual(size, getExtent(loop.getDim())))
      results.push_back(b.getAffineDimExpr(loop.getDim()));
    else if (!isZeroInteger(index) || size != 1)
      return {};
    else if (aligned >= 0 && areEqual(size, getExtent(aligned)))
      results.push_back(b.getAffineDimExpr(aligned));
    else
      results.push_back(b.getAffineConstantExpr(0));
  }
  AffineMap map = AffineMap::get(op.getNumLoops(), 0, results, b.getContext());
  return map.isProjectedPermutation(/*allowZeroInResults=*/true) ? map
                                                                 : AffineMap();
}

static void addInput(linalg::GenericOp op, tensor::ExtractOp fetch,
                     AffineMap map) {
  int64_t position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, map);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(fetch.getTensor());
  fetch.replaceAllUsesWith(
      op.getBlock()->insertArgument(position, fetch.getType(), fetch.getLoc()));
}

/// The input that the op only copies, or null.
static Value getCopied(linalg::GenericOp op) {
  bool isCopy =
      op.getNumDpsInputs() == 1 && op.getNumResults() == 1 &&
      op.getInputs()[0].getType() == op.getResult(0).getType() &&
      llvm::all_of(op.getIndexingMapsArray(),
                   [](AffineMap map) { return map.isIdentity(); }) &&
      op.getBlock()->back().getOperand(0) == op.getBlock()->getArgument(0) &&
      isMemoryEffectFree(op);
  return isCopy ? op.getInputs()[0] : Value();
}

void Simplifier::foldBroadcasts() {
  // The assertions that this relies on stay, unless they are always true.
  SizeAlgebra &algebra = sizes.getAlgebra();
  for (auto assertion : function.front().getOps<cf::AssertOp>()) {
    AffineExpr test = sizes.getIndex(assertion.getArg());
    const auto *definition = test ? algebra.getDefinition(test) : nullptr;
    if (!definition || definition->op != SizeAlgebra::Op::Equal)
      continue;
    AffineExpr earlier = definition->lhs, later = definition->rhs;
    for (AffineExpr *size : {&earlier, &later})
      while (AffineExpr next = asserted.lookup(*size))
        *size = next;
    if (Polynomial::precedes(later, earlier))
      std::swap(earlier, later);
    if (earlier != later && isa<AffineSymbolExpr>(later))
      asserted[later] = earlier;
  }

  for (auto op : collectAtTopLevel<linalg::GenericOp>(function)) {
    bool hasChanged = false;
    for (auto fetch : op.getBlock()->getOps<tensor::ExtractOp>()) {
      if (!op.hasPureTensorSemantics() ||
          fetch.getTensor().getParentBlock() == op.getBlock() ||
          llvm::none_of(fetch.getIndices(),
                        [&](Value index) { return isBroadcastIndex(index); }))
        continue;
      if (AffineMap map = findMap(op, fetch)) {
        addInput(op, fetch, map);
        hasChanged = true;
      }
    }
    if (Value input = hasChanged ? getCopied(op) : Value())
      op.getResult(0).replaceAllUsesWith(input);
  }
  finish();
}

//===----------------------------------------------------------------------===//
// Reshapes
//===----------------------------------------------------------------------===//

static AffineExpr countElements(ArrayRef<AffineExpr> shape) {
  return Polynomial::normalize(llvm::product_of(shape.drop_front(), shape[0]));
}

static bool haveSameElements(ArrayRef<AffineExpr> from,
                             ArrayRef<AffineExpr> to) {
  return !llvm::is_contained(from, AffineExpr()) &&
         !llvm::is_contained(to, AffineExpr()) &&
         countElements(from) == countElements(to) && countElements(from) != 0;
}

/// The most groups of dimensions that have the same number of elements in two
/// shapes. It is one group of all, if nothing can be proved.
static std::pair<Groups, Groups> findGroups(ArrayRef<AffineExpr> from,
                                            ArrayRef<AffineExpr> to) {
  SmallVector<std::pair<int64_t, int64_t>> ends = {{0, 0}};
  if (haveSameElements(from, to))
    for (int64_t i = 1; i < std::ssize(from); ++i)
      for (int64_t j = ends.back().second + 1; j < std::ssize(to); ++j)
        if (haveSameElements(from.take_front(i), to.take_front(j))) {
          ends.emplace_back(i, j);
          break;
        }
  ends.emplace_back(from.size(), to.size());

  std::pair<Groups, Groups> groups;
  for (auto [start, end] : llvm::zip(ends, llvm::drop_begin(ends))) {
    groups.first.push_back(
        llvm::to_vector<2>(llvm::seq(start.first, end.first)));
    groups.second.push_back(
        llvm::to_vector<2>(llvm::seq(start.second, end.second)));
  }
  return groups;
}

/// Into a `collapse_shape` and an `expand_shape`, or whichever is needed.
void Simplifier::splitReshape(tensor::ReshapeOp op) {
  Value source = op.getSource();
  while (isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
             source.getDefiningOp()) &&
         !sizes.getShape(source.getDefiningOp()->getOperand(0)).empty())
    source = source.getDefiningOp()->getOperand(0);
  auto list = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  auto type = dyn_cast<RankedTensorType>(op.getType());
  Shape from = sizes.getShape(source), to = sizes.getShape(op);
  if (from.empty() || to.empty() || !(list || type.hasStaticShape()))
    return;

  b.setInsertionPoint(op);
  Location loc = op.getLoc();
  SmallVector<OpFoldResult> wanted;
  for (auto [dim, size] : llvm::enumerate(type.getShape()))
    wanted.push_back(
        ShapedType::isDynamic(size)
            ? OpFoldResult(getValueOrCreateCastToIndexLike(
                  b, loc, b.getIndexType(), list.getElements()[dim]))
            : b.getIndexAttr(size));
  auto [collapsed, expanded] = findGroups(from, to);
  Value result = source;
  if (collapsed.size() < from.size())
    result = tensor::CollapseShapeOp::create(b, loc, source, collapsed);
  result = b.createOrFold<tensor::CastOp>(
      loc, tensor::CollapseShapeOp::inferCollapsedType(type, expanded), result);
  // An expansion of one dimension into one still checks its size.
  if (expanded.size() < to.size() || !haveSameElements(from, to))
    result =
        tensor::ExpandShapeOp::create(b, loc, type, result, expanded, wanted);
  replacements.emplace_back(op, result);
}

void Simplifier::splitReshapes() {
  for (auto op : collectAtTopLevel<tensor::ReshapeOp>(function))
    splitReshape(op);
  finish();
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

/// A constant, an argument's size, or else the first integer of that value.
Value Simplifier::getPlainest(Value integer) {
  AffineExpr expr = sizes.getIndex(integer);
  if (!expr)
    return integer;
  Type type = integer.getType();
  Location loc = integer.getLoc();
  if (Value known = plainest.lookup({expr, type}))
    return known;

  Value value = integer;
  auto symbol = dyn_cast<AffineSymbolExpr>(expr);
  auto dim = integer.getDefiningOp<ShapedDimOpInterface>();
  if (std::optional<int64_t> constant = tile::getConstant(expr)) {
    if (!matchPattern(integer, m_Constant()))
      value = arith::ConstantOp::create(
          b, loc,
          type.isInteger(1) ? b.getBoolAttr(*constant != 0)
                            : b.getIntegerAttr(type, *constant));
  } else if (symbol && !sizes.getAlgebra().getDefinition(expr) &&
             type.isIndex() &&
             !(dim && isa<BlockArgument>(dim.getShapedValue()))) {
    Unknown size = listUnknowns(
        function)[symbol.getPosition() - tile::kMultiprocessorsSymbol - 1];
    value = linalg::createOrFoldDimOp(
        b, loc, function.getArgument(size.argument), size.dim);
  }
  // What is in a branch or a body serves only itself.
  if (value.getParentBlock() == &function.front())
    plainest[{expr, type}] = value;
  return value;
}

void Simplifier::foldIntegers() {
  DenseSet<AffineExpr> tested;
  for (Operation &outer : llvm::make_early_inc_range(function.front())) {
    b.setInsertionPoint(&outer);
    outer.walk([&](Operation *op) {
      for (OpResult result : op->getResults())
        if (result.getType().isIntOrIndex())
          replacements.emplace_back(result, getPlainest(result));
      auto assertion = dyn_cast<cf::AssertOp>(op);
      AffineExpr test =
          assertion ? sizes.getIndex(assertion.getArg()) : AffineExpr();
      if (test && (test == 1 || (op == &outer && !tested.insert(test).second)))
        op->erase();
    });
  }
  finish();
}

void simplifyShapes(ModuleOp payload) {
  payload.walk([](func::FuncOp function) {
    if (!function.getBody().hasOneBlock() || !Simplifier(function).hasWork())
      return;
    Simplifier(function).foldBroadcasts();
    Simplifier(function).splitReshapes();
    Simplifier(function).foldIntegers();
  });
}

} // namespace heddle::interpreter
