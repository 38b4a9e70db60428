#include "gpu/Compiler.h"

#include "gpu/Launches.h"
#include "gpu/ir/Hardware.h"

using namespace mlir;

namespace heddle {

LogicalResult lowerToThreads(ModuleOp payload, const Target &target,
                             runtime::Bundle &bundle) {
  // The manifest has named the arguments' dynamic sizes, and found which agree.
  SmallVector<runtime::Expr> symbols = {
      runtime::Expr::name(runtime::kMultiprocessors)};
  for (auto function : payload.getOps<func::FuncOp>())
    for (auto [type, buffer] :
         llvm::zip(function.getArgumentTypes(), bundle.manifest.buffers))
      for (auto [dim, size] : llvm::enumerate(buffer.shape))
        if (cast<ShapedType>(type).isDynamicDim(dim))
          symbols.push_back(size);

  if (failed(lowerToStage(payload, target, getLoweringStages().back())))
    return failure();
  return addLaunches(payload, symbols, bundle);
}

FailureOr<GeneratedCode> generateCode(ModuleOp threads, const Target &target,
                                      CodeLevel level) {
  llvm::Expected<tile::Platform> platform =
      tile::getPlatform(threads.getContext(), target);
  if (failed(report(threads.getLoc(), platform.takeError())))
    return failure();
  OwningOpRef<ModuleOp> copy = threads.clone();
  return platform->generateCode(*copy, target, level);
}

} // namespace heddle
