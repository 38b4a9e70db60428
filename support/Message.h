// Putting the runtime's messages together.

#ifndef HEDDLE_SUPPORT_MESSAGE_H
#define HEDDLE_SUPPORT_MESSAGE_H

#include "support/Error.h"

#include <sstream>
#include <string>

namespace heddle::runtime {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return std::move(text).str();
}

/// Throws an `Error`.
template <typename... Parts>
[[noreturn]] void fail(const Parts &...parts) {
  throw Error(concat(parts...));
}

template <typename Range>
std::string join(const Range &items, std::string_view separator = ", ") {
  std::ostringstream text;
  std::string_view before;
  for (const auto &item : items) {
    text << before << item;
    before = separator;
  }
  return std::move(text).str();
}

/// "[2, 3]", for shapes and coordinates.
template <typename Range>
std::string formatList(const Range &items) {
  return concat("[", join(items), "]");
}

/// "1 input", "2 inputs".
inline std::string formatCount(size_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

} // namespace heddle::runtime

#endif // HEDDLE_SUPPORT_MESSAGE_H
