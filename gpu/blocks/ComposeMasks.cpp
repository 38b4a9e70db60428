#include "gpu/blocks/ComposeMasks.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace heddle::tile {
namespace {

/// An expression of a `Composer`'s operands, and the most that its magnitude
/// can be.
struct Term {
  AffineExpr expr;
  double bound;
};

class Composer {
public:
  /// `lhs - rhs` as an index, just before `op`. Null if it is not affine, or
  /// may not fit. `rhs` may be null.
  Value subtract(Operation *op, Value lhs, Value rhs);
  std::optional<Term> get(Value value);

private:
  std::optional<Term> get(AffineExpr expr, affine::AffineApplyOp op);

  SetVector<Value> operands;
};

} // namespace

/// No tensor is as long as this.
static constexpr double kLongest = 0x1p48;

static double getBound(Value index) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(index)) {
    // Masked steps may have been taken from the end.
    auto shorter = loop.getUpperBound().getDefiningOp<arith::SubIOp>();
    return double(
        getConstantIntValue(shorter ? shorter.getLhs() : loop.getUpperBound())
            .value_or(kLongest));
  }
  Operation *op = index.getDefiningOp();
  if (!op)
    return isa<MapOp>(index.getParentBlock()->getParentOp()) &&
                   cast<BlockArgument>(index).getArgNumber() < 2
               ? 0x1p16
               : HUGE_VAL;
  if (auto coords = dyn_cast<CoordsOp>(op))
    return double(getConstant(coords.getCounts().getResult(
                                  cast<OpResult>(index).getResultNumber()))
                      .value_or(kLongest));
  // The rows of a batch, taken from the last.
  if (auto turned = dyn_cast<arith::SelectOp>(op);
      turned && turned.getFalseValue().getDefiningOp<CoordsOp>())
    return getBound(turned.getFalseValue());
  return isa<ParameterOp>(op) ? kLongest : HUGE_VAL;
}

static std::optional<Term> combine(AffineExprKind kind, std::optional<Term> lhs,
                                   std::optional<Term> rhs) {
  if (!lhs || !rhs)
    return std::nullopt;
  if (kind == AffineExprKind::Add)
    return Term{lhs->expr + rhs->expr, lhs->bound + rhs->bound};
  if (kind == AffineExprKind::Mul && isa<AffineConstantExpr>(rhs->expr))
    return Term{lhs->expr * rhs->expr, lhs->bound * rhs->bound};
  return std::nullopt;
}

static Term getTerm(MLIRContext *context, int64_t value) {
  return {getAffineConstantExpr(value, context), std::fabs(double(value))};
}

static std::optional<Term> negate(std::optional<Term> term) {
  return term ? combine(AffineExprKind::Mul, term,
                        getTerm(term->expr.getContext(), -1))
              : term;
}

std::optional<Term> Composer::get(AffineExpr expr, affine::AffineApplyOp op) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return getTerm(expr.getContext(), constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return get(op.getDimOperands()[dim.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return get(op.getSymbolOperands()[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  std::optional<Term> lhs = get(binary.getLHS(), op);
  return combine(expr.getKind(), lhs, get(binary.getRHS(), op));
}

std::optional<Term> Composer::get(Value value) {
  Operation *op = value.getDefiningOp();
  std::optional<Term> term;
  if (std::optional<int64_t> constant = getConstantIntValue(value)) {
    term = getTerm(value.getContext(), *constant);
  } else if (auto apply = dyn_cast_if_present<affine::AffineApplyOp>(op)) {
    term = get(apply.getMap().getResult(0), apply);
  } else if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp>(op)) {
    term = get(op->getOperand(0));
  } else if (isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
    std::optional<Term> lhs = get(op->getOperand(0)),
                        rhs = get(op->getOperand(1));
    term = combine(isa<arith::MulIOp>(op) ? AffineExprKind::Mul
                                          : AffineExprKind::Add,
                   lhs, isa<arith::SubIOp>(op) ? negate(rhs) : rhs);
  } else if (value.getType().isIndex()) {
    operands.insert(value);
    term = {getAffineDimExpr(llvm::find(operands, value) - operands.begin(),
                             value.getContext()),
            getBound(value)};
  }
  // What may wrap round is not affine.
  Type type = value.getType();
  int width = type.isIndex() ? 64 : int(type.getIntOrFloatBitWidth());
  return term && term->bound < std::ldexp(1, width - 2) ? term : std::nullopt;
}

Value Composer::subtract(Operation *op, Value lhs, Value rhs) {
  std::optional<Term> term = get(lhs);
  if (rhs)
    term = combine(AffineExprKind::Add, term, negate(get(rhs)));
  if (!term ||
      term->bound >=
          std::ldexp(1,
                     int(op->getParentOfType<KernelOp>().getIndexBits()) - 1))
    return {};
  OpBuilder b(op);
  return affine::makeComposedAffineApply(
      b, op->getLoc(), AffineMap::get(operands.size(), 0, term->expr),
      getAsOpFoldResult(operands.getArrayRef()));
}

bool isSurelyWithin(Value index, double limit) {
  std::optional<Term> term = Composer().get(index);
  return term && term->bound < limit;
}

void composeMasks(scf::ForOp loop) {
  using enum arith::CmpIPredicate;
  for (MapOp map : collect<MapOp>(loop)) {
    for (Operation *op : collect<Operation *>(map)) {
      auto test = dyn_cast<arith::CmpIOp>(op);
      bool isSigned = test && !llvm::is_contained({ult, ule, ugt, uge},
                                                  test.getPredicate());
      Value index = isSigned || isa<arith::SIToFPOp>(op)
                        ? Composer().subtract(op, op->getOperand(0),
                                              test ? test.getRhs() : Value())
                        : Value();
      if (!index)
        continue;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      if (test)
        op->setOperands({index, arith::ConstantIndexOp::create(b, 0)});
      else
        op->setOperand(0,
                       arith::IndexCastOp::create(
                           b,
                           b.getIntegerType(
                               map->getParentOfType<KernelOp>().getIndexBits()),
                           index));
    }
  }
}

} // namespace heddle::tile
