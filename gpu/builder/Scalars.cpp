// TileBuilder: single numbers, from outside any linalg op or from a computed
// place.

#include "gpu/analysis/IntegerOps.h"
#include "gpu/builder/Overlay.h"
#include "gpu/builder/Packing.h"
#include "gpu/builder/TileBuilder.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace heddle::tile;

namespace heddle {

void TileBuilder::guardDivisor(Operation *op) {
  if (!isIntegerDivision(op))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value divisor = op->getOperand(1);
  auto constant = [&](int64_t value) {
    return arith::ConstantOp::create(
        b, b.getIntegerAttr(divisor.getType(), value));
  };
  Value isZero =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, divisor, constant(0));
  op->setOperand(1, arith::SelectOp::create(b, isZero, constant(1), divisor));
}

Value TileBuilder::importScalar(Value scalar) {
  Location loc = scalar.getLoc();
  Operation *op = scalar.getDefiningOp();
  // A kernel's own arithmetic wraps round, where the launcher's would refuse.
  bool isCopied = op && isa<arith::ArithDialect>(op->getDialect());
  if (AffineExpr index = scalar.getType().isIndex() && !isCopied
                             ? space.translate(scalar)
                             : AffineExpr())
    return space.materialize(b, loc, index);
  if (!op && !isInGrid(scalar))
    return gather(scalar, {});
  auto extract = dyn_cast_if_present<tensor::ExtractOp>(op);
  if (!op || op->getNumRegions() > 0 || !isMemoryEffectFree(op) ||
      (extract
           ? isInGrid(extract.getTensor())
           : llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>))) {
    emitError(loc) << "cannot compute this value on a GPU";
    return {};
  }
  IRMapping operands;
  Values imported;
  for (Value operand : op->getOperands().drop_front(extract ? 1 : 0)) {
    if (!imported.emplace_back(importScalar(operand)))
      return {};
    operands.map(operand, imported.back());
  }
  if (extract)
    return gather(extract.getTensor(), imported);
  Operation *copy = b.clone(*op, operands);
  guardDivisor(copy);
  return copy->getResult(cast<OpResult>(scalar).getResultNumber());
}

/// It is clamped too, since a warp that only copies makes no assertions.
Value TileBuilder::importOffset(Value offset, AffineExpr limit) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(top);
  Location loc = offset.getLoc();
  Value imported = importScalar(offset), last = materialize(b, loc, limit - 1);
  if (!imported) {
    hasFailedImport = true;
    return last;
  }
  requireBelow(b, loc, imported, materialize(b, loc, limit));
  return arith::MinUIOp::create(b, loc, imported, last);
}

/// Indices are clamped, since those past a ragged tile's end may be anything.
Value TileBuilder::gather(Value tensor, ValueRange indices) {
  Location loc = tensor.getLoc();
  Element element = {tensor, {}};
  for (auto [index, size] :
       llvm::zip(indices, program.getSizes().getShape(tensor))) {
    Value clamped =
        arith::MinUIOp::create(b, loc, index, materialize(b, loc, size - 1));
    element.at.push_back(
        space.getPosition(space.addAxis({.extent = size, .origin = clamped})));
  }
  element = space.traceBack(element);
  if (Value bytes = getPackedBytes(element.tensor)) {
    Coordinates shape = program.getSizes().getShape(element.tensor);
    auto [position, shift] =
        locatePacked(element.at, shape, element.tensor.getType());
    Value byte =
        gather(bytes, llvm::map_to_vector(position, [&](AffineExpr index) {
                 return space.materialize(b, loc, index);
               }));
    return takeFromByte(b, loc, byte, space.materialize(b, loc, shift),
                        getElementTypeOrSelf(tensor));
  }
  FailureOr<Storage> storage = program.getStorage(element.tensor);
  if (failed(storage))
    return {};
  Value offset = space.materialize(
      b, loc,
      space.simplify(storage->offset +
                     storage->getDistance(storage->locate(element.at))));
  return GatherOp::create(b, loc, storage->elementType, storage->buffer,
                          offset);
}

} // namespace heddle
