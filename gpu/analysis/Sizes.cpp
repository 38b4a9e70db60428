#include "gpu/analysis/Sizes.h"

#include "gpu/analysis/IntegerOps.h"
#include "gpu/analysis/Polynomial.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace heddle {

using Shape = SmallVector<AffineExpr>;

/// A manifest writes each expression out in full, and limits its length.
static constexpr int64_t kMaxOperands = 256;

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

bool isAtTopLevel(Operation *op) {
  Operation *parent = op->getParentOp();
  return isa<scf::IfOp>(parent) ? isAtTopLevel(parent)
                                : isa<func::FuncOp>(parent);
}

Sizes::Sizes(func::FuncOp function, const Multiples &multiples)
    : context(function.getContext()),
      algebra(tile::kMultiprocessorsSymbol + 1 + listUnknowns(function).size(),
              function) {
  for (Value argument : function.getArguments()) {
    Shape shape = getShape(argument);
    shapes[argument] = shape;
    for (int64_t number : getStaticLayout(argument.getType()))
      layouts[argument].push_back(algebra.get(number));
  }
  unsigned symbol = tile::kMultiprocessorsSymbol;
  for (Unknown unknown : listUnknowns(function)) {
    auto &numbers = unknown.kind == Unknown::Kind::Size ? shapes : layouts;
    AffineExpr &number =
        numbers[function.getArgument(unknown.argument)][unknown.dim];
    number = getAffineSymbolExpr(++symbol, context);
    if (auto known = multiples.find(symbol); known != multiples.end())
      number = number.floorDiv(known->second) * known->second;
  }
  for (Block &block : function)
    inferAll(block);
}

void Sizes::inferAll(Block &block) {
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        inferAll(inner);
    for (OpResult result : op.getResults()) {
      if (result.getType().isIntOrIndex()) {
        AffineExpr index = inferIndex(result);
        if (index && algebra.countOperands(index) <= kMaxOperands)
          indices[result] = index;
      }
      auto type = dyn_cast<ShapedType>(result.getType());
      if (!type || !type.hasRank() || type.hasStaticShape())
        continue;
      Shape shape = getShape(result), inferred = inferShape(result);
      for (auto [size, found] : llvm::zip(shape, inferred))
        if (!size && found)
          size = Polynomial::normalize(found);
      shapes[result] = shape;
    }
  }
}

