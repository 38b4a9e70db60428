#include "interpreter/Payload.h"

#include "support/Suggestion.h"

#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace heddle::interpreter {

template <typename Op>
static bool holds(Operation *root) {
  return root->walk([](Op) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

static LogicalResult moveSequences(ModuleOp from, ModuleOp to) {
  from->removeAttr(transform::TransformDialect::kWithNamedSequenceAttrName);
  for (Operation &op : llvm::make_early_inc_range(from)) {
    auto module = dyn_cast<ModuleOp>(op);
    if (module && holds<func::FuncOp>(module)) {
      if (failed(moveSequences(module, to)))
        return failure();
    } else if (holds<transform::NamedSequenceOp>(&op)) {
      op.moveBefore(to.getBody(), to.end());
    } else if (isa<transform::TransformOpInterface>(op)) {
      return op.emitError()
             << op.getName() << " is outside any sequence; put it in "
             << "'transform.named_sequence @__transform_main'";
    }
  }
  return success();
}

OwningOpRef<ModuleOp> separateScript(OwningOpRef<ModuleOp> &file) {
  OwningOpRef<ModuleOp> script = ModuleOp::create(file->getLoc());
  if (failed(moveSequences(*file, *script)))
    return nullptr;

  // A payload that stood in a module of its own, beside the script's.
  while (llvm::hasSingleElement(*file) && isa<ModuleOp>(*file->begin())) {
    auto inner = cast<ModuleOp>(*file->begin());
    inner->remove();
    file = inner;
  }
  if (failed(verify(*file)))
    return nullptr;
  if (!holds<func::FuncOp>(*file)) {
    file->emitError("this file has no function; a payload is a 'func.func' of "
                    "linalg ops");
    return nullptr;
  }
  return script;
}

func::FuncOp findFunction(ModuleOp payload, StringRef name) {
  SmallVector<func::FuncOp> all, chosen;
  SmallVector<std::string> names;
  for (auto function : payload.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    all.push_back(function);
    names.push_back(function.getName().str());
    if (name.empty() ? function.isPublic() : function.getName() == name)
      chosen.push_back(function);
  }
  if (name.empty() && chosen.empty())
    chosen = all;
  if (chosen.size() == 1)
    return chosen.front();

  InFlightDiagnostic error = payload.emitError();
  if (all.empty())
    error << "this file defines no function at its top level";
  else if (name.empty())
    error << "this file has several functions: " << llvm::join(names, ", ")
          << "; choose one with --function";
  else
    error << "this file has no function '" << name << "'"
          << suggest(name, names);
  return nullptr;
}

void isolateFunction(func::FuncOp function) {
  auto payload = cast<ModuleOp>(function->getParentOp());
  SymbolTable symbols(payload);
  SetVector<Operation *> needed;
  needed.insert(function);
  for (size_t next = 0; next < needed.size(); ++next)
    if (auto uses = SymbolTable::getSymbolUses(needed[next]))
      for (const SymbolTable::SymbolUse &use : *uses)
        if (auto *symbol =
                symbols.lookup(use.getSymbolRef().getRootReference()))
          needed.insert(symbol);
  for (auto other : llvm::make_early_inc_range(payload.getOps<func::FuncOp>()))
    if (!needed.contains(other))
      other.erase();
}

} // namespace heddle::interpreter
