// Numbers in names and on command lines.

#ifndef HEDDLE_SUPPORT_PARSEINTEGER_H
#define HEDDLE_SUPPORT_PARSEINTEGER_H

#include <charconv>
#include <optional>
#include <string_view>

namespace heddle::runtime {

/// Nothing unless all of `text` is one decimal number that fits.
template <typename Integer>
std::optional<Integer> parseInteger(std::string_view text) {
  Integer number = 0;
  const char *first = text.data(), *last = first + text.size();
  auto [end, error] = std::from_chars(first, last, number);
  if (error != std::errc() || end != last)
    return std::nullopt;
  return number;
}

} // namespace heddle::runtime

#endif // HEDDLE_SUPPORT_PARSEINTEGER_H
