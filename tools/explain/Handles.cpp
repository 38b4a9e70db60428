#include "tools/explain/Handles.h"

#include "interpreter/Trace.h"
#include "tools/explain/Text.h"

using namespace mlir;
using namespace mlir::transform;
using heddle::interpreter::Step;
namespace json = llvm::json;

namespace heddle::explain {

/// In the order of their definitions.
static SmallVector<Value> getHandlesInScope(Operation *step) {
  SmallVector<Value> handles;
  for (Operation *op = step; op; op = op->getParentOp()) {
    for (Operation *earlier = op->getPrevNode(); earlier;
         earlier = earlier->getPrevNode())
      llvm::append_range(handles, llvm::reverse(earlier->getResults()));
    llvm::append_range(handles, llvm::reverse(op->getBlock()->getArguments()));
    if (op->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
      break;
  }
  std::ranges::reverse(handles);
  return handles;
}

static Operation *getOwner(Value value) {
  Operation *op = value.getDefiningOp();
  return op ? op : value.getParentBlock()->getParentOp();
}

std::string Handles::getName(Value handle) const {
  StringRef name = sources.getName(handle);
  auto result = dyn_cast<OpResult>(handle);
  if (name.empty())
    return result ? llvm::formatv("result {0} of {1}", result.getResultNumber(),
                                  result.getOwner()->getName())
                        .str()
                  : llvm::formatv("argument {0}",
                                  cast<BlockArgument>(handle).getArgNumber());
  if (!result)
    return name.str();
  // The results of a group such as `%loops:2` have the same name.
  auto group =
      llvm::filter_to_vector(result.getOwner()->getResults(), [&](Value other) {
        return sources.getName(other) == name;
      });
  return group.size() == 1
             ? name.str()
             : llvm::formatv("{0}#{1}", name,
                             llvm::find(group, handle) - group.begin());
}

SmallVector<Operation *> Handles::getOps(const Step &step, Value handle) const {
  SmallVector<Operation *> ops;
  if (isa<TransformHandleTypeInterface>(handle.getType())) {
    for (Operation *op : step.state.getPayloadOps(handle))
      if (payloads.contains(op))
        ops.push_back(op);
  } else if (isa<TransformValueHandleTypeInterface>(handle.getType())) {
    for (Value value : step.state.getPayloadValues(handle))
      if (payloads.contains(value))
        ops.push_back(getOwner(value));
  }
  return ops;
}

json::Value Handles::describe(const Step &step, Value handle) const {
  constexpr size_t kMostShown = 8;
  json::Object entry{
      {"name", toText(getName(handle))},
      {"isOperand", llvm::is_contained(step.op->getOperands(), handle)},
      {"isResult", handle.getDefiningOp() == step.op}};
  if (auto death = deaths.find(handle);
      !step.isInMatcher && death != deaths.end()) {
    entry["consumedBy"] = death->second.step;
    if (death->second.cause != handle)
      entry["consumedWith"] = toText(getName(death->second.cause));
    return std::move(entry);
  }

  json::Array items;
  size_t count = 0;
  auto add = [&](auto item, Operation *op) {
    if (++count > kMostShown)
      return;
    std::string text;
    llvm::raw_string_ostream out(text);
    interpreter::describe(out, item);
    items.push_back(
        json::Object{{"text", toText(text)}, {"line", payloads.getLine(op)}});
  };
  if (isa<TransformParamTypeInterface>(handle.getType())) {
    for (Attribute param : step.state.getParams(handle))
      add(param, nullptr);
  } else if (isa<TransformValueHandleTypeInterface>(handle.getType())) {
    for (Value value : step.state.getPayloadValues(handle))
      if (payloads.contains(value))
        add(value, getOwner(value));
  } else {
    for (Operation *op : getOps(step, handle))
      add(op, op);
  }
  entry["count"] = int64_t(count);
  entry["items"] = std::move(items);
  return std::move(entry);
}

json::Array Handles::describeOperands(const Step &step) const {
  return json::Array(llvm::map_range(step.op->getOperands(), [&](Value handle) {
    return describe(step, handle);
  }));
}

json::Array Handles::enter(const Step &step, int64_t number) {
  // A loop or a second include defines the same handles anew. Only a probe
  // precedes the first step of a block.
  Block *block = step.op->getBlock();
  ValueRange arguments;
  if (step.op->getPrevNode() == &block->front())
    arguments = block->getArguments();
  for (ValueRange fresh : {arguments, ValueRange(step.op->getOperands()),
                           ValueRange(step.op->getResults())})
    for (Value handle : fresh)
      deaths.erase(handle);

  SmallVector<Value> scope = getHandlesInScope(step.op);
  json::Array entries(llvm::map_range(
      scope, [&](Value handle) { return describe(step, handle); }));

  SmallVector<std::pair<Value, Death>> killed;
  for (OpOperand *operand :
       cast<TransformOpInterface>(step.op).getConsumedHandleOpOperands()) {
    Death death = {number, operand->get()};
    DenseSet<Operation *> roots(llvm::from_range, getOps(step, death.cause));
    auto isInRoots = [&](Operation *op) {
      while (op && !roots.contains(op))
        op = op->getParentOp();
      return op != nullptr;
    };
    killed.insert(killed.begin(), {death.cause, death});
    for (Value handle : scope)
      if (!deaths.contains(handle) &&
          llvm::any_of(getOps(step, handle), isInRoots))
        killed.emplace_back(handle, death);
  }
  deaths.insert_range(killed);
  return entries;
}

json::Array Handles::leave(const Step &step) {
  SmallVector<Value> scope = getHandlesInScope(step.op);
  llvm::append_range(scope, step.op->getResults());
  return json::Array(llvm::map_range(
      scope, [&](Value handle) { return describe(step, handle); }));
}

} // namespace heddle::explain
