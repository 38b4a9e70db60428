// What can be told of a linked script without a payload.

#ifndef HEDDLE_INTERPRETER_SCRIPTCHECKS_H
#define HEDDLE_INTERPRETER_SCRIPTCHECKS_H

#include "interpreter/Sources.h"

namespace heddle::interpreter {

/// Checks the structure that upstream's verifier takes for granted, runs that
/// verifier, and then looks for handles that are used after they are consumed.
mlir::LogicalResult checkScript(mlir::ModuleOp script, const Sources &sources);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_SCRIPTCHECKS_H
