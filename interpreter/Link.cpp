#include "interpreter/Link.h"

#include "interpreter/Limits.h"
#include "interpreter/ScriptChecks.h"
#include "support/Suggestion.h"

#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;
using transform::NamedSequenceOp;
using transform::TransformDialect;

namespace heddle::interpreter {
namespace {

class Linker {
public:
  Linker(const Libraries &libraries, Sources &sources)
      : paths(libraries.paths), unparsed(libraries.builtIn), sources(sources) {}

  /// The roots, and all that they run. Null after a diagnostic.
  OwningOpRef<ModuleOp> link(ArrayRef<NamedSequenceOp> roots, Location place);

private:
  LogicalResult addLibrary(OwningOpRef<ModuleOp> library);
  /// Finds all that `sequence` runs, directly or not.
  LogicalResult visit(NamedSequenceOp sequence);
  /// Moves the sequences that were visited into a new module.
  OwningOpRef<ModuleOp> assemble(Location place);
  NamedSequenceOp resolve(Operation *step, SymbolRefAttr name);
  void reportUnknown(Operation *step, StringRef name);

  ArrayRef<std::string> paths;
  ArrayRef<llvm::MemoryBufferRef> unparsed;
  Sources &sources;
  SmallVector<OwningOpRef<ModuleOp>> libraryModules;
  llvm::MapVector<StringAttr, NamedSequenceOp> exported;
  SymbolTableCollection symbols;

  /// Callees come before their callers.
  SetVector<Operation *> finished;
  DenseSet<Operation *> started;
  DenseMap<Operation *, DenseMap<Attribute, NamedSequenceOp>> calleesOfStep;
};

/// Symbol tables take this for granted.
LogicalResult checkNamesAreUnique(ModuleOp file) {
  DenseMap<std::pair<Operation *, Attribute>, Operation *> seen;
  WalkResult result = file.walk([&](NamedSequenceOp sequence) -> WalkResult {
    if (!sequence.getSymNameAttr() || !sequence.getFunctionTypeAttr())
      return sequence.emitError("a sequence needs a name and a type");
    auto [first, isNew] = seen.try_emplace(
        {sequence->getParentOp(), sequence.getSymNameAttr()}, sequence);
    if (isNew)
      return success();
    InFlightDiagnostic error = sequence.emitError()
                               << "@" << sequence.getSymName()
                               << " is defined twice; rename one";
    error.attachNote(first->second->getLoc()) << "first defined here";
    return error;
  });
  return failure(result.wasInterrupted());
}

LogicalResult Linker::addLibrary(OwningOpRef<ModuleOp> library) {
  if (!library || failed(checkNamesAreUnique(*library)))
    return failure();
  library->walk([&](NamedSequenceOp sequence) {
    if (isExported(sequence))
      exported.try_emplace(sequence.getSymNameAttr(), sequence);
  });
  libraryModules.push_back(std::move(library));
  return success();
}

void Linker::reportUnknown(Operation *step, StringRef name) {
  SmallVector<std::string> known;
  auto add = [&](NamedSequenceOp sequence) {
    if (!sequence.isExternal() &&
        sequence.getSymName() !=
            TransformDialect::kTransformEntryPointSymbolName)
      known.push_back(("@" + sequence.getSymName()).str());
  };
  step->getParentOfType<ModuleOp>().walk(add);
  llvm::for_each(llvm::make_second_range(exported), add);
  step->emitError() << "neither this file nor a library defines @" << name
                    << (known.empty() ? "; name its file with --library"
                                      : suggest(("@" + name).str(), known));
}

NamedSequenceOp Linker::resolve(Operation *step, SymbolRefAttr name) {
  auto local = symbols.lookupNearestSymbolFrom<NamedSequenceOp>(step, name);
  if (local && !local.isExternal())
    return local;

  StringAttr leaf = name.getLeafReference();
  while (!exported.contains(leaf) && !unparsed.empty())
    if (failed(addLibrary(sources.parse(unparsed.consume_front()))))
      return nullptr;
  NamedSequenceOp definition = exported.lookup(leaf);
  if (!definition) {
    reportUnknown(step, leaf);
    return nullptr;
  }
  if (local && local.getFunctionType() != definition.getFunctionType()) {
    InFlightDiagnostic error = local.emitError()
                               << name << " is declared as "
                               << local.getFunctionType() << ", but defined as "
                               << definition.getFunctionType();
    error.attachNote(definition.getLoc()) << "defined here";
    return nullptr;
  }
  return definition;
}

LogicalResult Linker::visit(NamedSequenceOp sequence) {
  started.insert(sequence);
  WalkResult result = sequence.walk([&](Operation *step) -> WalkResult {
    for (SymbolRefAttr name : getCallees(step)) {
      NamedSequenceOp callee = resolve(step, name);
      if (!callee)
        return failure();
      calleesOfStep[step][name] = callee;
      if (finished.contains(callee))
        continue;
      // TransformState has room for one activation of each sequence.
      if (started.contains(callee))
        return step->emitError()
               << name << " runs itself through this " << step->getName()
               << ", but sequences cannot recurse; use transform.foreach";
      if (started.size() - finished.size() > size_t(kMaxNesting))
        return step->emitError()
               << "sequences include one another more than " << kMaxNesting
               << " deep here; include them one after another instead";
      if (failed(visit(callee)))
        return failure();
    }
    return success();
  });
  finished.insert(sequence);
  return failure(result.wasInterrupted());
}

OwningOpRef<ModuleOp> Linker::assemble(Location place) {
  auto linked = ModuleOp::create(place);
  linked->setAttr(TransformDialect::kWithNamedSequenceAttrName,
                  UnitAttr::get(place.getContext()));
  // The table renames what clashes, so the entry goes in first.
  SymbolTable table(linked);
  for (Operation *sequence : llvm::reverse(finished)) {
    sequence->remove();
    table.insert(sequence, linked.begin());
  }
  for (auto &[step, callees] : calleesOfStep) {
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](SymbolRefAttr name) {
      Attribute renamed = SymbolRefAttr::get(callees.lookup(name));
      return std::make_pair(renamed, WalkResult::skip());
    });
    step->setAttrs(
        cast<DictionaryAttr>(replacer.replace(step->getAttrDictionary())));
  }
  return linked;
}

