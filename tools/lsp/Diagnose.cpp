// Reads a document as the compiler would, and collects what that reports.

#include "tools/lsp/Answers.h"

#include "interpreter/Knobs.h"
#include "interpreter/Payload.h"

using namespace mlir;
namespace json = llvm::json;

namespace heddle::lsp {

/// The word at a diagnostic's place. One in another file, such as a library,
/// goes to the top of this one, and says where it is.
static std::pair<llvm::lsp::Range, std::string> place(const Document &document,
                                                      Diagnostic &diagnostic) {
  std::string message = json::fixUTF8(diagnostic.str());
  auto at = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  if (at && at.getFilename() == document.uri.file())
    return {document.getWord(at).range, message};
  return {{}, at ? interpreter::formatPlace(at) + ": " + message : message};
}

static json::Object convert(const Document &document, Diagnostic &diagnostic) {
  json::Array notes;
  for (Diagnostic &note : diagnostic.getNotes()) {
    auto [range, message] = place(document, note);
    notes.push_back(json::Object{
        {"location", json::Object{{"uri", document.uri}, {"range", range}}},
        {"message", message}});
  }
  using Severity = llvm::lsp::DiagnosticSeverity;
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  auto [range, message] = place(document, diagnostic);
  return json::Object{
      {"range", range},
      {"severity", int(isError ? Severity::Error : Severity::Warning)},
      {"source", "heddle"},
      {"message", message},
      {"relatedInformation", std::move(notes)}};
}

static void check(const Document &document) {
  interpreter::Sources sources(document.context);
  OwningOpRef<ModuleOp> file =
      sources.parse({document.text, document.uri.file()});
  if (!file)
    return;
  bool hasPayload =
      file->walk([](func::FuncOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  OwningOpRef<ModuleOp> script =
      hasPayload ? interpreter::separateScript(file) : std::move(file);
  if (script)
    script =
        interpreter::linkWhole(std::move(script), document.libraries, sources);
  if (script)
    std::ignore = interpreter::setKnobs(*script, {});
}

json::Value diagnose(const Document &document) {
  json::Array found;
  ScopedDiagnosticHandler collector(
      &document.context, [&](Diagnostic &diagnostic) {
        found.push_back(convert(document, diagnostic));
      });
  check(document);
  return found;
}

} // namespace heddle::lsp
