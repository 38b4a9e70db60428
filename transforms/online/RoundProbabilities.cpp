// transform.heddle.round_probabilities

#include "gpu/analysis/Moves.h"
#include "transforms/CreateMap.h"
#include "transforms/FusionGroup.h"
#include "transforms/NarrowInputs.h"
#include "transforms/online/Chain.h"

using namespace mlir;

namespace heddle {

using namespace online;

/// Whether all that is made of the tensor is rounded to 16 bits, after nothing
/// but elementwise ops.
static bool endsIn16Bits(Value tensor, int depth = 8) {
  return getElementTypeOrSelf(tensor).isFloat(16) ||
         (depth > 0 && llvm::all_of(tensor.getUsers(), [&](Operation *user) {
            return needsOnlySizes(user) ||
                   ((onlyMoves(user) || isElementwise(user)) &&
                    endsIn16Bits(user->getResult(0), depth - 1));
          }));
}

StepResult RoundProbabilitiesOp::apply(transform::TransformRewriter &rewriter,
                                       transform::TransformResults &,
                                       transform::TransformState &state) {
  std::unique_ptr<Plan> plan;
  if (StepResult result = planChain(*this, state, plan);
      !result.succeeded() || !plan)
    return result;
  Operation *first = *state.getPayloadOps(getFirst()).begin();
  Contraction second = llvm::cantFail(Contraction::analyze(plan->sum));
  Value probabilities = second.op->getOperand(0);
  Type type = findNarrowestType(second, 1);
  if (!getElementTypeOrSelf(probabilities).isF32() || !type.isFloat(16) ||
      !plan->running.back().power || !endsIn16Bits(second.op->getResult(0)) ||
      !llvm::all_of(first->getOperands().take_front(2), [](Value input) {
        return getElementTypeOrSelf(input).isFloat(16);
      }))
    return StepResult::success();

  ImplicitLocOpBuilder b(second.op.getLoc(), second.op);
  Value rounded = createMap(b, probabilities, type, probabilities, {},
                            [&](ValueRange x) -> Value {
                              return arith::TruncFOp::create(b, type, x[0]);
                            });
  rounded.getDefiningOp()->setAttr(
      tile::OnlineChoiceAttr::kName,
      b.getAttr<tile::OnlineChoiceAttr>(/*length=*/0, getLoc()));
  second.op->setOperand(0, createMap(b, probabilities, b.getF32Type(), rounded,
                                     {}, [&](ValueRange x) -> Value {
                                       return arith::ExtFOp::create(
                                           b, b.getF32Type(), x[0]);
                                     }));
  Operation *widened = second.op->getOperand(0).getDefiningOp();
  narrowInputs(rewriter, second);
  if (widened->use_empty())
    rewriter.eraseOp(widened);
  return StepResult::success();
}

} // namespace heddle
