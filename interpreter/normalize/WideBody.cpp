#include "interpreter/normalize/WideBody.h"

#include "interpreter/normalize/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle::interpreter {

static bool isAddition(Operation *op) {
  return isa<arith::AddFOp, arith::SubFOp, math::FmaOp>(op);
}

/// Whether the op means the same in any float type.
static bool hasWideForm(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         !isa<arith::BitcastOp, arith::TruncFOp, arith::ScalingExtFOp,
              arith::ScalingTruncFOp>(op) &&
         llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
}

static Value getYielded(LinalgOp op, OpOperand &init) {
  return op.getMatchingYieldValue(&init)->get();
}

/// Adds what the body computes from `values`, by ops that `passes` accepts.
static void addDependents(LinalgOp op, DenseSet<Value> &values,
                          function_ref<bool(Operation *)> passes = nullptr) {
  for (Operation &inner : *op.getBlock())
    if ((!passes || passes(&inner)) &&
        llvm::any_of(inner.getOperands(),
                     [&](Value operand) { return values.contains(operand); }))
      values.insert_range(inner.getResults());
}

bool isSum(LinalgOp op, OpOperand &init) {
  if (op.getNumReductionLoops() == 0)
    return false;
  DenseSet<Value> dependents = {op.getMatchingBlockArgument(&init)}, sums;
  addDependents(op, dependents);
  for (Operation &inner : *op.getBlock())
    if (isAddition(&inner) && dependents.contains(inner.getResult(0)))
      sums.insert(inner.getResult(0));
  addDependents(op, sums);
  return sums.contains(getYielded(op, init));
}

bool isProduct(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<math::PowFOp, math::FPowIOp>(op))
    return isa_and_present<arith::MulFOp>(op);
  Value exponent = op->getOperand(1);
  APFloat real(0.0);
  return getConstantIntValue(exponent) == 2 ||
         (matchPattern(exponent, m_ConstantFloat(&real)) &&
          real.isExactlyValue(2));
}

bool isTerm(LinalgOp op, OpOperand &input) {
  if (!op.isDpsInput(&input))
    return false;
  Value term = op.getMatchingBlockArgument(&input);
  if (!term.hasOneUse() || !isa<arith::AddFOp>(*term.user_begin()))
    return false;
  Operation *add = *term.user_begin();
  return llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
    return isSum(op, init) &&
           llvm::is_contained(add->getOperands(),
                              op.getMatchingBlockArgument(&init));
  });
}

bool passesOn(LinalgOp op, OpOperand &operand, OpOperand &init) {
  DenseSet<Value> wide = {op.getMatchingBlockArgument(&operand)};
  addDependents(op, wide, [](Operation *inner) {
    return hasWideForm(inner) && isNarrowFloat(inner->getResultTypes()[0]);
  });
  return wide.contains(getYielded(op, init));
}

namespace {

/// A narrow value that has been widened lives on as the truncation of its wide
/// form, so the body stays valid. Most of those truncations end with no user.
class BodyWidener {
public:
  explicit BodyWidener(LinalgOp op)
      : op(op), b(OpBuilder::atBlockBegin(op.getBlock())) {}

  void run() {
    Block &body = *op.getBlock();
    auto ops = llvm::to_vector(llvm::make_pointer_range(body));
    DenseSet<Operation *> roundingsOfSums = findRoundingsOfSums();
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      widenArgument(*operand);

    for (Operation *inner : llvm::drop_end(ops)) {
      b.setInsertionPoint(inner);
      if (roundingsOfSums.contains(inner))
        replace(inner, getWide(inner->getOperand(0)));
      else if (hasWideForm(inner) &&
               llvm::any_of(inner->getOperands(), [&](Value operand) {
                 return wideForms.contains(operand);
               }))
        replace(inner, createWide(inner));
    }

    b.setInsertionPoint(body.getTerminator());
    for (OpOperand &init : op.getDpsInitsMutable())
      if (OpOperand *yielded = op.getMatchingYieldValue(&init);
          yielded->get().getType() != getElementTypeOrSelf(init.get()))
        yielded->set(getTerm(yielded->get()));
    for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(body)))
      if (isOpTriviallyDead(&inner))
        inner.erase();
  }

private:
  /// A body may itself add in f32, and truncate the sum at every turn.
  DenseSet<Operation *> findRoundingsOfSums() {
    DenseSet<Operation *> roundings;
    for (OpOperand &init : op.getDpsInitsMutable())
      if (auto last = getYielded(op, init).getDefiningOp<arith::TruncFOp>();
          last && isSum(op, init))
        roundings.insert(last);
    return roundings;
  }

  void widenArgument(OpOperand &operand) {
    BlockArgument argument = op.getMatchingBlockArgument(&operand);
    Type narrow = argument.getType();
    if (narrow == getElementTypeOrSelf(operand.get()))
      return;
    argument.setType(b.getF32Type());
    Value standIn = createStandIn(argument, narrow);
    argument.replaceAllUsesExcept(standIn, standIn.getDefiningOp());
  }

  Value createStandIn(Value wide, Type narrow) {
    Value standIn = arith::TruncFOp::create(b, wide.getLoc(), narrow, wide);
    wideForms[standIn] = wide;
    return standIn;
  }

  void replace(Operation *inner, Value wide) {
    Type type = inner->getResult(0).getType();
    inner->getResult(0).replaceAllUsesWith(
        isNarrowFloat(type) ? createStandIn(wide, type) : convert(wide, type));
  }

  Value convert(Value value, Type type) {
    return convertScalarToDtype(b, value.getLoc(), value, type,
                                /*isUnsignedCast=*/false);
  }

  Value getWide(Value value) {
    if (Value wide = wideForms.lookup(value))
      return wide;
    auto extension = value.getDefiningOp<arith::ExtFOp>();
    return convert(extension ? extension.getIn() : value, b.getF32Type());
  }

  /// The same, but a product is not rounded first.
  Value getTerm(Value value) {
    Operation *product = isProduct(value) ? value.getDefiningOp() : nullptr;
    return product && product->getBlock() == op.getBlock() ? createWide(product)
                                                           : getWide(value);
  }

  Value createWide(Operation *inner) {
    if (isa<arith::ExtFOp>(inner))
      return getWide(inner->getOperand(0));
    bool takesTerms = op.getNumReductionLoops() != 0 && isAddition(inner);
    SmallVector<Value> operands(inner->getOperands());
    for (Value &operand : operands)
      if (isNarrowFloat(operand.getType()))
        operand = takesTerms ? getTerm(operand) : getWide(operand);
    Operation *wide = b.clone(*inner);
    wide->setOperands(operands);
    if (isNarrowFloat(wide->getResult(0).getType()))
      wide->getResult(0).setType(b.getF32Type());
    return wide->getResult(0);
  }

  LinalgOp op;
  OpBuilder b;
  /// Of each truncation that stands in for a widened value.
  DenseMap<Value, Value> wideForms;
};

} // namespace

void widenBody(LinalgOp op) { BodyWidener(op).run(); }

} // namespace heddle::interpreter
