// Follows the brackets of MLIR's text, for what must be known before parsing.

#ifndef HEDDLE_INTERPRETER_BRACKETS_H
#define HEDDLE_INTERPRETER_BRACKETS_H

#include "llvm/ADT/StringRef.h"

namespace heddle::interpreter {

/// The first position outside comments and strings at which
/// `accepts(position, depth)` holds, or `npos`. The depth counts the brackets
/// that are open, with one that opens at that position.
template <typename Predicate>
size_t findInCode(llvm::StringRef text, Predicate accepts) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    llvm::StringRef rest = text.drop_front(at);
    if (rest.starts_with("//")) {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (rest.starts_with("\"")) {
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    } else if (rest.starts_with("->") || rest.starts_with("<=") ||
               rest.starts_with(">=")) {
      ++at;
    } else {
      if (llvm::StringRef("([{<").contains(rest.front()))
        ++depth;
      else if (llvm::StringRef(")]}>").contains(rest.front()))
        depth = std::max(depth - 1, 0);
      if (accepts(at, depth))
        return at;
    }
  }
  return llvm::StringRef::npos;
}

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_BRACKETS_H
