// MLIR's printer takes names only from ops themselves. So each sequence is
// printed with the printer's names, and those are then replaced in the text.

#include "interpreter/PrintScript.h"

#include "interpreter/FormatVersion.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace heddle::interpreter {
namespace {

class SequencePrinter {
public:
  SequencePrinter(Operation *sequence, const Sources &sources);

  void print(raw_ostream &out);

private:
  std::string rename(Value value);
  std::string getPrintedName(Value value);

  Operation *sequence;
  const Sources &sources;
  AsmState state;
  llvm::StringSet<> taken;
  llvm::StringMap<std::string> replacements = {{"!transform.any_op", "!op"}};
};

SequencePrinter::SequencePrinter(Operation *sequence, const Sources &sources)
    : sequence(sequence), sources(sources),
      state(sequence, OpPrintingFlags().useLocalScope().printUniqueSSAIDs()) {
  sequence->walk<WalkOrder::PreOrder>([&](Operation *op) {
    // The printer defines `%0#0` and `%0#1` together, as `%0:2`.
    llvm::StringMap<SmallVector<std::string>> groups;
    for (Value result : op->getResults())
      groups[StringRef(getPrintedName(result)).split('#').first].push_back(
          rename(result));
    for (const auto &[group, names] : groups)
      replacements[(group + ":" + Twine(names.size())).str()] =
          llvm::join(names, ", ");

    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        rename(argument);
  });
}

std::string SequencePrinter::getPrintedName(Value value) {
  std::string text;
  llvm::raw_string_ostream out(text);
  value.printAsOperand(out, state);
  return text;
}

std::string SequencePrinter::rename(Value value) {
  // Values of sibling regions may be printed alike, and then stay alike.
  std::string &name = replacements[getPrintedName(value)];
  if (!name.empty())
    return name;
  // A name that starts with a digit can have no suffix.
  std::string given = sources.getName(value).str();
  if (auto named = dyn_cast<NameLoc>(value.getLoc());
      named && given.empty() &&
      llvm::Regex("^[_[:alnum:]]+$").match(named.getName().getValue()))
    given = "%" + named.getName().str();
  std::string stem =
      given.size() < 2 || llvm::isDigit(given[1]) ? "%handle" : given;
  name = stem;
  for (int suffix = 2; !taken.insert(name).second; ++suffix)
    name = stem + "_" + std::to_string(suffix);
  return name;
}

void SequencePrinter::print(raw_ostream &out) {
  std::string printed;
  llvm::raw_string_ostream stream(printed);
  sequence->print(stream, state);

  llvm::Regex stringOrName(
      R"("([^"\]|\\.)*"|[%!][-$._[:alnum:]]+([#:][0-9]+)?)");
  StringRef text = printed;
  SmallVector<StringRef> match;
  while (stringOrName.match(text, &match)) {
    size_t start = match[0].data() - text.data();
    auto replacement = replacements.find(match[0]);
    out << text.take_front(start)
        << (replacement == replacements.end() ? match[0] : replacement->second);
    text = text.drop_front(start + match[0].size());
  }
  out << text << "\n";
}

} // namespace

void printScript(ModuleOp script, const Sources &sources, raw_ostream &out) {
  out << "!op = !transform.any_op\n"
      << "module attributes {transform.with_named_sequence, "
      << kVersionAttrName << " = " << kFormatVersion << "} {\n\n";
  for (Operation &sequence : script) {
    SequencePrinter(&sequence, sources).print(out);
    out << "\n";
  }
  out << "}\n";
}

} // namespace heddle::interpreter
