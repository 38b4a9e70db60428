#include "gpu/abi/Problem.h"

#include "gpu/abi/Arguments.h"
#include "gpu/analysis/Contraction.h"

using namespace mlir;

namespace heddle {

using runtime::Expr;

/// The tensor that `value` is the truncation of, or `value` itself.
static Value skipTruncation(Value value) {
  auto op = value.getDefiningOp<linalg::LinalgOp>();
  if (!op || op.getNumDpsInputs() != 1 ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }))
    return value;
  auto truncation =
      op.getBlock()->back().getOperand(0).getDefiningOp<arith::TruncFOp>();
  if (!truncation || truncation.getIn() != op.getBlock()->getArgument(0))
    return value;
  return op.getDpsInputs()[0];
}

/// 'n' if the map is the batches and then `first` and `second`, 't' if those
/// two are swapped, and otherwise 0.
static char getOrder(AffineMap map, ArrayRef<AffineExpr> batches,
                     unsigned first, unsigned second) {
  if (map.getNumResults() != batches.size() + 2 ||
      map.getResults().drop_back(2) != batches)
    return 0;
  std::pair last(map.getDimPosition(batches.size()),
                 map.getDimPosition(batches.size() + 1));
  return last == std::pair(first, second)   ? 'n'
         : last == std::pair(second, first) ? 't'
                                            : 0;
}

static bool isZeroFill(Value value) {
  auto fill = value.getDefiningOp<linalg::FillOp>();
  return fill && (matchPattern(fill.value(), m_PosZeroFloat()) ||
                  matchPattern(fill.value(), m_Zero()));
}

std::optional<runtime::Problem> findProblem(func::FuncOp function,
                                            const runtime::Manifest &manifest) {
  if (function.getNumResults() != 1)
    return std::nullopt;
  Operation *op =
      skipTruncation(function.front().back().getOperand(0)).getDefiningOp();
  if (!Contraction::matches(op))
    return std::nullopt;
  Contraction product = llvm::cantFail(Contraction::analyze(op));
  auto [row, column] = product.tileLoops;
  auto a = dyn_cast<BlockArgument>(op->getOperand(0));
  auto b = dyn_cast<BlockArgument>(op->getOperand(1));
  auto c = dyn_cast<BlockArgument>(op->getOperand(2));
  if (row < 0 || column < 0 || product.isUnsigned || !a || !b ||
      !(c || isZeroFill(op->getOperand(2))))
    return std::nullopt;

  SmallVector<AffineMap> maps = product.op.getIndexingMapsArray();
  ArrayRef<AffineExpr> batches = maps[2].getResults().drop_back(2);
  runtime::Problem problem;
  problem.layout = {getOrder(maps[0], batches, row, product.reductionLoop),
                    getOrder(maps[1], batches, product.reductionLoop, column)};
  if (llvm::is_contained(problem.layout, 0) ||
      getOrder(maps[2], batches, row, column) != 'n')
    return std::nullopt;

  problem.a = int(a.getArgNumber());
  problem.b = int(b.getArgNumber());
  problem.d = int(function.getNumArguments());
  if (c)
    problem.c = c.getArgNumber();
  ArrayRef<Expr> shape = manifest.buffers[problem.d].shape;
  for (const Expr &size : shape.drop_back(2))
    problem.batch = {Expr::Op::Mul, problem.batch, size};
  problem.m = shape[batches.size()];
  problem.n = shape.back();
  problem.k = manifest.buffers[problem.a]
                  .shape[batches.size() + (problem.layout[0] == 'n')];
  std::optional<runtime::ElementType> accumulator =
      getBufferType(getElementTypeOrSelf(op->getResult(0)));
  if (!accumulator)
    return std::nullopt;
  problem.accumulator = *accumulator;
  return problem;
}

} // namespace heddle
