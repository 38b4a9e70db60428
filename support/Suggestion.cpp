#include "support/Suggestion.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace heddle {

static constexpr size_t kMostListed = 48;

static bool isSameLetter(unsigned char lhs, unsigned char rhs) {
  return std::tolower(lhs) == std::tolower(rhs);
}

/// A slip adds, drops or replaces a letter, or swaps two neighbours.
static size_t countSlips(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1), above = row, twoAbove = row;
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < from.size(); ++i) {
    twoAbove.swap(above);
    above.swap(row);
    row[0] = i + 1;
    for (size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({above[j] + !isSameLetter(from[i], to[j]),
                             above[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && isSameLetter(from[i], to[j - 1]) &&
          isSameLetter(from[i - 1], to[j]))
        row[j + 1] = std::min(row[j + 1], twoAbove[j - 1] + 1);
    }
  }
  return row.back();
}

static const std::string &findClosest(std::string_view name,
                                      std::span<const std::string> known) {
  return *std::ranges::min_element(known, {}, [&](const std::string &other) {
    return countSlips(name, other);
  });
}

const std::string *findClose(std::string_view name,
                             std::span<const std::string> known) {
  if (known.empty())
    return nullptr;
  const std::string &closest = findClosest(name, known);
  return countSlips(name, closest) <= (closest.size() + 1) / 3 ? &closest
                                                               : nullptr;
}

std::string suggestClose(std::string_view name,
                         std::span<const std::string> known) {
  const std::string *close = findClose(name, known);
  return close ? "; did you mean '" + *close + "'?" : "";
}

std::string suggest(std::string_view name, std::span<const std::string> known) {
  std::string text = suggestClose(name, known);
  if (!text.empty())
    return text;
  if (known.size() > kMostListed)
    return "; the closest is '" + findClosest(name, known) + "'";
  for (const std::string &other : known)
    text += (text.empty() ? "; choose from " : ", ") + other;
  return text;
}

} // namespace heddle
