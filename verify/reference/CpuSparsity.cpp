#include "verify/reference/CpuSparsity.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::reference {

static Value getRoot(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  return buffer;
}

bool isSumOfProducts(LinalgOp op) {
  return linalg::detail::isContractionBody(
      *op.getBlock(), [](Operation *product, Operation *sum) {
        return isa<arith::MulFOp, arith::MulIOp>(product) &&
               isa<arith::AddFOp, arith::AddIOp>(sum);
      });
}

static void skipZerosOf(linalg::GenericOp op, OpOperand &factor) {
  AffineMap map = op.getMatchingIndexingMap(&factor);
  unsigned depth = map.getNumResults();
  if (!map.isProjectedPermutation() || depth == 0 || depth == op.getNumLoops())
    return;
  SmallVector<unsigned> order;
  for (unsigned dimension : llvm::seq(depth))
    order.push_back(map.getDimPosition(dimension));
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (!map.isFunctionOfDim(loop))
      order.push_back(loop);
  IRRewriter rewriter(op);
  (void)linalg::interchangeGenericOp(rewriter, op, order);
  FailureOr<linalg::LinalgLoops> loops = linalg::linalgOpToLoops(rewriter, op);
  if (failed(loops))
    return;

  Operation *inner = (*loops)[depth];
  ImplicitLocOpBuilder b(op.getLoc(), inner);
  SmallVector<Value> point;
  for (Operation *outer : ArrayRef(*loops).take_front(depth))
    point.push_back(cast<scf::ForOp>(outer).getInductionVar());
  Value element = memref::LoadOp::create(b, factor.get(), point);
  Type bits = b.getIntegerType(element.getType().getIntOrFloatBitWidth());
  element = b.createOrFold<arith::BitcastOp>(bits, element);
  Value counts =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ne, element,
                            arith::ConstantOp::create(b, b.getZeroAttr(bits)));
  inner->moveBefore(scf::IfOp::create(b, counts).thenYield());
  op.erase();
}

void skipZeroTerms(func::FuncOp function, ArrayRef<int> sparse) {
  DenseSet<Value> roots;
  for (int argument : sparse)
    roots.insert(function.getArgument(argument));
  SmallVector<OpOperand *> factors;
  function.walk([&](LinalgOp op) {
    auto inputs = op.getDpsInputOperands();
    auto *factor = llvm::find_if(inputs, [&](OpOperand *input) {
      return roots.contains(getRoot(input->get()));
    });
    if (factor == inputs.end() || op.getNumDpsInits() != 1)
      return;
    if (op.getNumReductionLoops() == 0)
      roots.insert(getRoot(op.getDpsInits()[0]));
    else if (isa<linalg::GenericOp>(*op) && isSumOfProducts(op) &&
             getElementTypeOrSelf((*factor)->get()).isIntOrFloat())
      factors.push_back(*factor);
  });
  for (OpOperand *factor : factors)
    skipZerosOf(cast<linalg::GenericOp>(factor->getOwner()), *factor);
}

} // namespace heddle::reference
