#include "tools/explain/Page.h"

namespace heddle::explain {

// kMarkup, kStyle and kCode.
#include "tools/explain/Page.inc"

/// JSON has a `<` only inside strings, where an escape means the same.
static std::string escapeForScriptElement(std::string_view json) {
  std::string text;
  for (char c : json)
    text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

std::string makePage(std::string_view report) {
  std::string page = kMarkup;
  auto fill = [&](std::string_view mark, const std::string &contents) {
    page.replace(page.find(mark), mark.size(), contents);
  };
  fill("/* STYLE */", kStyle);
  fill("/* CODE */", kCode);
  // Last, so that no mark is looked for in the user's text.
  fill("/* REPORT */", escapeForScriptElement(report));
  return page;
}

} // namespace heddle::explain
