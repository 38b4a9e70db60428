#include "gpu/build/RaiseToTensors.h"

#include "gpu/build/Overlay.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {
namespace {

/// Follows the tensor that each buffer holds, from one op to the next.
class Raiser {
public:
  explicit Raiser(func::FuncOp function) : b(function.getContext()) {}

  void addArgument(BlockArgument buffer);
  LogicalResult raise(Operation *op);
  SmallVector<Update> getUpdates() const;

private:
  /// Null if the buffer is a view of a kind that has no counterpart.
  Value read(Value buffer);
  LogicalResult write(Operation *op, Value buffer, Value tensor);
  LogicalResult raiseLinalg(linalg::LinalgOp op);
  Value castTo(Type type, Value tensor);

  IRRewriter b;
  DenseMap<Value, Value> held;
  SmallVector<bufferization::ToTensorOp> arguments;
};

} // namespace

static Type getTensorType(Value buffer) {
  return memref::getTensorTypeFromMemRefType(buffer.getType());
}

static LogicalResult refuseOp(Operation *op) {
  return emitError(op->getLoc())
         << "cannot compile " << op->getName() << " for a GPU";
}

void Raiser::addArgument(BlockArgument buffer) {
  b.setInsertionPointToStart(buffer.getOwner());
  held[buffer] = arguments.emplace_back(bufferization::ToTensorOp::create(
      b, buffer.getLoc(), getTensorType(buffer), buffer));
}

Value Raiser::castTo(Type type, Value tensor) {
  return tensor ? b.createOrFold<tensor::CastOp>(tensor.getLoc(), type, tensor)
                : tensor;
}

Value Raiser::read(Value buffer) {
  if (auto cast = buffer.getDefiningOp<memref::CastOp>())
    return castTo(getTensorType(buffer), read(cast.getSource()));
  auto view = buffer.getDefiningOp<memref::SubViewOp>();
  Value whole = view ? read(view.getSource()) : Value();
  if (!whole)
    return held.lookup(buffer);
  return tensor::ExtractSliceOp::create(
      b, view.getLoc(), cast<RankedTensorType>(getTensorType(buffer)), whole,
      view.getMixedOffsets(), view.getMixedSizes(), view.getMixedStrides());
}

LogicalResult Raiser::write(Operation *op, Value buffer, Value tensor) {
  while (auto cast = buffer.getDefiningOp<memref::CastOp>())
    buffer = cast.getSource();
  if (!tensor || !held.contains(buffer))
    return emitError(op->getLoc())
           << "a kernel can read a subview, and otherwise only whole buffers; "
              "pass the view as an argument with strides and an offset";
  held[buffer] = castTo(getTensorType(buffer), tensor);
  return success();
}

LogicalResult Raiser::raiseLinalg(linalg::LinalgOp op) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(
            isa<MemRefType>(operand.getType()) ? read(operand) : operand))
      return write(op, operand, {});
  Operation *raised = clone(
      b, op, ValueRange(operands).take_back(op.getNumDpsInits()).getTypes(),
      operands);
  for (auto [buffer, result] :
       llvm::zip(op.getDpsInits(), raised->getResults()))
    if (failed(write(op, buffer, result)))
      return failure();
  return success();
}

