// The types after a step, which may be left out. These two lines are one op:
//
//     %step, %k = transform.heddle.tile_k %tile %depth
//     %step, %k = transform.heddle.tile_k %tile %depth : (!op, !n) -> (!op,
//     !op)
//
// Without them, each operand has the type of its definition, and each result is
// a `!transform.any_op` or a `!transform.param<i64>`. They are always printed,
// so that the releases that need them can read what this one writes.

#ifndef HEDDLE_TRANSFORMS_STEPTYPES_H
#define HEDDLE_TRANSFORMS_STEPTYPES_H

#include "mlir/IR/OpImplementation.h"

namespace heddle {

/// Parses a step's types into the variables of its generated parser.
class StepTypes {
public:
  enum ResultKind { Handles, Params };
  using Operand = mlir::OpAsmParser::UnresolvedOperand;

  /// Takes each operand with the variable for its type and then, if there are
  /// results, their kind and their variables. Only the last may be variadic.
  template <typename Operands, typename Types, typename... Rest>
  void add(const Operands &group, Types &types, Rest &&...rest) {
    size_t before = operands.size();
    if constexpr (std::is_same_v<Operands, Operand>)
      operands.push_back(group);
    else if constexpr (!std::is_same_v<Operands, std::optional<Operand>>)
      llvm::append_range(operands, group);
    else if (group)
      operands.push_back(*group);
    inputs.push_back({&types, operands.size() - before});
    if constexpr (sizeof...(rest) > 0)
      add(rest...);
  }
  template <typename Types, typename... Rest>
  void add(ResultKind kind, Types &types, Rest &&...rest) {
    resultKind = kind;
    results.push_back({&types, 1});
    if constexpr (sizeof...(rest) > 0)
      add(kind, rest...);
  }

  mlir::ParseResult parse(mlir::OpAsmParser &parser);

  static void print(mlir::OpAsmPrinter &printer, mlir::Operation *step);

private:
  /// A variable for the types of one operand or result, and how many it takes.
  struct Variable {
    llvm::PointerUnion<mlir::Type *, llvm::SmallVectorImpl<mlir::Type> *> types;
    size_t count;
  };

  /// Lets a variadic result take what the others leave of `count`. Returns how
  /// many results that makes.
  size_t fitResults(size_t count);
  mlir::ParseResult parseWritten(mlir::OpAsmParser &parser);
  mlir::ParseResult infer(mlir::OpAsmParser &parser);
  static void assign(llvm::ArrayRef<Variable> variables,
                     llvm::ArrayRef<mlir::Type> types);

  llvm::SmallVector<Operand> operands;
  llvm::SmallVector<Variable> inputs, results;
  ResultKind resultKind = Handles;
};

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_STEPTYPES_H
