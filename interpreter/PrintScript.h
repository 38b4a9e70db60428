// Prints a linked script as a file to edit and to run again.

#ifndef HEDDLE_INTERPRETER_PRINTSCRIPT_H
#define HEDDLE_INTERPRETER_PRINTSCRIPT_H

#include "interpreter/Sources.h"

namespace heddle::interpreter {

/// Handles keep the names that their author gave them.
void printScript(mlir::ModuleOp script, const Sources &sources,
                 llvm::raw_ostream &out);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_PRINTSCRIPT_H
