// A file may have a run of bare steps, which are then its entry point:
//
//     %mm = transform.heddle.match_contraction in %root
//     %tile, %grid = transform.heddle.tile_to_blocks %mm [64, 64]
//
// MLIR's parser is given the text with one more line before the steps, which
// opens `@__transform_main(%root)`, and one after, which closes it. Every place
// that the parser reports is then moved back to where the author wrote it.

#ifndef HEDDLE_INTERPRETER_BARESTEPS_H
#define HEDDLE_INTERPRETER_BARESTEPS_H

#include "mlir/IR/Block.h"
#include "mlir/IR/Diagnostics.h"

namespace heddle::interpreter {

class BareSteps {
public:
  /// Nothing unless a line outside all brackets starts a step. The steps go on
  /// until a function, a module, a sequence or an alias is defined.
  static std::optional<BareSteps> find(llvm::StringRef text,
                                       llvm::StringRef fileName);

  /// The text, with the steps in a sequence.
  std::string wrap() const;
  /// The two lines that `wrap` adds, counted from 0 in the wrapped text.
  std::array<unsigned, 2> getAddedLines() const {
    return {linesBefore, linesBefore + 1 + stepLines};
  }

  /// Moves a diagnostic about the wrapped text back to the author's.
  void moveBack(mlir::Diagnostic &diagnostic) const;
  /// Does the same for what was parsed. Fails with a diagnostic if the
  /// file has another entry point.
  mlir::LogicalResult finish(mlir::Block &parsed) const;

private:
  BareSteps(llvm::StringRef text, llvm::StringRef fileName, size_t start,
            size_t end);

  mlir::Location moveBack(mlir::Location place) const;

  llvm::StringRef before, steps, after, fileName;
  unsigned linesBefore, stepLines;
};

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_BARESTEPS_H
