#include "transforms/online/Tracer.h"

#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Moves.h"
#include "gpu/analysis/Reduction.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace heddle::online {

using linalg::LinalgOp;
using llvm::Expected;

/// No formula is longer than this many ops, which bounds the recursion.
static constexpr int kDeepest = 128;
static constexpr size_t kMostMembers = 256;

Tracer::Tracer(Formulas &formulas, const Indices &indices, int rows,
               ArrayRef<Operation *> producers, Operation *top)
    : formulas(formulas), indices(indices), rows(rows), top(top),
      earliest(producers.front()) {
  for (Operation *producer : producers) {
    membership[producer] = true;
    if (producer->isBeforeInBlock(earliest))
      earliest = producer;
  }
}

bool Tracer::isMember(Operation *op) {
  if (!op || op->getBlock() != earliest->getBlock() ||
      op->isBeforeInBlock(earliest))
    return false;
  if (auto known = membership.find(op); known != membership.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  bool result = depth > 2 * kDeepest;
  op->walk([&](Operation *inner) {
    if (!isa<tensor::DimOp>(inner))
      for (Value operand : inner->getOperands())
        result = result || isMember(operand.getDefiningOp());
  });
  return membership[op] = result;
}

SmallVector<Operation *> Tracer::getOps() const {
  SmallVector<Operation *> ops;
  for (Value tensor : llvm::make_first_range(traced))
    if (tensor.getParentBlock() == earliest->getBlock())
      ops.push_back(tensor.getDefiningOp());
  llvm::sort(ops, [](Operation *lhs, Operation *rhs) {
    return rhs->isBeforeInBlock(lhs);
  });
  ops.erase(llvm::unique(ops), ops.end());
  return ops;
}

llvm::Error Tracer::reject(Operation *op, StringRef reason) {
  formulas.b.setLoc(op->getLoc());
  return refuse("a {0} is in the way: it {1}", op->getName().getStringRef(),
                reason);
}

static bool isPlain(Operation &inner) {
  return inner.getNumRegions() == 0 && isMemoryEffectFree(&inner);
}

/// Whether it is a constant, or cheap arithmetic on integers.
bool Tracer::isMask(const Read &element) const {
  Value source = indices.traceBack(element).source;
  if (SplatElementsAttr splat; matchPattern(source, m_Constant(&splat)))
    return true;
  auto op = source.getDefiningOp<LinalgOp>();
  auto isCheap = [](Operation &inner) {
    return isPlain(inner) && !isa<tensor::ExtractOp>(inner) &&
           !isa<math::MathDialect>(inner.getDialect());
  };
  auto isInteger = [](Value value) {
    return getElementTypeOrSelf(value).isIntOrIndex();
  };
  return op && depth < kDeepest / 2 && op.getNumReductionLoops() == 0 &&
         op.hasPureTensorSemantics() && llvm::all_of(*op.getBlock(), isCheap) &&
         (isa<linalg::FillOp>(op) || op.getNumDpsInputs() == 0 ||
          llvm::any_of(op->getOperands(), isInteger));
}

/// Tiling gives each op a slice of its own of what they all read.
static bool isSameSlice(Value lhs, Value rhs) {
  Operation *left = lhs.getDefiningOp(), *right = rhs.getDefiningOp();
  return lhs == rhs ||
         (isa_and_present<tensor::ExtractSliceOp, tensor::DimOp,
                          affine::AffineApplyOp, affine::AffineMinOp,
                          arith::ConstantOp>(left) &&
          right &&
          OperationEquivalence::isEquivalentTo(
              left, right,
              [](Value x, Value y) { return success(isSameSlice(x, y)); },
              nullptr, OperationEquivalence::IgnoreLocations));
}

Expected<Value> Tracer::read(const Read &element) {
  Value source = element.source;
  Type type = element.at.empty() && !isa<RankedTensorType>(source.getType())
                  ? source.getType()
                  : getElementTypeOrSelf(source);
  if (Attribute constant; matchPattern(source, m_Constant(&constant))) {
    if (auto splat = dyn_cast<SplatElementsAttr>(constant))
      constant = splat.getSplatValue<Attribute>();
    if (isa<FloatAttr, IntegerAttr>(constant))
      return formulas.make<arith::ConstantOp>(cast<TypedAttr>(constant));
  }
  if (!DominanceInfo().properlyDominates(source, top))
    return refuse("it needs a value that is computed too late");
  for (Value input : formulas.getInputs())
    if (const auto *known = formulas.get<Read>(input);
        known && known->at == element.at && input.getType() == type &&
        isSameSlice(known->source, source))
      return input;
  return formulas.add(element, type);
}

Expected<Value> Tracer::trace(const Read &given) {
  Read element = indices.normalize(given);
  for (const Member &known : traced.lookup(element.source))
    if (known.at == element.at)
      return known.formula;
  Operation *op = element.source.getDefiningOp();
  bool joins = isMember(op) && isa<TensorType>(element.source.getType());
  if (!joins &&
      (!isa<RankedTensorType>(element.source.getType()) ||
       matchPattern(element.source, m_Constant()) || !isMask(element)))
    return read(element);
  if (depth >= kDeepest)
    return reject(op, "is one of too many");
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Expected<Value> formula = traceOp(element);
  if (!formula && !joins) {
    llvm::consumeError(formula.takeError());
    return read(element);
  }
  if (formula)
    traced[element.source].push_back({element.at, *formula});
  if (formula && joins)
    members.insert({element.source, {element.at, *formula}});
  return formula;
}

Expected<Value> Tracer::traceOp(const Read &element) {
  Operation *any = element.source.getDefiningOp();
  if (std::optional<Read> earlier = indices.stepBack(element))
    return trace(*earlier);
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(any))
    return traceSoftmax(softmax, element.at);
  auto op = dyn_cast<LinalgOp>(any);
  if (!op)
    return reject(any, isReshape(any)
                           ? "splits or joins by a dynamic size"
                           : "is not elementwise, a reshape or a reduction");
  unsigned result = cast<OpResult>(element.source).getResultNumber();
  OpOperand *init = op.getDpsInitOperand(result);
  std::optional<Coordinates> loops = indices.getLoops(*init, element.at);
  if (!loops)
    return reject(op, "computes the indices of its result");
  if (!llvm::all_of(*op.getBlock(), isPlain))
    return reject(op, "asserts or branches");
  if (!llvm::is_contained(*loops, AffineExpr()) && !Contraction::matches(op))
    return traceBody(op, op.getBlock()->back().getOperand(result), *loops,
                     [&](OpOperand &operand) {
                       return indices.getOperand(operand, *loops);
                     });
  Expected<Value> start = trace({init->get(), element.at});
  if (!start)
    return start;
  return Contraction::matches(op) ? traceProduct(op, *loops, *start)
                                  : traceFold(op, result, *loops, *start);
}