OwningOpRef<ModuleOp> Linker::link(ArrayRef<NamedSequenceOp> roots,
                                   Location place) {
  for (const std::string &path : paths)
    if (failed(addLibrary(sources.read(path))))
      return nullptr;
  for (NamedSequenceOp root : roots)
    if (!finished.contains(root) && failed(visit(root)))
      return nullptr;
  OwningOpRef<ModuleOp> linked = assemble(place);
  if (failed(checkScript(*linked, sources)))
    return nullptr;
  return linked;
}

} // namespace

bool isExported(NamedSequenceOp sequence) {
  return !sequence.isExternal() && !sequence.isPrivate();
}

NamedSequenceOp findEntry(ModuleOp script) {
  NamedSequenceOp entry;
  script.walk([&](NamedSequenceOp sequence) {
    if (!entry && !sequence.isExternal() && sequence.getSymNameAttr() &&
        sequence.getSymName() ==
            TransformDialect::kTransformEntryPointSymbolName)
      entry = sequence;
  });
  return entry;
}

SmallVector<SymbolRefAttr> getCallees(Operation *step) {
  SmallVector<SymbolRefAttr> callees;
  // Symbols in other steps belong to the payload, or to PDL.
  if (isa<transform::IncludeOp, transform::ForeachMatchOp,
          transform::CollectMatchingOp>(step))
    step->getAttrDictionary().walk<WalkOrder::PreOrder>(
        [&](SymbolRefAttr name) {
          callees.push_back(name);
          return WalkResult::skip();
        });
  return callees;
}

OwningOpRef<ModuleOp> link(OwningOpRef<ModuleOp> script,
                           const Libraries &libraries, Sources &sources) {
  if (failed(checkNamesAreUnique(*script)))
    return nullptr;
  NamedSequenceOp entry = findEntry(*script);
  if (!entry) {
    script->emitError("this schedule has no entry point; define "
                      "'transform.named_sequence @__transform_main', or list "
                      "the steps with no sequence");
    return nullptr;
  }
  return Linker(libraries, sources).link(entry, entry.getLoc());
}

OwningOpRef<ModuleOp> linkWhole(OwningOpRef<ModuleOp> file,
                                const Libraries &libraries, Sources &sources) {
  if (failed(checkNamesAreUnique(*file)))
    return nullptr;
  SmallVector<NamedSequenceOp> all;
  file->walk([&](NamedSequenceOp sequence) {
    if (!sequence.isExternal())
      all.push_back(sequence);
  });
  return Linker(libraries, sources).link(all, file->getLoc());
}

} // namespace heddle::interpreter
