// A plugin that adds a step and a pass to Heddle. It needs only MLIR's headers:
// docs/plugins.md says how to build and load it.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformTypes.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <numeric>

using namespace mlir;

namespace {

/// `%depth = transform.example.even_depth %mm`
///
/// For each op, the largest power of two up to 64 that divides its reduced
/// loop. With that size, `tile_k` leaves no ragged step.
class EvenDepthOp
    : public Op<EvenDepthOp, OpTrait::OneOperand, OpTrait::OneResult,
                MemoryEffectOpInterface::Trait,
                transform::TransformOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EvenDepthOp)
  using Op::Op;

  static constexpr StringLiteral getOperationName() {
    return "transform.example.even_depth";
  }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    Builder &builder = parser.getBuilder();
    state.addTypes(builder.getType<transform::ParamType>(builder.getI64Type()));
    OpAsmParser::UnresolvedOperand handle;
    return failure(
        parser.parseOperand(handle) ||
        parser.resolveOperand(handle, builder.getType<transform::AnyOpType>(),
                              state.operands));
  }
  void print(OpAsmPrinter &printer) { printer << ' ' << getOperand(); }

  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
    transform::onlyReadsHandle((*this)->getOpOperands(), effects);
    transform::producesHandle((*this)->getOpResults(), effects);
    transform::onlyReadsPayload(effects);
  }

  DiagnosedSilenceableFailure apply(transform::TransformRewriter &rewriter,
                                    transform::TransformResults &results,
                                    transform::TransformState &state) {
    constexpr int64_t kDeepest = 64;
    SmallVector<Attribute> depths;
    for (Operation *payload : state.getPayloadOps(getOperand())) {
      auto op = dyn_cast<linalg::LinalgOp>(payload);
      SmallVector<unsigned> reduced;
      if (op)
        op.getReductionDims(reduced);
      if (reduced.size() != 1 ||
          ShapedType::isDynamic(op.getStaticLoopRanges()[reduced[0]]))
        return emitSilenceableFailure(getLoc())
               << "needs a linalg op with one reduced loop, of a static size";
      depths.push_back(rewriter.getI64IntegerAttr(
          std::gcd(op.getStaticLoopRanges()[reduced[0]], kDeepest)));
    }
    results.setParams((*this)->getOpResult(0), depths);
    return DiagnosedSilenceableFailure::success();
  }
};

struct Extension : transform::TransformDialectExtension<Extension> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Extension)
  using Base::Base;

  void init() { registerTransformOps<EvenDepthOp>(); }
};

/// `example-approximate` lets each `math` function be approximate.
struct Approximate : PassWrapper<Approximate, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Approximate)

  StringRef getArgument() const override { return "example-approximate"; }

  void runOnOperation() override {
    getOperation()->walk([&](arith::ArithFastMathInterface op) {
      if (op->getName().getDialectNamespace() == "math")
        op->setAttr(op.getFastMathAttrName(),
                    arith::FastMathFlagsAttr::get(
                        &getContext(), op.getFastMathFlagsAttr().getValue() |
                                           arith::FastMathFlags::afn));
    });
  }
};

} // namespace

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {
      MLIR_PLUGIN_API_VERSION, "example", "1",
      [](DialectRegistry *registry) { registry->addExtensions<Extension>(); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "example", "1",
          [] { PassRegistration<Approximate>(); }};
}