Expected<Value> Tracer::traceBody(LinalgOp op, Value wanted,
                                  const Coordinates &loops,
                                  function_ref<Read(OpOperand &)> getOperand) {
  DenseMap<Value, Value> known;
  std::function<Expected<Value>(Value)> visit =
      [&](Value value) -> Expected<Value> {
    if (Value done = known.lookup(value))
      return done;
    if (value.getParentBlock() != op.getBlock()) {
      if (!isa<ShapedType>(value.getType()))
        return read({value});
      if (isMember(value.getDefiningOp()) ||
          !DominanceInfo().properlyDominates(value, top))
        return reject(op, "gathers from what the loop would compute");
      return formulas.add(Read{value}, value.getType());
    }
    if (auto argument = dyn_cast<BlockArgument>(value))
      return trace(getOperand(*op.getMatchingOpOperand(argument)));
    Operation *inner = value.getDefiningOp();
    SmallVector<Value> operands;
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      for (unsigned loop = 0; loop < indices.extents.size(); ++loop)
        operands.push_back(formulas.add(Position{loop}, index.getType()));
      AffineMap map = AffineMap::get(operands.size(), 0, loops[index.getDim()]);
      affine::canonicalizeMapAndOperands(&map, &operands);
      return formulas.make<affine::AffineApplyOp>(map, operands);
    }
    for (Value operand : inner->getOperands())
      if (llvm::Error reason = visit(operand).moveInto(operands.emplace_back()))
        return reason;
    return known[value] = formulas.clone(
               inner, operands)[cast<OpResult>(value).getResultNumber()];
  };
  return visit(wanted);
}

