#include "interpreter/UnknownOps.h"

#include "spelling/Suggestion.h"

#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {

std::string suggestOp(StringRef name, MLIRContext &context) {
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

LogicalResult explainUnknownOp(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  SmallVector<StringRef> match;
  if (!llvm::Regex("^(Dialect .* not found for )?custom op '([^']*)'( is "
                   "unknown)?")
           .match(message, &match) ||
      (match[1].empty() && match[3].empty()))
    return failure();
  Location place = diagnostic.getLocation();
  emitError(place) << "unknown op '" << match[2] << "'"
                   << suggestOp(match[2], *place.getContext());
  return success();
}

} // namespace heddle::interpreter
