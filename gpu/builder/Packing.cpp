#include "gpu/builder/Packing.h"

#include "gpu/ir/Launch.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace heddle {

/// Marks the generic that unpacks.
static constexpr StringLiteral kUnpacks = "heddle.unpacks";

int64_t getPacking(Type shapedOrElement) {
  Type type = getElementTypeOrSelf(shapedOrElement);
  if (type.isSignlessInteger(2))
    return 4;
  return type.isSignlessInteger(4) || isa<Float4E2M1FNType>(type) ? 2 : 1;
}

static int64_t getBits(Type type) { return CHAR_BIT / getPacking(type); }

BlockArgument getPackedArgument(Value bytes) {
  auto cast = bytes.getDefiningOp<UnrealizedConversionCastOp>();
  if (!cast || cast.getInputs().size() < 2 ||
      getPacking(cast.getInputs()[0].getType()) == 1)
    return {};
  return dyn_cast<BlockArgument>(cast.getInputs()[0]);
}

Value getPackedBytes(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || !op->hasAttr(kUnpacks))
    return {};
  return (*op.getOps<tensor::ExtractOp>().begin()).getTensor();
}

/// How many of a packed tensor's dimensions its bytes have too. The others are
/// joined.
static size_t countKeptDims(Type tensor) {
  ArrayRef<int64_t> shape = cast<ShapedType>(tensor).getShape();
  return !shape.empty() && ShapedType::isStatic(shape.back()) &&
                 shape.back() % getPacking(tensor) == 0
             ? shape.size() - 1
             : 0;
}

std::pair<SmallVector<AffineExpr>, AffineExpr>
locatePacked(ArrayRef<AffineExpr> at, ArrayRef<AffineExpr> shape, Type tensor) {
  size_t kept = countKeptDims(tensor);
  AffineExpr index = getAffineConstantExpr(0, tensor.getContext());
  for (auto [coordinate, size] : llvm::drop_begin(llvm::zip(at, shape), kept))
    index = index * size + coordinate;
  int64_t packing = getPacking(tensor);
  SmallVector<AffineExpr> position(at.take_front(kept));
  position.push_back(index.floorDiv(packing));
  return {position, index % packing * getBits(tensor)};
}

Value takeFromByte(OpBuilder &b, Location loc, Value byte, Value shift,
                   Type element) {
  Value low = arith::ShRUIOp::create(
      b, loc, byte, arith::IndexCastOp::create(b, loc, byte.getType(), shift));
  Value bits =
      arith::TruncIOp::create(b, loc, b.getIntegerType(getBits(element)), low);
  return isa<FloatType>(element)
             ? arith::BitcastOp::create(b, loc, element, bits)
             : bits;
}

namespace {

/// A tensor's sizes, as affine expressions with a symbol for each dynamic one.
struct Shape {
  Shape(ImplicitLocOpBuilder &b, Value tensor)
      : mixed(tensor::getMixedSizes(b, b.getLoc(), tensor)),
        count(b.getAffineConstantExpr(1)) {
    for (OpFoldResult size : mixed) {
      auto value = dyn_cast<Value>(size);
      sizes.push_back(
          value ? b.getAffineSymbolExpr(symbols.size())
                : b.getAffineConstantExpr(*getConstantIntValue(size)));
      if (value)
        symbols.push_back(value);
      count = count * sizes.back();
    }
    size_t kept = countKeptDims(tensor.getType());
    bytes.assign(sizes.begin(), sizes.begin() + kept);
    bytes.push_back(
        (kept ? sizes.back() : count).ceilDiv(getPacking(tensor.getType())));
  }

  Value apply(ImplicitLocOpBuilder &b, AffineExpr expr,
              ValueRange dims = {}) const {
    SmallVector<Value> operands(dims);
    operands.append(symbols);
    return affine::AffineApplyOp::create(
        b, AffineMap::get(dims.size(), symbols.size(), expr), operands);
  }

  SmallVector<Value> applyAll(ImplicitLocOpBuilder &b,
                              ArrayRef<AffineExpr> exprs,
                              ValueRange dims = {}) const {
    return llvm::map_to_vector(
        exprs, [&](AffineExpr expr) { return apply(b, expr, dims); });
  }

  /// Of the tensor's bytes.
  RankedTensorType getBytesType(Builder &b) const {
    return RankedTensorType::get(
        llvm::map_to_vector(bytes,
                            [](AffineExpr size) {
                              return tile::getConstant(size).value_or(
                                  ShapedType::kDynamic);
                            }),
        b.getI8Type());
  }

  SmallVector<OpFoldResult> mixed;
  SmallVector<AffineExpr> sizes, bytes;
  SmallVector<Value> symbols;
  AffineExpr count;
};

} // namespace

/// An op with no inputs, that computes each element from its indices.
static linalg::GenericOp
generate(ImplicitLocOpBuilder &b, Value empty,
         function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> compute) {
  int64_t rank = cast<ShapedType>(empty.getType()).getRank();
  return linalg::GenericOp::create(
      b, empty.getType(), ValueRange(), empty, b.getMultiDimIdentityMap(rank),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &inner, Location loc, ValueRange) {
        ImplicitLocOpBuilder body(loc, inner);
        SmallVector<Value> indices;
        for (int64_t dim : llvm::seq(rank))
          indices.push_back(linalg::IndexOp::create(body, dim));
        linalg::YieldOp::create(body, compute(body, indices));
      });
}

