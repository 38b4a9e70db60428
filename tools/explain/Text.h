// How a user's names and strings enter a report.

#ifndef HEDDLE_TOOLS_EXPLAIN_TEXT_H
#define HEDDLE_TOOLS_EXPLAIN_TEXT_H

#include "llvm/Support/JSON.h"

namespace heddle::explain {

/// Any bytes as a JSON string, cut short if nobody would read them all.
inline llvm::json::Value toText(llvm::StringRef bytes,
                                size_t mostBytes = 1000) {
  std::string text = bytes.take_front(mostBytes).str();
  if (!llvm::json::isUTF8(text))
    text = llvm::json::fixUTF8(text);
  return bytes.size() > mostBytes ? text + " …" : text;
}

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_TEXT_H
