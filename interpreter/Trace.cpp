#include "interpreter/Trace.h"

#include "interpreter/Link.h"

using namespace mlir;

namespace heddle::interpreter {

void describe(raw_ostream &out, Attribute param) { out << param; }

void describe(raw_ostream &out, Operation *op) {
  out << op->getName();
  if (auto name =
          op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName()))
    out << " @" << name.getValue();
  if (op->getNumResults() != 0)
    llvm::interleaveComma(op->getResultTypes(), out << " -> ");
}

void describe(raw_ostream &out, Value value) {
  if (auto result = dyn_cast<OpResult>(value))
    out << "result " << result.getResultNumber() << " of "
        << result.getOwner()->getName();
  else
    out << "argument " << cast<BlockArgument>(value).getArgNumber() << " of "
        << value.getParentBlock()->getParentOp()->getName();
  out << " : " << value.getType();
}

static void describeAll(raw_ostream &out, auto items) {
  constexpr size_t kMostShown = 8;
  size_t count = 0;
  for (auto item : items)
    if (++count <= kMostShown)
      describe(out << (count == 1 ? "" : "; "), item);
  if (count == 0)
    out << "nothing";
  if (count > kMostShown)
    out << "; and " << count - kMostShown << " more";
}

static llvm::indent getIndent(const Step &step) {
  return llvm::indent(step.callers.size(), /*Scale=*/2);
}

void Tracer::printHandles(const Step &step, ValueRange handles,
                          StringRef prefix) {
  for (auto [position, handle] : llvm::enumerate(handles)) {
    out << getIndent(step) + 1 << prefix;
    if (StringRef name = sources.getName(handle); !name.empty())
      out << name << " = ";
    else
      out << "#" << position << " = ";

    if (isa<transform::TransformParamTypeInterface>(handle.getType()))
      describeAll(out, step.state.getParams(handle));
    else if (isa<transform::TransformHandleTypeInterface>(handle.getType()))
      describeAll(out, step.state.getPayloadOps(handle));
    else
      describeAll(out, step.state.getPayloadValues(handle));
    out << "\n";
  }
}

LogicalResult Tracer::beforeStep(const Step &step) {
  if (step.isInMatcher)
    return success();
  out << getIndent(step) << formatPlace(step.op->getLoc()) << ": "
      << step.op->getName();
  for (SymbolRefAttr callee : getCallees(step.op))
    out << " " << callee;
  out << "\n";
  printHandles(step, step.op->getOperands(), "");
  return success();
}

LogicalResult Tracer::afterStep(const Step &step) {
  if (!step.isInMatcher)
    printHandles(step, step.op->getResults(), "=> ");
  return success();
}

} // namespace heddle::interpreter
