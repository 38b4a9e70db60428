#include "interpreter/Calls.h"

#include "interpreter/Limits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace heddle::interpreter {

bool dependsOnCalls(ModuleOp script, ModuleOp payload) {
  llvm::StringSet<> words = {"func.call", "func.func", "inline"};
  payload.walk([&](func::CallOp call) { words.insert(call.getCallee()); });
  auto isWord = [&](StringAttr word) {
    return WalkResult(success(!words.contains(word)));
  };
  return script
      .walk([&](Operation *step) {
        // The names of the script's own sequences say nothing of the payload.
        if (isa<SymbolOpInterface, CallOpInterface>(step))
          return WalkResult::advance();
        if (step->getName().getStringRef().starts_with("transform.func."))
          return WalkResult::interrupt();
        return step->getAttrDictionary().walk(isWord);
      })
      .wasInterrupted();
}

namespace {

/// Works from the leaves up, so that each function is flattened once.
class Flattener {
public:
  explicit Flattener(ModuleOp payload)
      : symbols(payload), inliner(payload.getContext()) {}

  LogicalResult flatten(func::FuncOp function) {
    active.insert(function);
    SmallVector<func::CallOp> calls;
    function.walk([&](func::CallOp call) { calls.push_back(call); });
    for (func::CallOp call : calls)
      if (failed(inlineOne(call)))
        return failure();
    active.pop_back();
    return success();
  }

  SetVector<Operation *> inlined;

private:
  LogicalResult inlineOne(func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    auto refuse = [&] {
      return emitError(call.getLoc())
             << "a kernel makes no calls, and @" << call.getCallee()
             << " cannot be inlined: ";
    };
    if (!callee || callee.isExternal())
      return refuse() << "it has no body; write one in linalg";
    if (active.contains(callee))
      return refuse() << "it is recursive; write its turns out";
    if (std::ssize(active) > kMaxNesting)
      return refuse() << "calls nest more than " << kMaxNesting << " deep";
    if (failed(flatten(callee)))
      return failure();

    callee.walk([&](Operation *) { ++newOps; });
    if (newOps > kMaxNewOps)
      return refuse() << "that would add more than " << kMaxNewOps
                      << " ops; compile a part of the model";
    // These ask a favour of an optimizer, and change no meaning.
    call.removeNoInlineAttr();
    callee.removeNoInlineAttr();
    if (failed(inlineCall(inliner, config.getCloneCallback(), call, callee,
                          &callee.getBody())))
      return refuse() << "it holds an op that cannot leave its function";
    call.erase();
    inlined.insert(callee);
    return success();
  }

  SymbolTable symbols;
  InlinerInterface inliner;
  InlinerConfig config;
  /// The chain of callers.
  SetVector<Operation *> active;
  int64_t newOps = 0;
};

} // namespace

LogicalResult inlineCalls(ModuleOp payload, StringRef entry) {
  auto chosen = llvm::filter_to_vector(
      payload.getOps<func::FuncOp>(), [&](func::FuncOp function) {
        return entry.empty() ? function.isPublic()
                             : function.getName() == entry;
      });
  if (chosen.size() != 1)
    return success();
  Flattener flattener(payload);
  if (failed(flattener.flatten(chosen.front())))
    return failure();
  for (Operation *callee : llvm::reverse(flattener.inlined))
    if (SymbolTable::symbolKnownUseEmpty(callee, payload))
      callee->erase();
  return success();
}

} // namespace heddle::interpreter
