#include "gpu/blocks/FloatFunctions.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace heddle::tile {

Value FloatBuilder::convert(Value x, Type to) {
  return convertScalarToDtype(*this, getLoc(), x, to, /*isUnsignedCast=*/false);
}

Value FloatBuilder::evaluate(ArrayRef<double> coefficients, Value x) {
  Value sum = get(coefficients.front());
  for (double coefficient : coefficients.drop_front())
    sum = fma(sum, x, coefficient);
  return sum;
}

Value FloatBuilder::sumSeries(int terms,
                              function_ref<double(int)> getCoefficient,
                              Value x) {
  return evaluate(
      llvm::map_to_vector(llvm::reverse(llvm::seq(terms)), getCoefficient), x);
}

Value FloatBuilder::inF64(Value x,
                          function_ref<Value(FloatBuilder &, Value)> formula) {
  FloatBuilder wide = *this;
  wide.type = getF64Type();
  return convert(formula(wide, convert(x, wide.type)), type);
}

Value FloatBuilder::toBits(Value x) {
  return arith::BitcastOp::create(
      *this, getIntegerType(x.getType().getIntOrFloatBitWidth()), x);
}

Value FloatBuilder::fromBits(Value bits) {
  return arith::BitcastOp::create(*this, type, bits);
}

Value FloatBuilder::getInteger(Value like, int64_t number) {
  return arith::ConstantOp::create(*this,
                                   getIntegerAttr(like.getType(), number));
}

ValueRange
FloatBuilder::repeat(ValueRange initial, function_ref<Value(ValueRange)> goesOn,
                     function_ref<SmallVector<Value>(ValueRange)> update) {
  auto loop = scf::WhileOp::create(*this, initial.getTypes(), initial, nullptr,
                                   nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(*this, goesOn(loop.getBeforeArguments()),
                           loop.getBeforeArguments());
  setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(*this, update(loop.getAfterArguments()));
  return loop.getResults();
}

void takeApart(Operation *op) {
  auto type = dyn_cast<VectorType>(op->getResultTypes()[0]);
  if (!type)
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value result = arith::ConstantOp::create(b, b.getZeroAttr(type));
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    SmallVector<int64_t> at = delinearize(i, computeStrides(type.getShape()));
    SmallVector<Value> elements;
    for (Value operand : op->getOperands())
      elements.push_back(vector::ExtractOp::create(b, operand, at));
    Operation *scalar = b.clone(*op);
    scalar->setOperands(elements);
    scalar->getResult(0).setType(type.getElementType());
    result = vector::InsertOp::create(b, scalar->getResult(0), result, at);
  }
  replace(op, result);
}

void replace(Operation *op, Value replacement) {
  if (!replacement)
    return;
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

} // namespace heddle::tile