/// Lets all that read the tensor read the bytes that `getBytes` gives.
static void
unpack(Value tensor,
       function_ref<Value(ImplicitLocOpBuilder &, const Shape &)> getBytes) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  ImplicitLocOpBuilder b(tensor.getLoc(), tensor.getContext());
  b.setInsertionPointAfterValue(tensor);
  Shape shape(b, tensor);
  Value bytes = getBytes(b, shape);
  Type element = getElementTypeOrSelf(tensor);
  linalg::GenericOp unpacked = generate(
      b, tensor::EmptyOp::create(b, tensor.getType(), shape.symbols),
      [&](ImplicitLocOpBuilder &body, ValueRange indices) {
        auto [position, shift] = locatePacked(
            body.getMultiDimIdentityMap(indices.size()).getResults(),
            shape.sizes, tensor.getType());
        Value byte = tensor::ExtractOp::create(
            body, bytes, shape.applyAll(body, position, indices));
        return takeFromByte(body, body.getLoc(), byte,
                            shape.apply(body, shift, indices), element);
      });
  unpacked->setAttr(kUnpacks, b.getUnitAttr());
  for (OpOperand *use : uses)
    use->set(unpacked.getResult(0));
}

static void unpackArgument(Value tensor, BlockArgument argument) {
  unpack(tensor, [&](ImplicitLocOpBuilder &b, const Shape &shape) {
    SmallVector<Value> operands = {argument};
    operands.append(shape.applyAll(b, shape.bytes));
    return UnrealizedConversionCastOp::create(b, shape.getBytesType(b),
                                              operands)
        .getResult(0);
  });
}

static LogicalResult unpackConstant(arith::ConstantOp op) {
  int64_t packing = getPacking(op.getType()), bits = getBits(op.getType());
  int64_t count = cast<ShapedType>(op.getType()).getNumElements();
  auto dense = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!dense)
    return emitError(op.getLoc())
           << "this constant must be dense, or a dense_resource of "
           << llvm::divideCeilSigned(count, packing) << " bytes, or of "
           << count << " with one for each element";
  // Kernels make a splat for themselves.
  if (dense.isSplat() || count == 0)
    return success();
  // MLIR gives each element a byte.
  std::vector<char> bytes(llvm::divideCeilSigned(count, packing));
  for (auto [index, element] : llvm::enumerate(dense.getRawData())) {
    char &byte = bytes[index / packing];
    byte = char(byte | (element & ((1 << bits) - 1)) << index % packing * bits);
  }
  unpack(op, [&](ImplicitLocOpBuilder &b, const Shape &shape) {
    return arith::ConstantOp::create(
        b, DenseElementsAttr::getFromRawBuffer(shape.getBytesType(b), bytes));
  });
  return success();
}

/// The bytes of a result. The spare bits of the last are zeros.
static Value pack(ImplicitLocOpBuilder &b, Value tensor) {
  int64_t packing = getPacking(tensor.getType());
  int64_t bits = getBits(tensor.getType());
  if (int64_t rank = cast<ShapedType>(tensor.getType()).getRank(); rank > 1) {
    ReassociationIndices all = llvm::to_vector(llvm::seq(rank));
    tensor = tensor::CollapseShapeOp::create(b, tensor, all);
  }
  Shape shape(b, tensor);
  RankedTensorType type = shape.getBytesType(b);
  SmallVector<Value> dynamicSizes;
  if (!type.hasStaticShape())
    dynamicSizes.push_back(shape.apply(b, shape.bytes[0]));
  Value count = shape.apply(b, shape.count);

  auto getByte = [&](ImplicitLocOpBuilder &body, ValueRange position) {
    auto get = [&](int64_t number) {
      return arith::ConstantIntOp::create(body, number, CHAR_BIT);
    };
    Value byte = get(0);
    for (int64_t lane : llvm::seq(packing)) {
      Value index = shape.apply(body, body.getAffineDimExpr(0) * packing + lane,
                                position);
      Value code = tensor::ExtractOp::create(
          body, tensor, shape.sizes.empty() ? ValueRange() : ValueRange(index));
      code =
          body.createOrFold<arith::BitcastOp>(body.getIntegerType(bits), code);
      code = arith::ExtUIOp::create(body, byte.getType(), code);
      if (shape.count.getLargestKnownDivisor() % packing != 0)
        code = arith::SelectOp::create(
            body,
            arith::CmpIOp::create(body, arith::CmpIPredicate::ult, index,
                                  count),
            code, get(0));
      byte = arith::OrIOp::create(
          body, byte, arith::ShLIOp::create(body, code, get(lane * bits)));
    }
    return byte;
  };
  return generate(b, tensor::EmptyOp::create(b, type, dynamicSizes), getByte)
      .getResult(0);
}

static bool isPackedTensor(Value value) {
  return isa<RankedTensorType>(value.getType()) &&
         getPacking(value.getType()) > 1;
}

LogicalResult exposePacking(func::FuncOp function) {
  for (auto op : llvm::to_vector(function.getOps<arith::ConstantOp>()))
    if (isPackedTensor(op) && failed(unpackConstant(op)))
      return failure();
  for (auto op : llvm::to_vector(function.getOps<bufferization::ToTensorOp>()))
    if (auto argument = dyn_cast<BlockArgument>(op.getBuffer());
        argument && isPackedTensor(op))
      unpackArgument(op, argument);
  for (BlockArgument argument : function.getArguments())
    if (isPackedTensor(argument))
      unpackArgument(argument, argument);

  Operation *end = function.front().getTerminator();
  for (OpOperand &result : end->getOpOperands())
    if (isPackedTensor(result.get())) {
      ImplicitLocOpBuilder b(result.get().getLoc(), end);
      result.set(pack(b, result.get()));
    }
  return success();
}

} // namespace heddle
