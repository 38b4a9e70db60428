// Many of upstream's steps say no more than "failed to apply". This says what
// each of those needs.

#ifndef HEDDLE_INTERPRETER_REQUIREMENTS_H
#define HEDDLE_INTERPRETER_REQUIREMENTS_H

#include "llvm/ADT/StringRef.h"

namespace heddle::interpreter {

/// What follows "it needs", for an op such as "transform.loop.peel". May be
/// empty.
llvm::StringRef getRequirement(llvm::StringRef step);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_REQUIREMENTS_H
