// describeFunction: the buffers of a function's signature, and which of their
// dynamic sizes must agree.

#include "gpu/Arguments.h"
#include "gpu/Compiler.h"
#include "gpu/Launches.h"
#include "gpu/Problem.h"
#include "gpu/build/Storage.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

using runtime::Expr;

namespace {

/// Equations between sizes. A symbol that equals a constant or an earlier
/// symbol is replaced by it, so that the launcher refuses inputs that disagree.
class Equations {
public:
  void add(AffineExpr lhs, AffineExpr rhs);
  AffineExpr resolve(AffineExpr expr) const;

  /// Those that are left.
  SmallVector<std::pair<AffineExpr, AffineExpr>> others;

private:
  DenseMap<AffineExpr, AffineExpr> replacements;
};

} // namespace

AffineExpr Equations::resolve(AffineExpr expr) const {
  AffineExpr next = expr.replace(replacements);
  return next == expr ? expr : resolve(next);
}

void Equations::add(AffineExpr lhs, AffineExpr rhs) {
  if (!lhs || !rhs)
    return;
  lhs = resolve(lhs);
  rhs = resolve(rhs);
  auto getOrder = [](AffineExpr expr) {
    auto symbol = dyn_cast<AffineSymbolExpr>(expr);
    return symbol ? symbol.getPosition() : 0;
  };
  if (getOrder(lhs) < getOrder(rhs))
    std::swap(lhs, rhs);
  if (lhs == rhs)
    return;
  if (isa<AffineSymbolExpr>(lhs) &&
      isa<AffineSymbolExpr, AffineConstantExpr>(rhs))
    replacements[lhs] = rhs;
  else
    others.emplace_back(lhs, rhs);
}

static LogicalResult addEquations(Operation *op, const Sizes &sizes,
                                  Equations &equations) {
  if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op)) {
    DenseMap<AffineExpr, AffineExpr> ranges;
    for (OpOperand &operand : op->getOpOperands())
      for (auto [index, size] :
           llvm::zip(linalgOp.getMatchingIndexingMap(&operand).getResults(),
                     sizes.getShape(operand.get())))
        if (isa<AffineDimExpr>(index))
          equations.add(ranges.try_emplace(index, size).first->second, size);
  } else if (auto cast = dyn_cast<tensor::CastOp>(op)) {
    for (auto [from, to] :
         llvm::zip(sizes.getShape(cast.getSource()), sizes.getShape(cast)))
      equations.add(from, to);
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    SmallVector<AffineExpr> shape = sizes.getShape(expand);
    for (auto [size, group] : llvm::zip(sizes.getShape(expand.getSrc()),
                                        expand.getReassociationIndices()))
      equations.add(
          size, llvm::product_of(ArrayRef(shape).slice(group[0], group.size()),
                                 size * 0 + 1));
  } else if (auto concat = dyn_cast<tensor::ConcatOp>(op)) {
    for (Value input : concat.getInputs())
      for (auto [dim, size, common] :
           llvm::enumerate(sizes.getShape(input), sizes.getShape(concat)))
        if (dim != concat.getDim())
          equations.add(size, common);
  } else if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    auto comparison = assertion.getArg().getDefiningOp<arith::CmpIOp>();
    AffineExpr lhs =
        comparison ? sizes.getIndex(comparison.getLhs()) : AffineExpr();
    AffineExpr rhs =
        comparison ? sizes.getIndex(comparison.getRhs()) : AffineExpr();
    // No size is negative.
    bool holds = matchPattern(assertion.getArg(), m_One()) ||
                 (lhs && isa<AffineSymbolExpr>(lhs) && rhs && rhs == 0 &&
                  comparison.getPredicate() == arith::CmpIPredicate::sge);
    if (lhs && rhs && comparison.getPredicate() == arith::CmpIPredicate::eq)
      equations.add(lhs, rhs);
    else if (!holds)
      return emitError(op->getLoc())
             << "a launch can only assert that two sizes are equal";
  }
  return success();
}

using Role = runtime::Buffer::Role;

static LogicalResult addBuffer(runtime::Manifest &manifest, Value value,
                               Role role, const Sizes &sizes,
                               function_ref<Expr(AffineExpr)> translate) {
  Type type = value.getType();
  auto memref = dyn_cast<MemRefType>(type);
  bool isArgument = role != Role::Output;
  bool fits = isa<RankedTensorType>(type) ||
              (isArgument &&
               (memref ? memref.isStrided() : type.isIntOrIndexOrFloat()));
  if (!fits || !getBufferType(type))
    return emitError(value.getLoc())
           << "a kernel cannot " << (isArgument ? "take " : "return ") << type
           << "; use a ranked tensor"
           << (isArgument ? ", a strided memref or a scalar," : "")
           << " of floats or signless integers";

  Storage storage = Storage::getExternal(0, value, sizes);
  runtime::Buffer buffer;
  buffer.name = isArgument
                    ? "arg" + std::to_string(manifest.buffers.size())
                    : "result" + std::to_string(manifest.buffers.size() -
                                                manifest.getInputs().size());
  buffer.role = role;
  buffer.type = *getBufferType(type);
  llvm::transform(storage.sizes, std::back_inserter(buffer.shape), translate);
  llvm::transform(storage.strides, std::back_inserter(buffer.strides),
                  translate);
  buffer.offset = translate(storage.offset);
  manifest.buffers.push_back(buffer);
  return success();
}

static Expr getName(Unknown unknown) {
  std::string argument = "arg" + std::to_string(unknown.argument);
  if (unknown.kind == Unknown::Kind::Offset)
    return Expr::name(argument + "_offset");
  return Expr::name(argument +
                    (unknown.kind == Unknown::Kind::Size ? "_" : "_stride") +
                    std::to_string(unknown.dim));
}

FailureOr<runtime::Manifest> describeFunction(func::FuncOp function,
                                              const Target &target) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a function with one block");
  FailureOr<Sizes> sizes = Sizes::infer(function);
  if (failed(sizes))
    return failure();
  Equations equations;
  for (Operation &op : function.front())
    if (failed(addEquations(&op, *sizes, equations)))
      return failure();

  SmallVector<Expr> symbols = {Expr::name(runtime::kMultiprocessors)};
  llvm::transform(listUnknowns(function), std::back_inserter(symbols), getName);
  auto getSize = [&](AffineExpr size) {
    return translate(equations.resolve(size), symbols);
  };

  runtime::Manifest manifest;
  manifest.name = function.getName();
  manifest.target = target.name;
  SmallVector<unsigned> written = getWrittenArguments(function);
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (failed(addBuffer(manifest, argument,
                         llvm::is_contained(written, index) ? Role::InOut
                                                            : Role::Input,
                         *sizes, getSize)))
      return failure();
  for (Value result : function.front().back().getOperands())
    if (failed(addBuffer(manifest, result, Role::Output, *sizes, getSize)))
      return failure();
  manifest.problem = findProblem(function, manifest);

  // `lowerToThreads` hands these on to each variant.
  runtime::Variant &any = manifest.variants.emplace_back();
  for (auto [lhs, rhs] : equations.others)
    any.guards.emplace_back(Expr::Op::Equal, getSize(lhs), getSize(rhs));
  return manifest;
}

} // namespace heddle
