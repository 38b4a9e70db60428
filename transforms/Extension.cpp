#include "transforms/Extension.h"

#include "gpu/ir/Tile.h"
#include "transforms/Ops.h"
#include "transforms/StepTypes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

/// `custom<Size>`: an integer, or a param.
static ParseResult
parseSize(OpAsmParser &parser,
          SmallVectorImpl<OpAsmParser::UnresolvedOperand> &params,
          DenseI64ArrayAttr &sizes) {
  return parseDynamicIndexList(parser, params, sizes, /*valueTypes=*/nullptr,
                               AsmParser::Delimiter::None);
}

static void printSize(OpAsmPrinter &printer, Operation *, OperandRange params,
                      ArrayRef<int64_t> sizes) {
  if (params.empty())
    printer << sizes[0];
  else
    printer << params[0];
}

/// `custom<Name>`: a bare word.
static ParseResult parseName(OpAsmParser &parser, StringAttr &name) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  name = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printName(OpAsmPrinter &printer, Operation *, StringAttr name) {
  printer << name.getValue();
}

/// `custom<Limit>`: an integer, or nothing. Unlike an attribute, it has no
/// type.
static ParseResult parseLimit(OpAsmParser &parser, IntegerAttr &limit) {
  int64_t value = 0;
  OptionalParseResult parsed = parser.parseOptionalInteger(value);
  if (!parsed.has_value())
    return success();
  limit = parser.getBuilder().getI64IntegerAttr(value);
  return *parsed;
}

static void printLimit(OpAsmPrinter &printer, Operation *, IntegerAttr limit) {
  if (limit)
    printer << limit.getInt();
}

/// `custom<Types>`: see Step.td.
template <typename... Variables>
static ParseResult parseTypes(OpAsmParser &parser, Variables &&...variables) {
  heddle::StepTypes types;
  types.add(variables...);
  return types.parse(parser);
}

template <typename... Values>
static void printTypes(OpAsmPrinter &printer, Operation *step,
                       const Values &...) {
  heddle::StepTypes::print(printer, step);
}

#define GET_OP_CLASSES
#include "transforms/Ops.cpp.inc"

namespace heddle {
namespace {

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)
  using Base::Base;

  void init() {
    declareGeneratedDialect<affine::AffineDialect>();
    declareGeneratedDialect<arith::ArithDialect>();
    declareGeneratedDialect<bufferization::BufferizationDialect>();
    declareGeneratedDialect<gpu::GPUDialect>();
    declareGeneratedDialect<linalg::LinalgDialect>();
    declareGeneratedDialect<math::MathDialect>();
    declareGeneratedDialect<scf::SCFDialect>();
    declareGeneratedDialect<tensor::TensorDialect>();
    // The verifiers look hardware up by name.
    declareDependentDialect<tile::TileDialect>();
    registerTransformOps<
#define GET_OP_LIST
#include "transforms/Ops.cpp.inc"
        >();
  }
};

} // namespace

void registerTransformOps(DialectRegistry &registry) {
  registry.addExtensions<Extension>();
}

} // namespace heddle
