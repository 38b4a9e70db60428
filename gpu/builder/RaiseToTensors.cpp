#include "gpu/builder/RaiseToTensors.h"

#include "gpu/analysis/Sizes.h"
#include "gpu/builder/IndexChecks.h"
#include "gpu/builder/Overlay.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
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
  /// Once all ops are raised, and so every reader of a tensor is known.
  void raiseSlices(func::FuncOp function);
  SmallVector<Update> getUpdates() const;

private:
  /// Null if the buffer is a view of a kind that has no counterpart.
  Value read(Value buffer);
  LogicalResult write(Operation *op, Value buffer, Value tensor);
  LogicalResult raiseLinalg(linalg::LinalgOp op);
  Value castTo(Type type, Value tensor);
  Value insertElement(Location loc, Value scalar, Value tensor,
                      ArrayRef<OpFoldResult> indices);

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
  auto view = buffer.getDefiningOp<memref::SubViewOp>();
  if (Value whole = view && tensor ? read(view.getSource()) : Value())
    return write(op, view.getSource(),
                 tensor::InsertSliceOp::create(
                     b, op->getLoc(), castTo(getTensorType(buffer), tensor),
                     whole, view.getMixedOffsets(), view.getMixedSizes(),
                     view.getMixedStrides()));
  if (!tensor || !held.contains(buffer))
    return emitError(op->getLoc())
           << "a kernel can use only whole buffers and their subviews; pass "
              "any other view as an argument with strides and an offset";
  held[buffer] = castTo(getTensorType(buffer), tensor);
  return success();
}

Value Raiser::insertElement(Location loc, Value scalar, Value tensor,
                            ArrayRef<OpFoldResult> indices) {
  Value empty =
      tensor::EmptyOp::create(b, loc, ArrayRef<int64_t>(), scalar.getType());
  Value piece = linalg::FillOp::create(b, loc, scalar, empty).getResult(0);
  SmallVector<OpFoldResult> ones(indices.size(), b.getIndexAttr(1));
  return tensor::InsertSliceOp::create(b, loc, piece, tensor, indices, ones,
                                       ones);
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
      .Case([&](memref::LoadOp load) {
        Value tensor = read(load.getMemRef());
        return replace(tensor ? tensor::ExtractOp::create(
                                    b, op->getLoc(), tensor, load.getIndices())
                              : Value());
      })
      .Case([&](memref::StoreOp store) {
        Value tensor = read(store.getMemRef());
        if (tensor)
          tensor = insertElement(op->getLoc(), store.getValue(), tensor,
                                 getAsOpFoldResult(store.getIndices()));
        return write(op, store.getMemRef(), tensor);
      })
      .Case([&](tensor::InsertOp insert) {
        return replace(insertElement(op->getLoc(), insert.getScalar(),
                                     insert.getDest(),
                                     getAsOpFoldResult(insert.getIndices())));
      })
      .Case([&](tensor::SplatOp splat) {
        Value empty = tensor::EmptyOp::create(b, op->getLoc(), splat.getType(),
                                              splat.getDynamicSizes());
        return replace(
            linalg::FillOp::create(b, op->getLoc(), splat.getInput(), empty)
                .getResult(0));
      })
      .Case([&](tensor::FromElementsOp list) {
        Value tensor = tensor::EmptyOp::create(b, op->getLoc(), list.getType(),
                                               ValueRange());
        SmallVector<int64_t> strides =
            computeStrides(list.getType().getShape());
        for (auto [position, element] : llvm::enumerate(list.getElements()))
          tensor = insertElement(
              op->getLoc(), element, tensor,
              getAsIndexOpFoldResult(b.getContext(),
                                     delinearize(int64_t(position), strides)));
        // An element that is taken straight out again may be a size.
        for (Operation *user : list->getUsers())
          if (auto extract = dyn_cast<tensor::ExtractOp>(user))
            if (auto at = getConstantIntValues(
                    getAsOpFoldResult(extract.getIndices()));
                at && size_t(linearize(*at, strides)) < list->getNumOperands())
              extract.replaceAllUsesWith(
                  list.getElements()[linearize(*at, strides)]);
        return replace(tensor);
      })
      // Bufferization makes a function return buffers.
      .Case([&](func::ReturnOp) {
        for (OpOperand &result : op->getOpOperands())
          if (isa<MemRefType>(result.get().getType()))
            if (Value tensor = read(result.get()))
              result.set(tensor);
        return success();
      })
      // The manifest holds what assertions ask.
      .Case<memref::DeallocOp, cf::AssertOp, bufferization::AllocTensorOp>(
          [](Operation *) { return success(); })
      .Default([](Operation *op) {
        bool hasEffects =
            op->walk([](Operation *inner) {
                return isMemoryEffectFree(inner) ||
                               inner->getNumRegions() > 0 ||
                               inner->hasTrait<OpTrait::IsTerminator>() ||
                               isa<bufferization::AllocTensorOp,
                                   tensor::ParallelInsertSliceOp>(inner) ||
                               (isa<cf::AssertOp>(inner) &&
                                inner->getParentOfType<linalg::LinalgOp>())
                           ? WalkResult::advance()
                           : WalkResult::interrupt();
              }).wasInterrupted();
        return hasEffects ||
                       (op->getNumResults() == 0 && !isMemoryEffectFree(op))
                   ? refuseOp(op)
                   : success();
      });
}

