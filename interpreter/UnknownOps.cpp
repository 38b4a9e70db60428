#include "interpreter/UnknownOps.h"

#include "interpreter/ForeignOps.h"
#include "support/Suggestion.h"

#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {

std::string suggestOp(StringRef name, MLIRContext &context) {
  if (std::optional<std::string> foreign = explainForeign(name))
    return ": " + *foreign;
  // Long names that begin alike are all close, so only last words are compared.
  StringRef word = name.drop_front(name.rfind('.') + 1);
  StringRef family = name.drop_back(word.size());
  std::vector<std::string> siblings, namesakes;
  for (RegisteredOperationName op : context.getRegisteredOperations()) {
    StringRef other = op.getStringRef(), itsWord = other.rsplit('.').second;
    if (other.drop_back(itsWord.size()) == family)
      siblings.push_back(itsWord.str());
    else if (itsWord == word)
      namesakes.push_back(other.str());
  }
  llvm::sort(siblings);
  llvm::sort(namesakes);
  if (const std::string *close = findClose(word, siblings))
    return "; did you mean '" + family.str() + *close + "'?";
  if (!namesakes.empty())
    return "; did you mean '" + llvm::join(namesakes, "' or '") + "'?";
  return suggest(word, siblings);
}

/// The name, with its dialect's name corrected if that makes an op of it.
static std::string correctDialect(StringRef name, MLIRContext &context) {
  auto [dialect, rest] = name.split('.');
  auto known = llvm::to_vector_of<std::string>(context.getAvailableDialects());
  const std::string *close = findClose(dialect, known);
  if (!close || !context.getOrLoadDialect(*close))
    return "";
  std::string corrected = *close + "." + rest.str();
  return context.isOperationRegistered(corrected) ? corrected : "";
}

static std::string explainOp(StringRef name, MLIRContext &context) {
  if (std::optional<std::string> foreign = explainForeign(name))
    return *foreign;
  std::string unknown = "unknown op '" + name.str() + "'";
  StringRef dialect = name.split('.').first;
  if (dialect == name || context.getOrLoadDialect(dialect))
    return unknown + suggestOp(name, context);
  if (std::string corrected = correctDialect(name, context); !corrected.empty())
    return unknown + "; did you mean '" + corrected + "'?";
  return unknown + ": MLIR 22 has no dialect '" + dialect.str() +
         "'; lower it to linalg first, with the tools of the project that "
         "defines it";
}

/// The first group of the first pattern that matches, or nothing.
static StringRef findName(StringRef text, ArrayRef<StringRef> patterns) {
  SmallVector<StringRef> match;
  for (StringRef pattern : patterns)
    if (llvm::Regex(pattern).match(text, &match))
      return match[1];
  return "";
}

/// The error for an op in generic form does not name it, but points just past
/// its name.
static StringRef findQuotedBefore(Location place, llvm::SourceMgr &text) {
  auto position = dyn_cast<FileLineColLoc>(place);
  if (!position || text.getNumBuffers() == 0)
    return "";
  const char *start =
      text.FindLocForLineAndColumn(1, position.getLine(), 1).getPointer();
  return start ? findName(StringRef(start, position.getColumn() - 1),
                          {"\"([^\"]+)\" *$"})
               : "";
}

LogicalResult explainUnknownOp(Diagnostic &diagnostic, llvm::SourceMgr &text) {
  std::string message = diagnostic.str();
  Location place = diagnostic.getLocation();
  StringRef op =
      StringRef(message).starts_with("operation being parsed with an unreg")
          ? findQuotedBefore(place, text)
          : findName(message, {"^Dialect .* not found for custom op '([^']*)'",
                               "^custom op '([^']*)' is unknown"});
  if (!op.empty()) {
    emitError(place, explainOp(op, *place.getContext()));
    return success();
  }
  // A type or an attribute may come before the first op, and bytecode begins
  // with its dialects.
  std::optional<std::string> foreign = explainForeign(findName(
      message, {"^`?[!#]\"([^\"]*)\".* created with unregistered dialect",
                "^dialect '([^']*)' is unknown"}));
  if (foreign)
    emitError(place, *foreign);
  return success(foreign.has_value());
}

LogicalResult refuseUnknownOps(Block &parsed) {
  WalkResult walk = parsed.walk([](Operation *op) -> WalkResult {
    Dialect *dialect = op->getDialect();
    if (op->isRegistered() || !dialect || dialect->allowsUnknownOperations())
      return WalkResult::advance();
    return emitError(op->getLoc(), explainOp(op->getName().getStringRef(),
                                             *op->getContext()));
  });
  return failure(walk.wasInterrupted());
}

} // namespace heddle::interpreter
