#include "gpu/scheduled/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

using Shape = SmallVector<AffineExpr>;

/// The strides and then the offset of a memref that is not dense.
static SmallVector<int64_t> getStaticLayout(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref || memref.getLayout().isIdentity() || !memref.isStrided())
    return {};
  auto [numbers, offset] = memref.getStridesAndOffset();
  numbers.push_back(offset);
  return numbers;
}

SmallVector<Unknown> listUnknowns(func::FuncOp function) {
  SmallVector<Unknown> unknowns;
  for (auto [argument, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto shaped = dyn_cast<ShapedType>(type);
    unsigned rank = shaped && shaped.hasRank() ? shaped.getRank() : 0;
    for (unsigned dim = 0; dim < rank; ++dim)
      if (shaped.isDynamicDim(dim))
        unknowns.push_back({unsigned(argument), Unknown::Kind::Size, dim});
    for (auto [dim, number] : llvm::enumerate(getStaticLayout(type)))
      if (ShapedType::isDynamic(number))
        unknowns.push_back(
            {unsigned(argument),
             dim < rank ? Unknown::Kind::Stride : Unknown::Kind::Offset,
             unsigned(dim)});
  }
  return unknowns;
}

AffineExpr substitute(affine::AffineApplyOp op, ArrayRef<AffineExpr> operands) {
  unsigned dims = op.getMap().getNumDims();
  return op.getMap().getResult(0).replaceDimsAndSymbols(
      operands.take_front(dims), operands.drop_front(dims));
}

FailureOr<Sizes> Sizes::infer(func::FuncOp function,
                              const Multiples &multiples) {
  Sizes sizes;
  sizes.context = function.getContext();
  for (Value argument : function.getArguments()) {
    Shape shape = sizes.getShape(argument);
    sizes.shapes[argument] = shape;
    for (int64_t number : getStaticLayout(argument.getType()))
      sizes.layouts[argument].push_back(
          getAffineConstantExpr(number, sizes.context));
  }
  unsigned symbol = tile::kMultiprocessorsSymbol;
  for (Unknown unknown : listUnknowns(function)) {
    auto &numbers =
        unknown.kind == Unknown::Kind::Size ? sizes.shapes : sizes.layouts;
    AffineExpr &number =
        numbers[function.getArgument(unknown.argument)][unknown.dim];
    number = getAffineSymbolExpr(++symbol, sizes.context);
    if (auto known = multiples.find(symbol); known != multiples.end())
      number = number.floorDiv(known->second) * known->second;
  }

  WalkResult walk = function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    sizes.inferIndex(op);
    for (OpResult result : op->getResults()) {
      auto type = dyn_cast<ShapedType>(result.getType());
      if (!type || !type.hasRank() || type.hasStaticShape())
        continue;
      Shape shape = sizes.getShape(result), inferred = sizes.inferShape(result);
      for (auto [size, found] : llvm::zip(shape, inferred))
        size = size ? size : found;
      if (op->getParentOp() == function && isa<TensorType>(type) &&
          llvm::is_contained(shape, AffineExpr()))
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

std::optional<Sizes> Sizes::tryToInfer(func::FuncOp function) {
  ScopedDiagnosticHandler quiet(function.getContext(), [](Diagnostic &) {});
  return infer(function);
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

ArrayRef<AffineExpr> Sizes::getLayout(Value argument) const {
  auto known = layouts.find(argument);
  return known == layouts.end() ? ArrayRef<AffineExpr>() : known->second;
}

Shape Sizes::getExtents(linalg::LinalgOp op, unsigned loop) const {
  SmallVector<std::pair<Value, unsigned>> dims;
  op.mapIterationSpaceDimToAllOperandDims(loop, dims);
  Shape extents;
  for (auto [operand, dim] : dims)
    if (AffineExpr size = getShape(operand)[dim])
      extents.push_back(size);
  return extents;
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
            return substitute(apply, operands);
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
      .Case<tensor::CastOp, memref::CastOp, bufferization::ToTensorOp>(
          [&](Operation *op) { return getShape(op->getOperand(0)); })
      .Case([&](scf::ForOp op) {
        return getShape(op.getTiedLoopInit(result)->get());
      })
      .Case([&](bufferization::AllocTensorOp op) {
        return op.getCopy() ? getShape(op.getCopy()) : Shape();
      })
      .Case<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp>(
          [&](auto op) { return getIndices(op.getMixedSizes()); })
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
      .Case([&](tensor::ConcatOp op) {
        Shape shape = getShape(op.getInputs().front());
        AffineExpr &total = shape[op.getDim()];
        for (Value input : op.getInputs().drop_front()) {
          AffineExpr size = getShape(input)[op.getDim()];
          total = total && size ? total + size : AffineExpr();
        }
        return shape;
      })
      .Case([&](tensor::PadOp op) {
        Shape shape = getShape(op.getSource());
        for (auto [size, low, high] :
             llvm::zip(shape, getIndices(op.getMixedLowPad()),
                       getIndices(op.getMixedHighPad())))
          size = size && low && high ? low + size + high : AffineExpr();
        return shape;
      })
      .Case<tensor::ExtractSliceOp, memref::SubViewOp>([&](auto op) {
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
