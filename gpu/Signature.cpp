// describeFunction: the buffers of a function's signature, and which of their
// dynamic sizes must agree.

#include "gpu/Compiler.h"
#include "gpu/Launches.h"
#include "gpu/Problem.h"
#include "gpu/build/Sizes.h"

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
  } else if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
    auto comparison = assertion.getArg().getDefiningOp<arith::CmpIOp>();
    AffineExpr lhs =
        comparison ? sizes.getIndex(comparison.getLhs()) : AffineExpr();
    AffineExpr rhs =
        comparison ? sizes.getIndex(comparison.getRhs()) : AffineExpr();
    if (lhs && rhs && comparison.getPredicate() == arith::CmpIPredicate::eq)
      equations.add(lhs, rhs);
    else if (!matchPattern(assertion.getArg(), m_One()) &&
             !(lhs && isa<AffineSymbolExpr>(lhs) && rhs && rhs == 0 &&
               comparison.getPredicate() == arith::CmpIPredicate::sge))
      return emitError(op->getLoc())
             << "a launch can only assert that two sizes are equal";
  } else if (!isMemoryEffectFree(op)) {
    return emitError(op->getLoc())
           << "cannot compile " << op->getName() << " for a GPU";
  }
  return success();
}

static LogicalResult
addBuffer(runtime::Manifest &manifest, Value value, runtime::Buffer::Role role,
          std::string name, function_ref<std::vector<Expr>(Value)> getShape) {
  std::optional<runtime::ElementType> type =
      getBufferType(getElementTypeOrSelf(value));
  bool isScalar = role == runtime::Buffer::Role::Input &&
                  value.getType().isIntOrIndexOrFloat();
  if (!type || !(isScalar || isa<RankedTensorType>(value.getType())))
    return emitError(value.getLoc())
           << "cannot pass " << value.getType() << " to or from a kernel";
  runtime::Buffer &buffer = manifest.buffers.emplace_back();
  buffer.name = std::move(name);
  buffer.role = role;
  buffer.type = *type;
  buffer.shape = buffer.strides = getShape(value);
  Expr span = 1;
  for (Expr &stride : llvm::reverse(buffer.strides))
    stride = std::exchange(span, span == 1 ? stride
                                           : Expr(Expr::Op::Mul, stride, span));
  return success();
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
  for (Value argument : function.getArguments())
    for (AffineExpr size : sizes->getShape(argument))
      if (isa<AffineSymbolExpr>(size))
        symbols.push_back(Expr::name("d" + std::to_string(symbols.size() - 1)));
  auto getSize = [&](AffineExpr size) {
    return translate(equations.resolve(size), symbols);
  };
  auto getShape = [&](Value value) {
    std::vector<Expr> shape;
    llvm::transform(sizes->getShape(value), std::back_inserter(shape), getSize);
    return shape;
  };

  runtime::Manifest manifest;
  manifest.name = function.getName();
  manifest.target = target.name;
  using Role = runtime::Buffer::Role;
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (failed(addBuffer(manifest, argument, Role::Input,
                         "arg" + std::to_string(index), getShape)))
      return failure();
  for (auto [index, result] :
       llvm::enumerate(function.front().back().getOperands()))
    if (failed(addBuffer(manifest, result, Role::Output,
                         "result" + std::to_string(index), getShape)))
      return failure();
  manifest.problem = findProblem(function, manifest);

  // `lowerToThreads` hands these on to each variant.
  runtime::Variant &any = manifest.variants.emplace_back();
  for (auto [lhs, rhs] : equations.others)
    any.guards.emplace_back(Expr::Op::Equal, getSize(lhs), getSize(rhs));
  return manifest;
}

} // namespace heddle
