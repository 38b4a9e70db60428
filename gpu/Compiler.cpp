#include "gpu/Compiler.h"

#include "gpu/abi/Launches.h"
#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Limits.h"
#include "gpu/analysis/Sizes.h"
#include "gpu/ir/Hardware.h"
#include "gpu/upstream/Passes.h"

#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

using namespace mlir;

namespace heddle {

bool isVariant(Operation *op) {
  return tile::getChoice<tile::VariantChoiceAttr>(op) != nullptr;
}

int64_t findOnlineStep(Operation *scheduled) {
  int64_t shortest = 0;
  scheduled->walk([&](Operation *op) {
    if (auto choice = tile::getChoice<tile::OnlineChoiceAttr>(op)) {
      int64_t length = choice.getLength() ? choice.getLength() : INT64_MAX;
      shortest = shortest ? std::min(shortest, length) : length;
    }
  });
  return shortest;
}

bool factorsScales(Operation *scheduled) {
  return llvm::any_of(tile::collect<Operation *>(scheduled),
                      tile::getChoice<tile::ScaledChoiceAttr>);
}

Losses findLosses(ModuleOp scheduled, const Target &target) {
  Losses losses = {.onlineStep = findOnlineStep(scheduled),
                   .factorsScales = factorsScales(scheduled)};
  scheduled.walk([&](Operation *op) {
    if (auto own = dyn_cast<nvgpu::MmaSyncOp>(op))
      losses.usesTf32 |= own.getTf32Enabled().value_or(false);
    auto choice = tile::getChoice<tile::MmaChoiceAttr>(op);
    if (tile::usesFma(choice) || target.vendor != Vendor::NVIDIA)
      return;
    // The lowering reports an op that these refuse.
    auto contraction = llvm::expectedToOptional(Contraction::analyze(op));
    auto shape = contraction
                     ? llvm::expectedToOptional(contraction->getStepShape())
                     : std::nullopt;
    if (!shape)
      return;
    losses.usesTf32 |= shape->a.isF32();
    if (keepsFewBits(choice, *shape, target))
      losses.fp8Step = std::max(losses.fp8Step, shape->k);
  });
  return losses;
}

SmallVector<runtime::Expr> getLaunchSymbols(ModuleOp payload,
                                            const runtime::Manifest &manifest) {
  // The manifest has named the arguments' dynamic sizes, and found which agree.
  SmallVector<runtime::Expr> symbols = {
      runtime::Expr::name(runtime::kMultiprocessors)};
  for (auto function : payload.getOps<func::FuncOp>()) {
    if (isVariant(function))
      continue;
    for (auto [argument, kind, dim] : listUnknowns(function)) {
      const runtime::Buffer &buffer = manifest.buffers[argument];
      symbols.push_back(kind == Unknown::Kind::Size     ? buffer.shape[dim]
                        : kind == Unknown::Kind::Stride ? buffer.strides[dim]
                                                        : buffer.offset);
    }
  }
  return symbols;
}

SmallVector<runtime::Expr> addDerivedSymbols(ArrayRef<runtime::Expr> symbols,
                                             ModuleOp lowered) {
  return withDerivedSymbols(symbols, SizeAlgebra(symbols.size(), lowered));
}

LogicalResult lowerToThreads(ModuleOp payload, const Target &target,
                             runtime::Bundle &bundle) {
  if (failed(launch::applySignature(payload, bundle.manifest)))
    return failure();
  SmallVector<runtime::Expr> symbols =
      getLaunchSymbols(payload, bundle.manifest);
  if (bundle.manifest.problem)
    bundle.manifest.problem->allowsTf32 = findLosses(payload, target).usesTf32;

  if (failed(lowerToStage(payload, target, getLoweringStages().back())))
    return failure();
  return addLaunches(payload, addDerivedSymbols(symbols, payload), bundle);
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
