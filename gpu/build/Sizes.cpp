#include "gpu/build/Sizes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

using Shape = SmallVector<AffineExpr>;

FailureOr<Sizes> Sizes::infer(func::FuncOp function,
                              const Multiples &multiples) {
  Sizes sizes;
  sizes.context = function.getContext();
  unsigned symbol = tile::kMultiprocessorsSymbol;
  for (Value argument : function.getArguments()) {
    if (!isa<ShapedType>(argument.getType()))
      continue;
    Shape shape = sizes.getShape(argument);
    for (AffineExpr &size : shape) {
      if (size)
        continue;
      size = getAffineSymbolExpr(++symbol, sizes.context);
      if (auto known = multiples.find(symbol); known != multiples.end())
        size = size.floorDiv(known->second) * known->second;
    }
    sizes.shapes[argument] = shape;
  }

  WalkResult walk = function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    sizes.inferIndex(op);
    for (OpResult result : op->getResults()) {
      auto type = dyn_cast<RankedTensorType>(result.getType());
      if (!type || type.hasStaticShape())
        continue;
      Shape shape = sizes.getShape(result), inferred = sizes.inferShape(result);
      for (auto [size, found] : llvm::zip(shape, inferred))
        size = size ? size : found;
      if (op->getParentOp() == function &&
          !llvm::all_of(shape, [](auto size) { return bool(size); }))
        return WalkResult(emitError(op->getLoc())
                          << "the size of this " << op->getName()
                          << " does not follow from the arguments' sizes");
      sizes.shapes[result] = shape;
    }
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return sizes;
}

Shape Sizes::getShape(Value shaped) const {
  if (auto known = shapes.find(shaped); known != shapes.end())
    return known->second;
  Shape shape;
  if (auto type = dyn_cast<ShapedType>(shaped.getType());
      type && type.hasRank())
    for (int64_t size : type.getShape())
      shape.push_back(ShapedType::isDynamic(size)
                          ? AffineExpr()
                          : getAffineConstantExpr(size, context));
  return shape;
}

AffineExpr Sizes::getIndex(OpFoldResult index) const {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return getAffineConstantExpr(*constant, context);
  return indices.lookup(cast<Value>(index));
}

void Sizes::inferIndex(Operation *op) {
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isIntOrIndex())
    return;
  if (auto dim = dyn_cast<ShapedDimOpInterface>(op)) {
    Shape shape = getShape(dim.getShapedValue());
    std::optional<int64_t> position = getConstantIntValue(dim.getDimension());
    if (position && size_t(*position) < shape.size())
      indices[op->getResult(0)] = shape[*position];
    return;
  }
  Shape operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(getIndex(operand)))
      return;
  indices[op->getResult(0)] =
      TypeSwitch<Operation *, AffineExpr>(op)
          .Case([&](affine::AffineApplyOp apply) {
            unsigned dims = apply.getMap().getNumDims();
            return apply.getMap().getResult(0).replaceDimsAndSymbols(
                ArrayRef(operands).take_front(dims),
                ArrayRef(operands).drop_front(dims));
          })
          .Case([&](arith::IndexCastOp) { return operands[0]; })
          .Case([&](arith::AddIOp) { return operands[0] + operands[1]; })
          .Case([&](arith::SubIOp) { return operands[0] - operands[1]; })
          .Case([&](arith::MulIOp) { return operands[0] * operands[1]; })
          .Case<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(
              [&](auto) { return operands[0].floorDiv(operands[1]); })
          .Default([](Operation *) { return AffineExpr(); });
}

Shape Sizes::inferShape(OpResult result) const {
  auto getIndices = [&](ArrayRef<OpFoldResult> mixed) {
    return llvm::map_to_vector(
        mixed, [&](OpFoldResult size) { return getIndex(size); });
  };
  return TypeSwitch<Operation *, Shape>(result.getOwner())
      .Case([&](DestinationStyleOpInterface op) {
        return getShape(op.getTiedOpOperand(result)->get());
      })
      .Case<tensor::CastOp, bufferization::ToTensorOp>(
          [&](Operation *op) { return getShape(op->getOperand(0)); })
      .Case([&](scf::ForOp op) {
        return getShape(op.getTiedLoopInit(result)->get());
      })
      .Case([&](bufferization::AllocTensorOp op) {
        return op.getCopy() ? getShape(op.getCopy()) : Shape();
      })
      .Case([&](tensor::EmptyOp op) { return getIndices(op.getMixedSizes()); })
      .Case([&](tensor::ExpandShapeOp op) {
        return getIndices(op.getMixedOutputShape());
      })
      .Case([&](tensor::CollapseShapeOp op) {
        Shape source = getShape(op.getSrc()), shape;
        for (const ReassociationIndices &group : op.getReassociationIndices()) {
          AffineExpr size = getAffineConstantExpr(1, context);
          for (int64_t dim : group)
            size = size && source[dim] ? size * source[dim] : AffineExpr();
          shape.push_back(size);
        }
        return shape;
      })
      .Case([&](tensor::ExtractSliceOp op) {
        Shape shape;
        llvm::SmallBitVector dropped = op.getDroppedDims();
        for (auto [dim, size] : llvm::enumerate(op.getMixedSizes()))
          if (!dropped[dim])
            shape.push_back(getIndex(size));
        return shape;
      })
      .Default([](Operation *) { return Shape(); });
}

} // namespace heddle
