#include "transforms/online/Formulas.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace heddle::online {

Formulas::Formulas(Location loc, unsigned along)
    : b(loc, loc.getContext()), along(along) {
  b.setInsertionPointToEnd(&block);
}

Value Formulas::add(const Input &input, Type type) {
  for (auto [known, value] : llvm::zip(inputs, block.getArguments()))
    if (known == input && value.getType() == type)
      return value;
  inputs.push_back(input);
  Value value = block.addArgument(type, b.getLoc());
  const auto *read = get<Read>(value);
  const auto *position = get<Position>(value);
  if (get<Product>(value) || (position && position->loop == along) ||
      (read && llvm::any_of(read->at, [&](AffineExpr index) {
         return index.isFunctionOfDim(along);
       })))
    varying.insert(value);
  if (get<Fold>(value))
    folded.insert(value);
  return value;
}

SmallVector<Value> Formulas::intern(Operation *op) {
  // Upstream folds only a truncation that is exact.
  if (auto rounding = dyn_cast<arith::TruncFOp>(op);
      rounding && !rounding.getRoundingmode() && matchFloat(rounding.getIn())) {
    Value constant =
        getFloat(rounding.getType(), *matchFloat(rounding.getIn()));
    op->erase();
    return {constant};
  }
  SmallVector<Value> results;
  SmallVector<Operation *> constants;
  if (succeeded(b.tryFold(op, results, &constants)) && !results.empty()) {
    op->erase();
    for (Operation *constant : constants) {
      Value old = constant->getResult(0);
      llvm::replace(results, old, intern(constant)[0]);
    }
    return results;
  }
  for (Operation &other : block)
    if (&other != op && OperationEquivalence::isEquivalentTo(
                            &other, op, OperationEquivalence::exactValueMatch,
                            nullptr, OperationEquivalence::IgnoreLocations)) {
      op->erase();
      return other.getResults();
    }
  for (DenseSet<Value> *set : {&varying, &folded})
    if (llvm::any_of(op->getOperands(),
                     [&](Value operand) { return set->contains(operand); }))
      set->insert_range(op->getResults());
  return op->getResults();
}

Value Formulas::getFloat(Type type, double value) {
  return make<arith::ConstantOp>(b.getFloatAttr(type, value));
}

Value Formulas::convert(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (value.getType().getIntOrFloatBitWidth() > type.getIntOrFloatBitWidth())
    return make<arith::TruncFOp>(type, value);
  if (value.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return make<arith::ExtFOp>(type, value);
  return convert(convert(value, b.getF32Type()), type);
}

Value Formulas::combine(OperationName update, Value lhs, Value rhs) {
  return intern(b.OpBuilder::create(b.getLoc(), update.getIdentifier(),
                                    {lhs, rhs}, lhs.getType()))[0];
}

SmallVector<Value> Formulas::clone(Operation *op, ValueRange operands) {
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  return intern(copy);
}

Value Formulas::rewrite(Value value, function_ref<Value(Value)> replace) {
  DenseMap<Value, Value> known;
  std::function<Value(Value)> visit = [&](Value part) {
    if (Value done = known.lookup(part))
      return done;
    Value result = replace(part);
    if (Operation *op = part.getDefiningOp(); op && !result)
      result = clone(op, llvm::map_to_vector(
                             op->getOperands(),
                             visit))[cast<OpResult>(part).getResultNumber()];
    return known[part] = result ? result : part;
  };
  return visit(value);
}

SmallVector<Value> Formulas::findInputs(Value value) const {
  SetVector<Value> parts;
  parts.insert(value);
  for (size_t next = 0; next < parts.size(); ++next)
    if (Operation *op = parts[next].getDefiningOp())
      parts.insert_range(op->getOperands());
  return llvm::filter_to_vector(parts, llvm::IsaPred<BlockArgument>);
}

std::optional<double> matchFloat(Value value) {
  FloatAttr number;
  if (matchPattern(value, m_Constant(&number)))
    return number.getValueAsDouble();
  return std::nullopt;
}

Value skipExtensions(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

} // namespace heddle::online
