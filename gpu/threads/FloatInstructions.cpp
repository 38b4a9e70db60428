#include "gpu/threads/FloatInstructions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle::tile {

Value overflows(ImplicitLocOpBuilder &b, FloatType fp8, Value x) {
  APFloat largest = APFloat::getLargest(fp8.getFloatSemantics());
  float tie = largest.convertToFloat() +
              std::ldexp(1.0F, ilogb(largest) - int(fp8.getFPMantissaWidth()));
  bool tieGoesUp = largest.bitcastToAPInt()[0];
  Value limit = arith::ConstantOp::create(b, b.getF32FloatAttr(tie));
  return arith::CmpFOp::create(
      b, tieGoesUp ? arith::CmpFPredicate::UGE : arith::CmpFPredicate::UGT,
      math::AbsFOp::create(b, x), limit);
}

static std::optional<Approximation> matchApproximation(Operation *op) {
  using Result = std::optional<Approximation>;
  if (op->getNumResults() != 1 || !op->getResultTypes()[0].isF32())
    return std::nullopt;
  return TypeSwitch<Operation *, Result>(op)
      .Case([](math::Exp2Op) { return Approximation::Exp2; })
      .Case([](math::RsqrtOp) { return Approximation::Rsqrt; })
      .Case([](math::TanhOp) { return Approximation::Tanh; })
      .Case([](arith::DivFOp division) {
        return division.getFastmath() == arith::FastMathFlags::afn &&
                       matchPattern(division.getLhs(), m_OneFloat())
                   ? Result(Approximation::Reciprocal)
                   : std::nullopt;
      })
      .Default(Result());
}

static bool convertsFp8(Operation *op) {
  return isa<arith::ExtFOp, arith::TruncFOp>(op) &&
         (op->getOperandTypes()[0].isFloat(8) ||
          op->getResultTypes()[0].isFloat(8));
}

/// The two may be the same op.
void FloatInstructions::replaceConversions(
    std::array<Operation *, 2> ops) const {
  Builder b(ops[1]->getLoc(), ops[1]);
  auto position = [&](int i) { return arith::ConstantIntOp::create(b, i, 32); };
  Pair operands = {ops[0]->getOperand(0), ops[1]->getOperand(0)}, results;
  Type type = ops[0]->getResultTypes()[0];
  // Folding may have joined a conversion with one between f32 and another type.
  auto resize = [&](Value x, Type to) {
    return convertScalarToDtype(b, b.getLoc(), x, to, /*isUnsignedCast=*/false);
  };
  if (isa<arith::ExtFOp>(ops[0])) {
    Value codes = LLVM::PoisonOp::create(b, VectorType::get(2, b.getI8Type()));
    for (int i : {0, 1}) {
      Value code = arith::BitcastOp::create(b, b.getI8Type(), operands[i]);
      codes = LLVM::InsertElementOp::create(b, codes, code, position(i));
    }
    results = extend(b, cast<FloatType>(operands[0].getType()), codes);
    for (Value &x : results)
      x = resize(x, type);
  } else {
    for (Value &x : operands)
      x = resize(x, b.getF32Type());
    Value codes = truncate(b, cast<FloatType>(type), operands);
    for (int i : {0, 1})
      results[i] = arith::BitcastOp::create(
          b, type, LLVM::ExtractElementOp::create(b, codes, position(i)));
  }
  for (int i : {0, 1})
    ops[i]->getResult(0).replaceAllUsesWith(results[i]);
  if (ops[0] != ops[1])
    ops[0]->erase();
  ops[1]->erase();
}

void FloatInstructions::replaceOpsIn(LLVM::LLVMFuncOp function) const {
  SmallVector<Operation *> conversions;
  for (Operation *op : collect<Operation *>(function)) {
    if (convertsFp8(op)) {
      conversions.push_back(op);
    } else if (std::optional<Approximation> kind = matchApproximation(op)) {
      Builder b(op->getLoc(), op);
      op->getResult(0).replaceAllUsesWith(
          approximate(b, *kind, op->getOperands().back()));
      op->erase();
    }
  }
  // `distribute` puts an op's copies for two neighbouring elements side by
  // side.
  for (size_t i = 0; i < conversions.size(); ++i) {
    Operation *op = conversions[i], *next = op->getNextNode();
    bool isPair = next && convertsFp8(next) &&
                  next->getOperandTypes() == op->getOperandTypes() &&
                  next->getResultTypes() == op->getResultTypes();
    replaceConversions({op, isPair ? conversions[++i] : op});
  }
}

} // namespace heddle::tile
