// A kernel's parameters are whatever its `tile.parameter`s ask for. The launch
// attribute lists them, and the manifest hands that list to the launcher.

#include "gpu/threads/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace heddle::tile {

/// LLVM turns into registers only the variables of the entry block. Any other
/// stays in local memory.
static void hoistVariables(KernelOp kernel) {
  OpBuilder top = OpBuilder::atBlockBegin(kernel.getBody());
  for (auto variable : collect<LLVM::AllocaOp>(kernel)) {
    Value count = variable.getArraySize();
    if (!matchPattern(count, m_Constant()))
      continue;
    top.setInsertionPointToStart(kernel.getBody());
    Operation *constant = top.clone(*count.getDefiningOp());
    variable.getArraySizeMutable().set(constant->getResult(0));
    variable->moveAfter(constant);
  }
}

LogicalResult makeFunction(KernelOp kernel, const Target &target) {
  llvm::Expected<Platform> platform = getPlatform(kernel.getContext(), target);
  if (failed(report(kernel.getLoc(), platform.takeError())))
    return failure();

  hoistVariables(kernel);
  // Each element had its own address arithmetic, and most of it is shared.
  IRRewriter b(kernel);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(b, dominance, kernel);

  llvm::MapVector<Attribute, SmallVector<ParameterOp>> parameters;
  for (ParameterOp op : collect<ParameterOp>(kernel))
    parameters[op.getWhat()].push_back(op);
  SmallVector<Type> types;
  for (auto &[what, ops] : parameters)
    types.push_back(isa<SymbolAttr>(what) ? b.getI64Type() : ops[0].getType());

  b.setInsertionPoint(kernel);
  auto function = LLVM::LLVMFuncOp::create(
      b, kernel.getLoc(), kernel.getSymName(),
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
  Block *body = function.addEntryBlock(b);
  b.setInsertionPointToStart(body);
  for (auto [entry, argument] : llvm::zip(parameters, body->getArguments())) {
    Value value = argument;
    if (isa<SymbolAttr>(entry.first))
      value = arith::IndexCastOp::create(b, kernel.getLoc(), b.getIndexType(),
                                         value);
    for (ParameterOp op : entry.second)
      b.replaceOp(op, value);
  }
  body->getOperations().splice(body->end(), kernel.getBody()->getOperations());
  b.setInsertionPointToEnd(body);
  LLVM::ReturnOp::create(b, kernel.getLoc(), ValueRange());

  auto launch = b.getAttr<LaunchAttr>(
      kernel.getClusters(), kernel.getClusterBlocks(),
      kernel.getThreads() * kernel.getTeams() + kernel.getProducerThreads(),
      kernel.getSharedBytes(), kernel.getIndexBits(), kernel.getOverlaps(),
      b.getArrayAttr(llvm::to_vector(llvm::make_first_range(parameters))),
      kernel.getGuards().value_or(AffineMap()));
  function->setAttr(LaunchAttr::kName, launch);
  platform->finishKernel(function, launch);
  kernel.erase();
  return success();
}

} // namespace heddle::tile