Expected<Value> Tracer::traceProduct(LinalgOp op, Coordinates loops,
                                     Value start) {
  auto dim = [&](size_t loop) {
    return getAffineDimExpr(loop, indices.context);
  };
  Contraction contraction = llvm::cantFail(Contraction::analyze(op));
  SmallVector<int64_t> ranges = op.getStaticLoopRanges();
  auto [first, second] = contraction.tileLoops;
  if (rows < 0 || first < 0 || second < 0)
    return reject(op,
                  "has no dimension for its rows or its columns, or the next "
                  "op has none; give a single query a dimension of 1");
  if (!contraction.getScales().empty())
    return reject(op, "has scales; leave out transform.heddle.factor_scales");
  if (llvm::any_of(op.getDpsInputs(), [&](Value input) {
        return isMember(input.getDefiningOp()) ||
               !DominanceInfo().properlyDominates(input, top);
      }))
    return reject(op, "multiplies what the loop would compute");
  bool isSwapped = loops[first] == dim(formulas.along);
  if (isSwapped)
    std::swap(first, second);
  if (ranges[first] == 1 && indices.extents[rows] == 1)
    loops[first] = dim(rows);
  loops[contraction.reductionLoop] = dim(indices.extents.size());
  auto countUses = [&](unsigned loop) {
    return llvm::count_if(
        loops, [&](AffineExpr index) { return index.isFunctionOfDim(loop); });
  };
  if (loops[first] != dim(rows) || loops[second] != dim(formulas.along) ||
      countUses(rows) != 1 || countUses(formulas.along) != 1)
    return reject(op, "does not have the rows of the next contraction, and its "
                      "K for columns");
  if (formulas.needsFold(start))
    return reject(op, "starts from a reduction");
  formulas.b.setLoc(op.getLoc());
  return formulas.add(
      Product{op,
              {indices.getOperand(op->getOpOperand(isSwapped), loops),
               indices.getOperand(op->getOpOperand(!isSwapped), loops)},
              isSwapped,
              start},
      start.getType());
}

Expected<Value> Tracer::traceFold(LinalgOp op, unsigned result,
                                  Coordinates loops, Value start) {
  Expected<Reduction> reduction = Reduction::analyze(op);
  if (!reduction)
    llvm::consumeError(reduction.takeError());
  if (!reduction || reduction->comparison)
    return reject(op, "depends on the order of its elements");
  AffineExpr *open = llvm::find(loops, AffineExpr());
  if (llvm::count(loops, AffineExpr()) != 1 ||
      op.getStaticLoopRanges()[open - loops.begin()] !=
          indices.extents[formulas.along] ||
      llvm::any_of(loops, [&](AffineExpr index) {
        return index && index.isFunctionOfDim(formulas.along);
      }))
    return reject(op, "does not reduce along the loop's own dimension");
  *open = getAffineDimExpr(formulas.along, indices.context);
  const Reduction::Result &own = reduction->results[result];
  Expected<Value> term =
      traceBody(op, own.term, loops, [&](OpOperand &operand) {
        return indices.getOperand(operand, loops);
      });
  if (!term)
    return term;
  formulas.b.setLoc(op.getLoc());
  return formulas.add(Fold{own.update->getName(), *term, start},
                      start.getType());
}

Expected<Value> Tracer::traceSoftmax(linalg::SoftmaxOp op,
                                     const Coordinates &at) {
  for (auto [dim, index] : llvm::enumerate(at))
    if (dim == op.getDimension()
            ? index != getAffineDimExpr(formulas.along, indices.context)
            : index.isFunctionOfDim(formulas.along))
      return reject(op, "does not reduce along the loop's own dimension");
  Expected<Value> x = trace({op.getInput(), at});
  if (!x)
    return x;
  formulas.b.setLoc(op.getLoc());
  Type type = x->getType();
  auto fold = [&](StringRef update, Value term, double start) {
    return formulas.add(Fold{OperationName(update, indices.context), term,
                             formulas.getFloat(type, start)},
                        type);
  };
  Value power = formulas.make<math::ExpOp>(formulas.make<arith::SubFOp>(
      *x, fold(arith::MaximumFOp::getOperationName(), *x, -HUGE_VAL)));
  return formulas.make<arith::DivFOp>(
      power, fold(arith::AddFOp::getOperationName(), power, 0));
}

/// The element of its user's result that an element of an operand goes into.
std::optional<Read> Tracer::findUser(OpOperand &use, const Coordinates &at) {
  Operation *user = use.getOwner();
  if (user->getBlock() != earliest->getBlock() || user->getNumResults() != 1 ||
      !isa<RankedTensorType>(user->getResultTypes()[0]) ||
      Contraction::matches(user))
    return std::nullopt;
  if (isReshape(user))
    if (std::optional<Coordinates> moved = indices.stepForward(user, at))
      return Read{user->getResult(0), *moved};
  auto op = dyn_cast<LinalgOp>(user);
  std::optional<Coordinates> loops =
      op ? indices.getLoops(use, at) : std::nullopt;
  if (!loops || llvm::is_contained(*loops, AffineExpr()))
    return std::nullopt;
  return Read{user->getResult(0),
              indices.getOperand(user->getOpOperands().back(), *loops).at};
}

void Tracer::traceUsers() {
  for (size_t next = 0; next < std::min(members.size(), kMostMembers); ++next) {
    auto [tensor, member] = *(members.begin() + ptrdiff_t(next));
    for (OpOperand &use : llvm::make_early_inc_range(tensor.getUses()))
      if (std::optional<Read> user = findUser(use, member.at);
          user && user->source.getDefiningOp() != top &&
          !members.contains(user->source))
        llvm::consumeError(trace(*user).takeError());
  }
}

} // namespace heddle::online