/// The ops on buffers stay, but nothing uses them any more.
LogicalResult Raiser::raise(Operation *op) {
  b.setInsertionPoint(op);
  auto replace = [&](Value value) {
    if (value)
      op->getResult(0).replaceAllUsesWith(value);
    return value ? success() : refuseOp(op);
  };
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<memref::AllocOp, memref::AllocaOp>([&](auto alloc) {
        held[alloc] = tensor::EmptyOp::create(
            b, op->getLoc(), getTensorType(alloc), alloc.getDynamicSizes());
        return success();
      })
      .Case([&](memref::DimOp dim) {
        Value tensor = read(dim.getSource());
        return replace(tensor ? tensor::DimOp::create(b, op->getLoc(), tensor,
                                                      dim.getIndex())
                              : Value());
      })
      .Case([&](bufferization::ToTensorOp load) {
        if (llvm::is_contained(arguments, load))
          return success();
        return replace(castTo(load.getType(), read(load.getBuffer())));
      })
      .Case([&](bufferization::MaterializeInDestinationOp store) {
        if (store.getResult())
          return replace(store.getSource());
        return write(op, store.getDest(), store.getSource());
      })
      .Case([&](memref::CopyOp copy) {
        // The use shows that these elements are needed elsewhere.
        Value tensor = read(copy.getSource());
        if (tensor)
          bufferization::MaterializeInDestinationOp::create(
              b, op->getLoc(), Type(), tensor, copy.getTarget(),
              /*restrict=*/false, /*writable=*/true);
        return write(op, copy.getTarget(), tensor);
      })
      .Case([&](linalg::LinalgOp linalgOp) {
        return op->getNumResults() == 0 ? raiseLinalg(linalgOp) : success();
      })
      .Case([&](linalg::SoftmaxOp softmax) {
        if (!softmax.hasPureTensorSemantics())
          return refuseOp(op);
        FailureOr<SmallVector<Value>> parts = softmax.decomposeOperation(b);
        return replace(succeeded(parts) ? parts->front() : Value());
      })
      .Case<tensor::ConcatOp, tensor::PadOp, tensor::InsertSliceOp>(
          [&](auto composite) {
            return replace(castTo(composite.getType(), overlay(b, composite)));
          })
      // The manifest holds what assertions ask.
      .Case<memref::DeallocOp, cf::AssertOp, func::ReturnOp,
            bufferization::AllocTensorOp>([](Operation *) { return success(); })
      .Default([](Operation *op) {
        bool hasEffects =
            op->walk([](Operation *inner) {
                return isMemoryEffectFree(inner) ||
                               inner->getNumRegions() > 0 ||
                               inner->hasTrait<OpTrait::IsTerminator>() ||
                               isa<bufferization::AllocTensorOp,
                                   tensor::ParallelInsertSliceOp>(inner) ||
                               (isa<cf::AssertOp>(inner) &&
                                isa<linalg::LinalgOp>(inner->getParentOp()))
                           ? WalkResult::advance()
                           : WalkResult::interrupt();
              }).wasInterrupted();
        return hasEffects ||
                       (op->getNumResults() == 0 && !isMemoryEffectFree(op))
                   ? refuseOp(op)
                   : success();
      });
}

SmallVector<Update> Raiser::getUpdates() const {
  SmallVector<Update> updates;
  for (bufferization::ToTensorOp before : arguments)
    if (Value after = held.at(before.getBuffer()); after != before)
      updates.push_back({before, after});
  return updates;
}

FailureOr<SmallVector<Update>> raiseToTensors(func::FuncOp function) {
  Raiser raiser(function);
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()))
      raiser.addArgument(argument);
  for (Operation &op : function.front())
    if (failed(raiser.raise(&op)))
      return failure();
  return raiser.getUpdates();
}

/// The result that has an operand's elements in the same places, or null.
static Value getSuccessor(OpOperand &use) {
  auto op = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
  if (!op || op->getNumResults() != 1)
    return {};
  auto linalgOp = dyn_cast<linalg::LinalgOp>(*op);
  bool isAligned = op.isDpsInit(&use) ||
                   (linalgOp && linalgOp.getMatchingIndexingMap(&use) ==
                                    linalgOp.getIndexingMapsArray().back());
  return isAligned ? op->getResult(0) : Value();
}

static bool readsElements(OpOperand &use) {
  auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
  return op ? op.payloadUsesValueFromOperand(&use) ||
                  op.getNumReductionLoops() > 0
            : !isa<tensor::DimOp>(use.getOwner());
}

bool Update::isInPlace() const {
  Value buffer = before.getDefiningOp<bufferization::ToTensorOp>().getBuffer();
  auto isReader = [&](OpOperand &use) {
    auto store =
        dyn_cast<bufferization::MaterializeInDestinationOp>(use.getOwner());
    return store ? store.getDest() != buffer : readsElements(use);
  };
  // An elementwise op is computed anew in each kernel that reads it, so `after`
  // itself must have no reader either, unless nothing reads `before`.
  for (Value value = before; value;) {
    auto readers = llvm::make_filter_range(value.getUses(), isReader);
    if (readers.empty())
      return value == before || value == after;
    if (!llvm::hasSingleElement(readers))
      return false;
    value = getSuccessor(*readers.begin());
  }
  return false;
}

} // namespace heddle
