#include "tools/explain/Listing.h"

using namespace mlir;
namespace json = llvm::json;

namespace heddle::explain {

static constexpr size_t kMostMessageBytes = 8000;

static json::Array getLines(StringRef name, const llvm::SourceMgr &manager) {
  json::Array lines;
  for (unsigned id = 1; id <= manager.getNumBuffers() && lines.empty(); ++id)
    if (const llvm::MemoryBuffer *file = manager.getMemoryBuffer(id);
        file->getBufferIdentifier() == name)
      for (StringRef line : llvm::split(file->getBuffer(), '\n'))
        lines.push_back(toText(line.rtrim('\r')));
  return lines;
}

json::Value Listing::getPlace(Location location,
                              interpreter::Sources &sources) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return nullptr;
  StringRef name = place.getFilename();
  auto [entry, isNew] = positions.try_emplace(name, files.size());
  if (isNew)
    files.push_back(
        json::Object{{"name", toText(name)},
                     {"lines", getLines(name, sources.getManager())}});
  return json::Object{{"file", int64_t(entry->second)},
                      {"line", place.getLine()},
                      {"column", place.getColumn()}};
}

void Listing::add(const Diagnostic &diagnostic, interpreter::Sources &sources) {
  auto describe = [&](const Diagnostic &part) {
    return json::Object{{"message", toText(part.str(), kMostMessageBytes)},
                        {"place", getPlace(part.getLocation(), sources)}};
  };
  json::Object entry = describe(diagnostic);
  DiagnosticSeverity severity = diagnostic.getSeverity();
  entry["severity"] = severity == DiagnosticSeverity::Error     ? "error"
                      : severity == DiagnosticSeverity::Warning ? "warning"
                                                                : "remark";
  json::Array notes;
  for (const Diagnostic &note : diagnostic.getNotes())
    notes.push_back(describe(note));
  entry["notes"] = std::move(notes);
  diagnostics.push_back(std::move(entry));
}

void Listing::addError(StringRef message) {
  diagnostics.push_back(
      json::Object{{"message", toText(message, kMostMessageBytes)},
                   {"place", nullptr},
                   {"severity", "error"},
                   {"notes", json::Array()}});
}

json::Value Listing::getPlaceOfFirstError() const {
  for (const json::Value &diagnostic : diagnostics)
    if (diagnostic.getAsObject()->getString("severity") == "error")
      return *diagnostic.getAsObject()->get("place");
  return nullptr;
}

void Listing::addTo(json::Object &report) const {
  report["files"] = json::Array(files);
  report["diagnostics"] = json::Array(diagnostics);
}

} // namespace heddle::explain
