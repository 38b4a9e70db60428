// The pieces of C that generated code is made of.
//
// Text from a user's file reaches C only through `toIdentifier` or `quote`, so
// that it cannot end a string or a comment, or mean anything to a compiler.

#ifndef HEDDLE_RUNTIME_EMBED_SYNTAX_H
#define HEDDLE_RUNTIME_EMBED_SYNTAX_H

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::embed {

/// Writes each byte that an identifier cannot hold in hexadecimal, so that
/// names stay apart: "a.b" is `a_2eb`. One that would not start with a letter
/// starts with "heddle_".
std::string toIdentifier(std::string_view name);

/// A string literal of printable ASCII, with no trigraph.
std::string quote(std::string_view text);

/// Writes the bytes as adjacent literals, each on a new, indented line. Text
/// keeps its own lines.
void writeLiterals(std::ostream &out, std::string_view bytes, bool isText);

/// A call or an initializer, which breaks into lines where it must:
///
///     {"min(", {"a", "b"}, ")"}     min(a, b)     min(
///                                                     a,
///                                                     b)
struct Phrase {
  Phrase(std::string word) : open(std::move(word)) {}
  Phrase(const char *word) : open(word) {}
  Phrase(std::string open, std::vector<Phrase> items, std::string close)
      : open(std::move(open)), items(std::move(items)),
        close(std::move(close)) {}

  /// On one line, however long.
  std::string flatten() const;
  /// Each line starts with at least that many spaces. The last has no end.
  std::string print(size_t indent) const;

  std::string open;
  std::vector<Phrase> items;
  std::string close;
};

/// `.name = value`
Phrase field(std::string_view name, Phrase value);

} // namespace heddle::embed

#endif // HEDDLE_RUNTIME_EMBED_SYNTAX_H
