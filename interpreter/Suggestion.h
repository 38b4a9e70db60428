// The remedy for a name that is not known.

#ifndef HEDDLE_INTERPRETER_SUGGESTION_H
#define HEDDLE_INTERPRETER_SUGGESTION_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringExtras.h"

namespace heddle::interpreter {

/// The end of a message: the closest of the `known` names if one is close, and
/// else all of them, if they are few.
inline std::string suggest(llvm::StringRef name,
                           llvm::ArrayRef<std::string> known) {
  if (known.empty())
    return "";
  auto getDistance = [&](llvm::StringRef other) {
    return name.edit_distance_insensitive(other);
  };
  const std::string &closest =
      *llvm::min_element(known, [&](llvm::StringRef a, llvm::StringRef b) {
        return getDistance(a) < getDistance(b);
      });
  if (getDistance(closest) <= (closest.size() + 1) / 3)
    return "; did you mean '" + closest + "'?";
  if (known.size() > 32)
    return "; the closest is '" + closest + "'";
  return "; choose from " + llvm::join(known, ", ");
}

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_SUGGESTION_H
