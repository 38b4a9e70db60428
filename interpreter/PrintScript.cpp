// MLIR's printer takes names only from ops themselves. So the script is printed
// with a unique name for each value, and those are then replaced in the text.

#include "interpreter/PrintScript.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {
namespace {

class Renamer {
public:
  Renamer(AsmState &state, const Sources &sources)
      : state(state), sources(sources) {}

  void nameValuesIn(Operation &sequence);
  void print(StringRef text, raw_ostream &out) const;

private:
  std::string name(Value value);
  std::string getPrintedName(Value value) const;

  AsmState &state;
  const Sources &sources;
  llvm::StringSet<> taken;
  llvm::StringMap<std::string> replacements;
};

std::string Renamer::getPrintedName(Value value) const {
  std::string text;
  llvm::raw_string_ostream out(text);
  value.printAsOperand(out, state);
  return text;
}

std::string Renamer::name(Value value) {
  StringRef given = sources.getName(value);
  // A name that starts with a digit can have no suffix.
  std::string stem =
      given.size() < 2 || llvm::isDigit(given[1]) ? "%handle" : given.str();
  std::string unique = stem;
  for (int suffix = 2; !taken.insert(unique).second; ++suffix)
    unique = stem + "_" + std::to_string(suffix);
  return replacements[getPrintedName(value)] = unique;
}

void Renamer::nameValuesIn(Operation &sequence) {
  taken.clear();
  sequence.walk<WalkOrder::PreOrder>([&](Operation *op) {
    // The printer defines `%0#0` and `%0#1` together, as `%0:2`.
    llvm::StringMap<SmallVector<std::string>> groups;
    for (Value result : op->getResults())
      groups[StringRef(getPrintedName(result)).split('#').first].push_back(
          name(result));
    for (const auto &[group, names] : groups)
      replacements[(group + ":" + Twine(names.size())).str()] =
          llvm::join(names, ", ");

    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        name(argument);
  });
}

void Renamer::print(StringRef text, raw_ostream &out) const {
  llvm::Regex stringOrValue(R"("([^"\]|\\.)*"|%[-$._[:alnum:]]+([#:][0-9]+)?)");
  SmallVector<StringRef> match;
  while (stringOrValue.match(text, &match)) {
    size_t start = match[0].data() - text.data();
    auto replacement = replacements.find(match[0]);
    out << text.take_front(start)
        << (replacement == replacements.end() ? match[0] : replacement->second);
    text = text.drop_front(start + match[0].size());
  }
  out << text;
}

} // namespace

void printScript(ModuleOp script, const Sources &sources, raw_ostream &out) {
  AsmState state(script, OpPrintingFlags().printUniqueSSAIDs());
  std::string text;
  llvm::raw_string_ostream stream(text);
  script->print(stream, state);

  Renamer renamer(state, sources);
  for (Operation &sequence : script)
    renamer.nameValuesIn(sequence);
  renamer.print(StringRef(text).rtrim(), out);
  out << "\n";
}

} // namespace heddle::interpreter
