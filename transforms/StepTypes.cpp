#include "transforms/StepTypes.h"

#include "mlir/Dialect/Transform/IR/TransformTypes.h"

using namespace mlir;

namespace heddle {

/// The type of a value that the parser has seen, or null.
///
/// The parser has no way to ask. But it refuses a use with the wrong type, and
/// the last argument of that diagnostic is the right one.
static Type findType(OpAsmParser &parser, const StepTypes::Operand &operand) {
  Type found;
  ScopedDiagnosticHandler listener(
      parser.getContext(), [&](Diagnostic &refusal) {
        for (const DiagnosticArgument &argument : refusal.getArguments())
          if (argument.getKind() ==
              DiagnosticArgument::DiagnosticArgumentKind::Type)
            found = argument.getAsType();
      });
  SmallVector<Value> unused;
  std::ignore =
      parser.resolveOperand(operand, parser.getBuilder().getNoneType(), unused);
  return found;
}

void StepTypes::assign(ArrayRef<Variable> variables, ArrayRef<Type> types) {
  for (const Variable &variable : variables) {
    if (auto *list = dyn_cast<SmallVectorImpl<Type> *>(variable.types))
      llvm::append_range(*list, types.take_front(variable.count));
    else if (variable.count > 0)
      *cast<Type *>(variable.types) = types.front();
    types = types.drop_front(variable.count);
  }
}

size_t StepTypes::fitResults(size_t count) {
  if (results.empty() || isa<Type *>(results.back().types))
    return results.size();
  size_t others = results.size() - 1;
  results.back().count = std::max(count, others) - others;
  return others + results.back().count;
}

ParseResult StepTypes::parseWritten(OpAsmParser &parser) {
  SMLoc place = parser.getCurrentLocation();
  SmallVector<Type> operandTypes;
  ArrayRef<Type> resultTypes;
  if (results.empty()) {
    if (parser.parseTypeList(operandTypes))
      return failure();
  } else {
    FunctionType type;
    if (parser.parseType(type))
      return failure();
    llvm::append_range(operandTypes, type.getInputs());
    resultTypes = type.getResults();
  }

  auto check = [&](StringRef noun, size_t needed, size_t given) -> ParseResult {
    if (needed == given)
      return success();
    return parser.emitError(place)
           << "needs a type for each " << noun << ", so " << needed
           << ", but has " << given << "; the types may also be left out";
  };
  if (check("operand", operands.size(), operandTypes.size()) ||
      check("result", fitResults(resultTypes.size()), resultTypes.size()))
    return failure();
  assign(inputs, operandTypes);
  assign(results, resultTypes);
  return success();
}

ParseResult StepTypes::infer(OpAsmParser &parser) {
  SmallVector<Type> types;
  for (const Operand &operand : operands)
    if (!types.emplace_back(findType(parser, operand)))
      return parser.emitError(operand.location)
             << "uses " << operand.name
             << (operand.number ? "#" + std::to_string(operand.number) : "")
             << ", which no earlier step defines";
  assign(inputs, types);

  Builder &builder = parser.getBuilder();
  Type result = builder.getType<transform::AnyOpType>();
  if (resultKind == Params)
    result = builder.getType<transform::ParamType>(builder.getI64Type());
  types.assign(fitResults(parser.getNumResults()), result);
  assign(results, types);
  return success();
}

ParseResult StepTypes::parse(OpAsmParser &parser) {
  return succeeded(parser.parseOptionalColon()) ? parseWritten(parser)
                                                : infer(parser);
}

void StepTypes::print(OpAsmPrinter &printer, Operation *step) {
  printer << ": ";
  if (step->hasTrait<OpTrait::ZeroResults>())
    printer << step->getOperandTypes();
  else
    printer.printFunctionalType(step);
}

} // namespace heddle
