#include "runtime/embed/Syntax.h"

#include <algorithm>
#include <ostream>

namespace heddle::embed {

static constexpr size_t kColumns = 80;

static bool isLetter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }
static bool isDigit(char c) { return c >= '0' && c <= '9'; }

std::string toIdentifier(std::string_view name) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string identifier = !name.empty() && isLetter(name[0]) ? "" : "heddle_";
  for (unsigned char c : name) {
    if (isLetter(c) || isDigit(c) || c == '_')
      identifier += c;
    else
      identifier += {'_', kHex[c / 16], kHex[c % 16]};
  }
  return identifier;
}

/// Writes at most four characters for the first of `bytes`, and returns their
/// end.
static char *escapeFirst(char *out, std::string_view bytes) {
  unsigned char c = bytes[0];
  bool isPrintable = c >= ' ' && c <= '~';
  if (!isPrintable || c == '"' || c == '\\' || c == '?')
    *out++ = '\\';
  if (isPrintable || c == '\n' || c == '\t') {
    *out++ = c == '\n' ? 'n' : c == '\t' ? 't' : c;
    return out;
  }
  // A digit that follows would join an octal escape of fewer than three.
  bool isFull = bytes.size() > 1 && isDigit(bytes[1]);
  if (isFull || c >= 64)
    *out++ = '0' + c / 64;
  if (isFull || c >= 8)
    *out++ = '0' + c / 8 % 8;
  *out++ = '0' + c % 8;
  return out;
}

std::string quote(std::string_view text) {
  std::string literal = "\"";
  for (char escape[4]; !text.empty(); text.remove_prefix(1))
    literal.append(escape, escapeFirst(escape, text));
  return literal + '"';
}

void writeLiterals(std::ostream &out, std::string_view bytes, bool isText) {
  constexpr std::string_view kStart = "\n    \"";
  constexpr size_t kTextColumns = 160, kSlack = 6;
  char line[kTextColumns + kSlack];
  char *first = std::ranges::copy(kStart, line).out;
  const char *limit = line + (isText ? kTextColumns : kColumns) - kSlack;
  do {
    char *end = first;
    for (bool ends = false; !ends && !bytes.empty(); bytes.remove_prefix(1)) {
      end = escapeFirst(end, bytes);
      ends = end > limit || (isText && bytes[0] == '\n');
    }
    *end++ = '"';
    out.write(line, end - line);
  } while (!bytes.empty());
}

std::string Phrase::flatten() const {
  std::string text = open;
  for (const Phrase &item : items)
    text += (&item == items.data() ? "" : ", ") + item.flatten();
  return text + close;
}

std::string Phrase::print(size_t indent) const {
  // Leaves room for the brackets that close after it.
  constexpr size_t kWidth = kColumns - 2;
  std::string margin(indent, ' '), flat = flatten();
  if (items.empty() || indent + flat.size() <= kWidth)
    return margin + flat;

  // Neighbouring words share a line, as long as they fit.
  std::string text = margin + open;
  size_t column = kWidth;
  // A bare brace shares its line with the first item.
  bool hugs = open == "{";
  for (const Phrase &item : items) {
    bool isWord = item.items.empty() && open.ends_with('{');
    std::string lines = item.print(indent + (hugs ? 1 : 4));
    size_t length = item.open.size() + 2;
    bool isFirst = &item == items.data();
    if (!isFirst)
      text += ',';
    if (isWord && column + length <= kWidth) {
      text += ' ' + item.open;
      column += length;
    } else {
      text += hugs && isFirst ? lines.substr(indent + 1) : '\n' + lines;
      column = isWord ? lines.size() : kWidth;
    }
  }
  return text + close;
}

Phrase field(std::string_view name, Phrase value) {
  value.open = '.' + std::string(name) + " = " + value.open;
  return value;
}

} // namespace heddle::embed
