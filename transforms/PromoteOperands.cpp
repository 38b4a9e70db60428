// transform.heddle.promote_operands, also known as
// transform.iree.promote_operands

#include "transforms/Step.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle {

static LogicalResult verifyIndices(Operation *step, ArrayRef<int64_t> indices) {
  if (step->getNumResults() != indices.size() + 1)
    return step->emitOpError() << "returns the promoted op and one handle for "
                                  "each index, so expected "
                               << indices.size() + 1 << " results, but found "
                               << step->getNumResults();
  for (auto [position, index] : llvm::enumerate(indices))
    if (llvm::is_contained(indices.take_front(position), index))
      return step->emitOpError() << "has the repeated index " << index;
  return success();
}

static llvm::Error checkOperand(Operation *op, int64_t index) {
  if (index < 0 || index >= op->getNumOperands())
    return refuse(
        "operand index {0} is out of range: this {1} has {2} operands", index,
        op->getName().getStringRef(), op->getNumOperands());
  if (Type type = op->getOperand(index).getType(); !isa<RankedTensorType>(type))
    return refuse("operand {0} is not a tensor: its type is {1}", index, type);
  if (isa<ParallelCombiningOpInterface>(op))
    return refuse("no copy can stand next to a {0}",
                  op->getName().getStringRef());
  return llvm::Error::success();
}

/// The copy of an input that was made for a sibling in the same K loop, or
/// null.
static Operation *findSiblingsCopy(OpOperand &input,
                                   ArrayRef<Operation *> copies) {
  Operation *op = input.getOwner();
  if (!isa<scf::ForOp>(op->getParentOp()) || !Contraction::matches(op) ||
      input.getOperandNumber() > 1)
    return nullptr;
  for (Operation *copy : copies)
    if (copy->getOperand(0) == input.get() &&
        copy->getBlock() == op->getBlock() && copy->isBeforeInBlock(op))
      return copy;
  return nullptr;
}

static StepResult promote(Operation *step, ArrayRef<int64_t> indices,
                          transform::TransformRewriter &rewriter,
                          transform::TransformResults &results,
                          transform::TransformState &state) {
  auto ops = llvm::to_vector(state.getPayloadOps(step->getOperand(0)));
  for (Operation *op : ops) {
    for (int64_t index : indices) {
      if (llvm::Error reason = checkOperand(op, index)) {
        DiagnosedDefiniteFailure failure =
            emitDefiniteFailure(step, llvm::toString(std::move(reason)));
        failure.attachNote(op->getLoc()) << "when applied to this op";
        return failure;
      }
    }
  }

  auto workgroup =
      rewriter.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  for (auto [index, handle] :
       llvm::zip_equal(indices, step->getResults().drop_front())) {
    SmallVector<Operation *> allocations;
    for (Operation *op : ops) {
      OpOperand &operand = op->getOpOperand(index);
      if (Operation *copy = findSiblingsCopy(operand, allocations)) {
        rewriter.modifyOpInPlace(op, [&] { operand.set(copy->getResult(0)); });
        continue;
      }
      rewriter.setInsertionPoint(op);
      // It has the step's location, which is where a lack of memory is
      // reported.
      auto copy = bufferization::AllocTensorOp::create(
          rewriter, step->getLoc(), operand.get().getType(),
          /*dynamic_sizes=*/ValueRange(), operand.get(), /*size_hint=*/Value(),
          workgroup);
      rewriter.modifyOpInPlace(op, [&] { operand.set(copy); });
      allocations.push_back(copy);
    }
    results.set(handle, allocations);
  }
  results.set(step->getResult(0), ops);
  return StepResult::success();
}

LogicalResult PromoteOperandsOp::verify() {
  return verifyIndices(*this, getIndices());
}

StepResult PromoteOperandsOp::apply(transform::TransformRewriter &rewriter,
                                    transform::TransformResults &results,
                                    transform::TransformState &state) {
  return promote(*this, getIndices(), rewriter, results, state);
}

LogicalResult IreePromoteOperandsOp::verify() {
  return verifyIndices(*this, getIndices());
}

StepResult IreePromoteOperandsOp::apply(transform::TransformRewriter &rewriter,
                                        transform::TransformResults &results,
                                        transform::TransformState &state) {
  return promote(*this, getIndices(), rewriter, results, state);
}

} // namespace heddle
