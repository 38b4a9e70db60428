#include "tools/explain/Payloads.h"

#include "tools/explain/Text.h"

using namespace mlir;
namespace json = llvm::json;

namespace heddle::explain {

json::Value Payloads::update(ModuleOp payload) {
  OperationFingerPrint now(payload);
  if (!fingerprint || *fingerprint != now) {
    fingerprint = now;
    ops.clear();
    values.clear();
    places.clear();
    payload.walk([&](Operation *op) {
      ops.insert(op);
      values.insert_range(op->getResults());
    });
    payload.walk(
        [&](Block *block) { values.insert_range(block->getArguments()); });
    if (linesLeft >= 0)
      print(payload);
  }
  return linesLeft < 0 ? json::Value(nullptr) : std::ssize(versions) - 1;
}

void Payloads::print(ModuleOp payload) {
  constexpr int64_t kMostElements = 16, kMostResourceBytes = 64;
  AsmState state(payload,
                 OpPrintingFlags()
                     .elideLargeElementsAttrs(kMostElements)
                     .elideLargeResourceString(kMostResourceBytes),
                 &places);
  std::string text;
  llvm::raw_string_ostream out(text);
  payload->print(out, state);

  std::vector<int64_t> version;
  for (StringRef line : llvm::split(StringRef(text).rtrim('\n'), '\n')) {
    auto [entry, isNew] = numbers.try_emplace(line, lines.size());
    if (isNew)
      lines.push_back(toText(line));
    version.push_back(entry->second);
    // A new line takes the room of many numbers.
    linesLeft -= isNew ? 20 : 1;
  }
  if (versions.empty() || version != versions.back())
    versions.push_back(std::move(version));
}

void Payloads::addTo(json::Object &report) const {
  report["lines"] = json::Array(lines);
  report["payloads"] = versions;
}

} // namespace heddle::explain