void Raiser::raiseSlices(func::FuncOp function) {
  Sizes sizes(function);
  auto areKnown = [&](ArrayRef<OpFoldResult> numbers) {
    return llvm::all_of(numbers, [&](OpFoldResult number) {
      return bool(sizes.getIndex(number));
    });
  };
  auto goesForward = [&](OffsetSizeAndStrideOpInterface slice) {
    return llvm::all_of(slice.getMixedStrides(), [&](OpFoldResult stride) {
      return tile::getConstant(sizes.getIndex(stride)).value_or(1) > 0;
    });
  };
  SmallVector<Operation *> replaced;
  auto replace = [&](Operation *op, Value tensor) {
    for (Value &last : llvm::make_second_range(held))
      last = last == op->getResult(0) ? tensor : last;
    op->getResult(0).replaceAllUsesWith(tensor);
    replaced.push_back(op);
  };

  // What lies in an argument that the function writes.
  DenseSet<Value> writable;
  for (const Update &update : getUpdates())
    writable.insert(update.before);
  for (auto op : function.getOps<tensor::InsertSliceOp>()) {
    b.setInsertionPoint(op);
    if (writable.contains(op.getDest()) && areKnown(op.getMixedStrides()) &&
        areKnown(op.getMixedSizes()) && goesForward(op) &&
        isLastUse(op, getUpdates()))
      writable.insert(op);
    else
      replace(op, overlay(b, op,
                          areKnown(op.getMixedOffsets()) &&
                              areKnown(op.getMixedStrides())));
  }
  for (auto op : function.getOps<tensor::ExtractSliceOp>()) {
    b.setInsertionPoint(op);
    if (!areKnown(op.getMixedStrides()) ||
        (!areKnown(op.getMixedOffsets()) && !goesForward(op)))
      replace(op, castTo(op.getType(), gather(b, op)));
  }
  for (Operation *op : replaced)
    op->erase();
}

SmallVector<Update> Raiser::getUpdates() const {
  SmallVector<Update> updates;
  for (bufferization::ToTensorOp before : arguments) {
    auto buffer = cast<BlockArgument>(before.getBuffer());
    auto inPlace = cast<func::FuncOp>(before->getParentOp())
                       .getArgAttrOfType<BoolAttr>(buffer.getArgNumber(),
                                                   kInPlaceAttrName);
    if (held.at(buffer) != before && (!inPlace || inPlace.getValue()))
      updates.push_back({before, held.at(buffer)});
  }
  return updates;
}

/// Each becomes a padding or a slice, a reshape and a transpose.
static LogicalResult lowerPacking(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    auto pack = dyn_cast<linalg::PackOp>(op);
    auto unpack = dyn_cast<linalg::UnPackOp>(op);
    if (!pack && !unpack)
      continue;
    if (llvm::any_of(pack ? pack.getStaticInnerTiles()
                          : unpack.getStaticInnerTiles(),
                     ShapedType::isDynamic) ||
        (pack ? failed(linalg::lowerPack(rewriter, pack,
                                         /*lowerPadLikeWithInsertSlice=*/false))
              : failed(linalg::lowerUnPack(
                    rewriter, unpack,
                    /*lowerUnpadLikeWithExtractSlice=*/false))))
      return emitError(op.getLoc())
             << "cannot compile " << op.getName()
             << " for a GPU, unless its inner tiles have constant sizes";
  }
  return success();
}

FailureOr<SmallVector<Update>> raiseToTensors(func::FuncOp function) {
  if (failed(lowerPacking(function)))
    return failure();
  assertIndices(function);
  Raiser raiser(function);
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()))
      raiser.addArgument(argument);
  for (Operation &op : function.front())
    if (failed(raiser.raise(&op)))
      return failure();
  raiser.raiseSlices(function);
  return raiser.getUpdates();
}

} // namespace heddle
