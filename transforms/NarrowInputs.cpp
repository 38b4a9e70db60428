#include "transforms/NarrowInputs.h"

#include "gpu/analysis/Limits.h"
#include "gpu/analysis/Product.h"
#include "transforms/CreateMap.h"
#include "transforms/FusionGroup.h"
#include "transforms/Step.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using linalg::LinalgOp;

namespace heddle {
namespace {

/// A type of element, and how to read it if it is an integer.
struct Number {
  Type type;
  bool isUnsigned = false;
};

/// What the casts on a value's way to the contraction do to it.
struct Casts {
  /// How the first of them reads an integer.
  bool isUnsigned = false;
  /// The float that it first becomes, if it is an integer.
  Type converted;
};

/// Where an input's values are at their narrowest.
struct Origin {
  Number number;
  /// The uses by which they reach the contraction, from its own backwards.
  SmallVector<OpOperand *> path;
};

} // namespace

static bool holdsExactly(Type type, Number number) {
  auto wide = dyn_cast<FloatType>(type);
  // Its least value is a subnormal, which APFloat does not count.
  if (isa<Float8E8M0FNUType>(number.type) && type.isF32())
    return true;
  if (auto narrow = dyn_cast<FloatType>(number.type))
    return wide && APFloat::isRepresentableBy(narrow.getFloatSemantics(),
                                              wide.getFloatSemantics());
  return wide && number.type.isInteger() &&
         number.type.getIntOrFloatBitWidth() - !number.isUnsigned <=
             wide.getFPMantissaWidth();
}

/// Follows a scalar back through extensions, and conversions of integers.
static Value skipWidening(Value scalar, Casts &casts) {
  while (Operation *op = scalar.getDefiningOp()) {
    if (isa<arith::SIToFPOp, arith::UIToFPOp>(op))
      casts.converted = scalar.getType();
    else if (!isa<arith::ExtFOp, arith::ExtUIOp>(op) &&
             (!isa<arith::ExtSIOp>(op) || casts.isUnsigned))
      break;
    casts.isUnsigned = isa<arith::ExtUIOp, arith::UIToFPOp>(op);
    scalar = op->getOperand(0);
  }
  return scalar;
}

/// The operand whose values the op only moves, gathers or widens, or null.
static OpOperand *findSource(Operation *op, Casts &casts) {
  if (isReshape(op) || isa_and_present<tensor::ExtractSliceOp>(op))
    return &op->getOpOperand(0);
  if (!isPointwise(op) || readsWindows(op))
    return nullptr;
  Block *body = cast<LinalgOp>(op).getBlock();
  if (auto gather =
          body->back().getOperand(0).getDefiningOp<tensor::ExtractOp>();
      gather && gather->hasOneUse() && gather->getBlock() == body &&
      gather.getTensor().getParentBlock() != body &&
      body->getArguments().back().use_empty())
    return &gather.getTensorMutable();
  auto argument =
      dyn_cast<BlockArgument>(skipWidening(body->back().getOperand(0), casts));
  if (!argument || argument.getOwner() != body)
    return nullptr;
  OpOperand *source = cast<LinalgOp>(op).getMatchingOpOperand(argument);
  return isa<TensorType>(source->get().getType()) ? source : nullptr;
}

/// Nothing if the contraction's own cast of the input may round it.
static std::optional<Origin> findOrigin(const Contraction &contraction,
                                        unsigned input) {
  OpOperand *use = &contraction.op->getOpOperand(input);
  Casts casts = {contraction.isUnsigned, {}};
  if (Type sum = getElementTypeOrSelf(contraction.op.getDpsInits()[0]);
      sum.isFloat())
    casts.converted = sum;
  std::optional<Origin> origin;
  SmallVector<OpOperand *> path;
  for (; use; use = findSource(use->get().getDefiningOp(), casts)) {
    path.push_back(use);
    Number number = {getElementTypeOrSelf(use->get()), casts.isUnsigned};
    if ((!casts.converted || holdsExactly(casts.converted, number)) &&
        (!origin || number.type != origin->number.type))
      origin = {number, path};
  }
  return origin;
}

/// The types in which the matrix unit should get the inputs, if it can.
static std::optional<std::array<Type, 2>>
chooseTypes(Number a, Number b, Type sum, const Target *target) {
  auto isTaken = [&](Type a, Type b) {
    return !target || hasMatrixInstruction(a, b, sum, *target);
  };
  if (sum.isInteger(32) && a.type.isInteger(8) && b.type.isInteger(8) &&
      a.isUnsigned == b.isUnsigned)
    return {{a.type, b.type}};
  if (!sum.isF32())
    return std::nullopt;
  if (a.type.isFloat(8) && b.type.isFloat(8) && isTaken(a.type, b.type))
    return {{a.type, b.type}};
  Builder builder(sum.getContext());
  for (Type type : {a.type, b.type, Type(builder.getF16Type()),
                    Type(builder.getBF16Type())})
    if (type.isFloat(16) && holdsExactly(type, a) && holdsExactly(type, b))
      return {{type, type}};
  if (holdsExactly(builder.getTF32Type(), a) &&
      holdsExactly(builder.getTF32Type(), b))
    return {{sum, sum}};
  return std::nullopt;
}

/// An op with these maps that converts each element of `source`.
static Value createCopy(ImplicitLocOpBuilder &b, Value source, Value like,
                        ArrayRef<AffineMap> maps, Number to) {
  return createMap(b, like, to.type, source, llvm::to_vector(maps),
                   [&](ValueRange x) {
                     return convertScalarToDtype(b, b.getLoc(), x[0], to.type,
                                                 to.isUnsigned);
                   });
}

/// The op that holds the gather, on a tensor of another element type.
static Value gatherFrom(ImplicitLocOpBuilder &b, tensor::ExtractOp gather,
                        Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  auto old = cast<LinalgOp>(gather->getParentOp());
  Value empty = tensor::EmptyOp::create(
      b, tensor::getMixedSizes(b, b.getLoc(), old.getDpsInits()[0]), element);
  IRMapping twins;
  auto op = cast<LinalgOp>(b.clone(*old, twins));
  op.getDpsInitOperand(0)->set(empty);
  op.getBlock()->getArguments().back().setType(element);
  op->getResult(0).setType(empty.getType());
  Value gathered = twins.lookup(gather.getResult());
  gathered.getDefiningOp()->setOperand(0, tensor);
  gathered.setType(element);
  return op->getResult(0);
}

Value repeatMoves(ImplicitLocOpBuilder &b, ArrayRef<OpOperand *> path,
                  Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  for (OpOperand *use : llvm::reverse(path.drop_front())) {
    Operation *op = use->getOwner();
    if (auto gather = dyn_cast<tensor::ExtractOp>(op)) {
      tensor = gatherFrom(b, gather, tensor);
      continue;
    }
    Type moved = cast<ShapedType>(op->getResultTypes()[0]).clone(element);
    if (auto linalgOp = dyn_cast<LinalgOp>(op)) {
      AffineMap read = linalgOp.getMatchingIndexingMap(use),
                written = linalgOp.getIndexingMapsArray().back();
      tensor = read == written
                   ? b.createOrFold<tensor::CastOp>(moved, tensor)
                   : createCopy(b, tensor, linalgOp.getDpsInits()[0],
                                {read, written}, {element});
      continue;
    }
    tensor = b.createOrFold<tensor::CastOp>(
        cast<ShapedType>(use->get().getType()).clone(element), tensor);
    Operation *clone = b.clone(*op);
    clone->setOperand(0, tensor);
    tensor = clone->getResult(0);
    tensor.setType(moved);
  }
  return tensor;
}

/// The input in that type: moved as before, and converted last if at all.
static Value rebuild(ImplicitLocOpBuilder &b, const Origin &origin, Type type) {
  if (Value input = origin.path.front()->get();
      getElementTypeOrSelf(input) == type)
    return input;
  Value tensor = repeatMoves(b, origin.path, origin.path.back()->get());
  if (type == origin.number.type)
    return tensor;
  AffineMap same =
      b.getMultiDimIdentityMap(cast<ShapedType>(tensor.getType()).getRank());
  return createCopy(b, tensor, tensor, {same, same},
                    {type, origin.number.isUnsigned});
}

LinalgOp createProduct(ImplicitLocOpBuilder &b, LinalgOp like,
                       ValueRange inputs, ArrayRef<AffineMap> maps,
                       bool isUnsigned) {
  auto body = [&](OpBuilder &b, Location loc, ValueRange x) {
    Type type = x.back().getType();
    Value lhs = convertScalarToDtype(b, loc, x[0], type, isUnsigned);
    Value rhs = convertScalarToDtype(b, loc, x[1], type, isUnsigned);
    ArithBuilder arithmetic(b, loc);
    Value term = arithmetic.mul(lhs, rhs);
    for (Value scale : x.drop_front(2).drop_back())
      term = arithmetic.mul(term,
                            convertScalarToDtype(b, loc, scale, type, false));
    linalg::YieldOp::create(b, loc, arithmetic.add(x.back(), term));
  };
  return linalg::GenericOp::create(b, like->getResultTypes(), inputs,
                                   like.getDpsInits(), maps,
                                   like.getIteratorTypesArray(), body);
}

static std::optional<std::array<Type, 2>>
chooseTypes(const Contraction &contraction, bool isScaled) {
  std::optional<Origin> lhs = findOrigin(contraction, 0),
                        rhs = findOrigin(contraction, 1);
  if (!lhs || !rhs)
    return std::nullopt;
  auto choose = [&](Type sum) {
    return chooseTypes(lhs->number, rhs->number, sum,
                       Target::of(contraction.op));
  };
  auto types = choose(contraction.getSumType());
  if (!isScaled)
    return types;
  if (auto bytes = choose(IntegerType::get(contraction.op.getContext(), 32)))
    return bytes;
  return types && !(*types)[0].isF32() ? types : std::nullopt;
}

std::optional<NarrowInputs> buildNarrowInputs(ImplicitLocOpBuilder &b,
                                              const Contraction &contraction,
                                              bool isScaled) {
  auto types = chooseTypes(contraction, isScaled);
  if (!types)
    return std::nullopt;
  Origin lhs = *findOrigin(contraction, 0), rhs = *findOrigin(contraction, 1);
  return NarrowInputs{
      {rebuild(b, lhs, (*types)[0]), rebuild(b, rhs, (*types)[1])},
      (*types)[0].isInteger() && lhs.number.isUnsigned};
}

bool narrowInputs(RewriterBase &rewriter, const Contraction &contraction) {
  auto getType = [&](unsigned operand) {
    return getElementTypeOrSelf(contraction.op->getOperand(operand));
  };
  auto types = chooseTypes(contraction, /*isScaled=*/false);
  if (!types || *types == std::array{getType(0), getType(1)} ||
      !contraction.getScales().empty())
    return false;

  Contraction raised = contraction;
  LinalgOp op = raised.op = raiseToTensors(rewriter, contraction.op);
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto [inputs, isUnsigned] = *buildNarrowInputs(b, raised, /*isScaled=*/false);
  LinalgOp narrow =
      createProduct(b, op, inputs, op.getIndexingMapsArray(), isUnsigned);
  // A script may match a named op, whose body follows from its types and from
  // whether it says that its casts are unsigned.
  if (isUnsigned != contraction.isUnsigned) {
    rewriter.replaceOp(op, narrow);
    return true;
  }
  op->setOperands(0, 2, inputs);
  op->getRegion(0).takeBody(narrow->getRegion(0));
  narrow->erase();
  return true;
}

Value buildNarrowest(ImplicitLocOpBuilder &b, const Contraction &contraction,
                     unsigned input) {
  std::optional<Origin> origin = findOrigin(contraction, input);
  return origin ? rebuild(b, *origin, origin->number.type)
                : contraction.op->getOperand(input);
}

Type findNarrowestType(const Contraction &contraction, unsigned input) {
  std::optional<Origin> origin = findOrigin(contraction, input);
  return origin ? origin->number.type
                : getElementTypeOrSelf(contraction.op->getOperand(input));
}

namespace {

/// An op on an input's way that multiplies by a constant.
struct Scaling {
  Operation *multiplication = nullptr;
  Value scaled;
  double factor = 1;
};

} // namespace

/// Nothing unless the input has 16 bits but for one such op, or none. The
/// contraction must be all that needs the scaled values.
static std::optional<Scaling> findScaling(OpOperand *use) {
  Scaling scaling;
  bool isPrivate = true;
  while (use && !getElementTypeOrSelf(use->get()).isFloat(16)) {
    Operation *op = use->get().getDefiningOp();
    isPrivate &=
        llvm::count_if(use->get().getUsers(), std::not_fn(needsOnlySizes)) == 1;
    auto product = isElementwise(op) ? cast<LinalgOp>(op)
                                           .getBlock()
                                           ->back()
                                           .getOperand(0)
                                           .getDefiningOp<arith::MulFOp>()
                                     : nullptr;
    Casts casts;
    if (!product) {
      use = findSource(op, casts);
      continue;
    }
    // Exporters write an f32 constant as the truncation of an f64.
    Value factor = product.getRhs();
    if (auto rounding = factor.getDefiningOp<arith::TruncFOp>())
      factor = rounding.getIn();
    auto argument =
        dyn_cast<BlockArgument>(skipWidening(product.getLhs(), casts));
    FloatAttr number;
    if (scaling.multiplication || !isPrivate || !product.getType().isF32() ||
        !argument || argument.getOwner() != product->getBlock() ||
        !matchPattern(factor, m_Constant(&number)))
      return std::nullopt;
    scaling = {product, product.getLhs(), float(number.getValueAsDouble())};
    use = cast<LinalgOp>(op).getMatchingOpOperand(argument);
  }
  bool isModerate = std::fabs(std::log2(std::fabs(scaling.factor))) <= 16;
  return use && isModerate ? std::optional(scaling) : std::nullopt;
}

bool scaleResultInstead(RewriterBase &rewriter,
                        const Contraction &contraction) {
  LinalgOp op = contraction.op;
  auto fill = op.getDpsInits()[0].getDefiningOp<linalg::FillOp>();
  if (!op.hasPureTensorSemantics() || !fill ||
      !matchPattern(fill.value(), m_AnyZeroFloat()) ||
      !getElementTypeOrSelf(op->getResult(0)).isF32())
    return false;
  std::optional<Scaling> lhs = findScaling(&op->getOpOperand(0)),
                         rhs = findScaling(&op->getOpOperand(1));
  if (!lhs || !rhs || (!lhs->multiplication && !rhs->multiplication))
    return false;
  for (const Scaling &scaling : {*lhs, *rhs})
    if (scaling.multiplication)
      rewriter.replaceOp(scaling.multiplication, scaling.scaled);
  Value result = op->getResult(0);
  SmallVector<OpOperand *> uses =
      llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  ImplicitLocOpBuilder b(op.getLoc(), op->getNextNode());
  Value scaled = createMap(
      b, result, b.getF32Type(), result, {}, [&](ValueRange x) -> Value {
        return arith::MulFOp::create(
            b, x[0],
            arith::ConstantOp::create(
                b, b.getF32FloatAttr(float(lhs->factor * rhs->factor))));
      });
  for (OpOperand *use : uses)
    use->set(scaled);
  return true;
}

bool isExactInTf32(const Contraction &contraction) {
  return llvm::all_of(llvm::seq(2u), [&](unsigned input) {
    std::optional<Origin> origin = findOrigin(contraction, input);
    return getElementTypeOrSelf(contraction.op->getOperand(input)).isF32() &&
           origin &&
           holdsExactly(FloatTF32Type::get(contraction.op.getContext()),
                        origin->number);
  });
}

} // namespace heddle
