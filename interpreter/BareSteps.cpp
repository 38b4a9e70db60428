#include "interpreter/BareSteps.h"

#include "interpreter/Brackets.h"
#include "interpreter/Link.h"

#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {

/// Whether the text starts with a transform op that needs a sequence round it.
static bool startsStep(StringRef text) {
  // The names of its results.
  if (text.starts_with("%")) {
    text = text.drop_while([](char letter) {
      return llvm::isAlnum(letter) || llvm::isSpace(letter) ||
             StringRef("%$._-:,").contains(letter);
    });
    if (!text.consume_front("="))
      return false;
  }
  StringRef name = text.ltrim().take_while([](char letter) {
    return llvm::isAlnum(letter) || letter == '_' || letter == '.';
  });
  return name.consume_front("transform.") &&
         !llvm::is_contained(
             {"named_sequence", "sequence", "with_pdl_patterns"}, name);
}

static bool startsDefinition(StringRef text) {
  static const llvm::Regex definition(
      R"(^(func\.func|module|transform\.named_sequence|[!#][^ ]+ *=))");
  return definition.match(text);
}

/// Where the first line outside all brackets starts that `accepts` takes.
static size_t findLine(StringRef text, bool (*accepts)(StringRef)) {
  // Enough for the names of a step's results, where a constant has gigabytes.
  constexpr size_t kLongestStart = 4096;
  return findInCode(text, [&](size_t at, int depth) {
    return depth == 0 && (at == 0 || text[at - 1] == '\n') &&
           accepts(text.substr(at, kLongestStart).ltrim(" \t"));
  });
}

BareSteps::BareSteps(StringRef text, StringRef fileName, size_t start,
                     size_t end)
    : before(text.take_front(start)), steps(text.slice(start, end)),
      after(text.substr(end)), fileName(fileName),
      linesBefore(before.count('\n')) {
  steps.consume_back("\n");
  stepLines = steps.count('\n') + 1;
}

std::optional<BareSteps> BareSteps::find(StringRef text, StringRef fileName) {
  size_t start = findLine(text, startsStep);
  if (start == StringRef::npos)
    return std::nullopt;
  StringRef rest = text.drop_front(start);
  return BareSteps(text, fileName, start,
                   start +
                       std::min(findLine(rest, startsDefinition), rest.size()));
}

std::string BareSteps::wrap() const {
  bool hasYield = findInCode(steps, [&](size_t at, int depth) {
                    return depth == 0 &&
                           steps.drop_front(at).starts_with("transform.yield");
                  }) != StringRef::npos;
  return (before +
          "transform.named_sequence @__transform_main(%root: !transform.any_op "
          "{transform.readonly}) {\n" +
          steps + (hasYield ? "\n" : "\n\"transform.yield\"() : () -> () ") +
          "}\n" + after)
      .str();
}

Location BareSteps::moveBack(Location place) const {
  auto at = dyn_cast<FileLineColLoc>(place);
  if (!at || at.getFilename() != fileName || at.getLine() <= linesBefore)
    return place;
  auto [opening, closing] = getAddedLines();
  unsigned line = at.getLine() - 1;
  // What is on an added line goes to the start of the nearest step.
  if (line == opening || line == closing)
    return FileLineColLoc::get(at.getFilename(),
                               line == opening ? line + 1 : line - 1, 1);
  return FileLineColLoc::get(at.getFilename(), line > closing ? line - 1 : line,
                             at.getColumn());
}

void BareSteps::moveBack(Diagnostic &diagnostic) const {
  Diagnostic moved(moveBack(diagnostic.getLocation()),
                   diagnostic.getSeverity());
  moved << diagnostic.str();
  for (const Diagnostic &note : diagnostic.getNotes())
    moved.attachNote(moveBack(note.getLocation())) << note.str();
  diagnostic = std::move(moved);
}

LogicalResult BareSteps::finish(Block &parsed) const {
  parsed.walk([&](Operation *op) {
    op->setLoc(moveBack(op->getLoc()));
    for (Region &region : op->getRegions())
      for (BlockArgument argument : region.getArguments())
        argument.setLoc(moveBack(argument.getLoc()));
  });
  for (auto module : parsed.getOps<ModuleOp>())
    if (transform::NamedSequenceOp other = findEntry(module)) {
      InFlightDiagnostic error = emitError(
          FileLineColLoc::get(module.getContext(), fileName, linesBefore + 1,
                              1),
          "steps outside any sequence are the entry point, but this file has "
          "one already; move them into it");
      error.attachNote(other.getLoc()) << "defined here";
      return error;
    }
  return success();
}

} // namespace heddle::interpreter