/// Blames the first op on the way to the size that the launcher cannot compute.
static LogicalResult refuseUnknownSize(Operation *op, const Sizes &sizes) {
  auto isUnknown = [&](Value value) {
    return value.getType().isIntOrIndex() && !sizes.getIndex(value);
  };
  Operation *cause = op;
  while (cause) {
    auto operand = llvm::find_if(cause->getOperands(), isUnknown);
    if (operand == cause->operand_end())
      break;
    cause = (*operand).getDefiningOp();
  }
  InFlightDiagnostic error = emitError(op->getLoc());
  error << "the size of this " << op->getName();
  if (cause == op || !cause ||
      llvm::any_of(cause->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return error << " does not follow from the arguments' sizes; a launch "
                    "cannot read a tensor or a scalar argument, so take the "
                    "size from tensor.dim of an argument";
  error << " needs an op that a launch cannot compute, or not in a formula of "
        << kMaxOperands << " operands; use the signed arithmetic of integers";
  error.attachNote(cause->getLoc()) << "it is this " << cause->getName();
  return error;
}

FailureOr<Sizes> Sizes::infer(func::FuncOp function,
                              const Multiples &multiples) {
  Sizes sizes(function, multiples);
  WalkResult walk = function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == function)
      return WalkResult::advance();
    for (OpResult result : op->getResults())
      if (isa<RankedTensorType>(result.getType()) &&
          llvm::is_contained(sizes.getShape(result), AffineExpr()) &&
          !isa<scf::IfOp>(op))
        return WalkResult(refuseUnknownSize(op, sizes));
    auto branch = dyn_cast<scf::IfOp>(op);
    if (branch && !sizes.getIndex(branch.getCondition()) &&
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
      return WalkResult(emitError(op->getLoc())
                        << "a launch can branch only on the arguments' sizes; "
                           "compute both tensors, and choose between their "
                           "elements with arith.select");
    return branch ? WalkResult::advance() : WalkResult::skip();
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
  // Upstream's own list skips an operand that has any index other than a loop.
  Shape extents;
  for (OpOperand &operand : op->getOpOperands())
    for (auto [index, size] :
         llvm::zip(op.getMatchingIndexingMap(&operand).getResults(),
                   getShape(operand.get())))
      if (size && index == getAffineDimExpr(loop, op.getContext()))
        extents.push_back(size);
  return extents;
}

AffineExpr Sizes::getIndex(OpFoldResult index) const {
  auto value = dyn_cast<Value>(index);
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return algebra.get(value && value.getType().isInteger(1) ? *constant != 0
                                                             : *constant);
  return indices.lookup(value);
}

AffineExpr Sizes::getDim(Operation *op) const {
  auto dim = dyn_cast<ShapedDimOpInterface>(op);
  if (!dim)
    return {};
  Shape shape = getShape(dim.getShapedValue());
  std::optional<int64_t> position = getConstantIntValue(dim.getDimension());
  return position && size_t(*position) < shape.size() ? shape[*position]
                                                      : AffineExpr();
}

AffineExpr Sizes::isReached(Operation *op) {
  auto branch = op->getParentOfType<scf::IfOp>();
  if (!branch)
    return algebra.get(1);
  AffineExpr outer = isReached(branch), test = getIndex(branch.getCondition());
  if (!test)
    return outer;
  bool isThen = branch.getThenRegion().isAncestor(op->getParentRegion());
  return algebra.min(outer, isThen ? test : SizeAlgebra::negate(test));
}

AffineExpr Sizes::inferIndex(OpResult result) {
  Operation *op = result.getOwner();
  if (AffineExpr size = getDim(op))
    return size;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    auto list = extract.getTensor().getDefiningOp<tensor::FromElementsOp>();
    std::optional<int64_t> position;
    if (list && extract.getIndices().size() == 1)
      position = getConstantIntValue(extract.getIndices()[0]);
    return position && size_t(*position) < list.getElements().size()
               ? getIndex(list.getElements()[*position])
               : AffineExpr();
  }

  SmallVector<Value> values = op->getOperands();
  auto branch = dyn_cast<scf::IfOp>(op);
  if (branch)
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      values.push_back(yield.getOperand(result.getResultNumber()));
  Shape operands;
  for (Value value : values)
    if (!operands.emplace_back(getIndex(value)))
      return {};
  if (branch)
    return algebra.select(operands[0], operands[1], operands[2]);
  // The launcher computes both branches, and must not divide by 0 in the other.
  if (isIntegerDivision(op) && tile::getConstant(operands[1]).value_or(0) == 0)
    operands[1] = algebra.select(isReached(op), operands[1], algebra.get(1));
  return op->getNumResults() == 1 ? evaluateIntegerOp(op, operands, algebra)
                                  : AffineExpr();
}

Shape Sizes::inferShape(OpResult result) {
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
      // The bytes of a packed argument: see gpu/builder/Packing.h.
      .Case([&](UnrealizedConversionCastOp op) {
        return getIndices(getAsOpFoldResult(op.getInputs().drop_front()));
      })
      .Case([&](scf::ForOp op) {
        return getShape(op.getTiedLoopInit(result)->get());
      })
      .Case([&](scf::IfOp op) {
        AffineExpr test = getIndex(op.getCondition());
        unsigned position = result.getResultNumber();
        Shape shape = getShape(op.thenYield().getOperand(position));
        for (auto [size, other] :
             llvm::zip(shape, getShape(op.elseYield().getOperand(position))))
          size = test && size && other ? algebra.select(test, size, other)
                                       : AffineExpr();
        return shape;
      })
      .Case<bufferization::AllocTensorOp, tensor::SplatOp>([&](auto op) {
        if (auto alloc = dyn_cast<bufferization::AllocTensorOp>(*op);
            alloc && alloc.getCopy())
          return getShape(alloc.getCopy());
        return getIndices(getMixedValues(op.getType().getShape(),
                                         op.getDynamicSizes(), context));
      })
      .Case([&](tensor::ReshapeOp op) {
        Shape shape;
        if (auto list = op.getShape().getDefiningOp<tensor::FromElementsOp>())
          for (Value size : list.getElements())
            shape.push_back(getIndex(size));
        return shape;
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
