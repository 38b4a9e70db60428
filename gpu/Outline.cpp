#include "gpu/Outline.h"

#include "gpu/Compiler.h"
#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Limits.h"
#include "gpu/analysis/Product.h"
#include "gpu/analysis/Reduction.h"
#include "gpu/upstream/Passes.h"

#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;
using linalg::LinalgOp;

namespace heddle {

/// The stage after which no kernel is added.
static constexpr StringLiteral kLastKernelStage = "stream";

/// A thread that adds up more elements than this, one after another, is slow.
static constexpr int64_t kLongReduction = 256;

static KernelOutline outline(KernelOp kernel) {
  KernelOutline outline;
  auto addLine = [&](Operation *op) {
    if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
      outline.lines[place.getFilename().str()].insert(place.getLine());
  };
  kernel.walk([&](MapOp map) {
    if (!map.getInputs().empty())
      addLine(map);
  });
  kernel.walk([&](MmaOp mma) {
    addLine(mma);
    MmaChoiceAttr choice = mma.getChoiceAttr();
    outline.instructions.emplace(choice
                                     ? getHardwareName(choice.getInstruction())
                                     : FmaAttr::getMnemonic());
  });
  kernel.walk([&](ReduceOp reduce) { addLine(reduce); });
  kernel.walk([&](StoreOp store) {
    if (store.getSlot())
      outline.engines.emplace(VectorAttr::getMnemonic());
  });
  kernel.walk([&](CopyOp copy) {
    outline.engines.emplace(getHardwareName(copy.getChoice().getEngine()));
  });
  if (outline.lines.empty())
    addLine(kernel);
  return outline;
}

std::map<std::string, KernelOutline> outlineKernels(ModuleOp scheduled,
                                                    const Target &target) {
  std::map<std::string, KernelOutline> outlines;
  if (succeeded(lowerToStage(scheduled, target, kLastKernelStage)))
    for (KernelOp kernel : scheduled.getOps<KernelOp>())
      outlines[kernel.getSymName().str()] = outline(kernel);
  return outlines;
}

static void warnOfContraction(const Contraction &contraction,
                              const Target &target) {
  auto type = [&](unsigned operand) {
    return getElementTypeOrSelf(contraction.op->getOperand(operand));
  };
  InFlightDiagnostic warning = emitWarning(contraction.op.getLoc());
  warning << "this product is left to scalar loops: ";
  if (!hasMatrixInstruction(type(0), type(1), type(2), target))
    warning << "no matrix instruction of " << target.name << " sums " << type(0)
            << " by " << type(1) << " in " << type(2);
  else if (llvm::is_contained(contraction.tileLoops, -1))
    warning << "an input is a vector; as a matrix of one row it gets the "
               "matrix unit";
  else
    warning << "the schedule has no map_to_mma or map_to_fma for it";
}

static void warnOfReduction(LinalgOp op) {
  // As an unsigned number, a dynamic size is large.
  uint64_t length = 1;
  for (auto [extent, kind] :
       llvm::zip(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(kind))
      length = llvm::SaturatingMultiply<uint64_t>(length, extent);
  llvm::Error fixed = Reduction::analyze(op).takeError();
  bool isSpread = !fixed && (op->getParentOfType<scf::ForallOp>() ||
                             getChoice<RepeatChoiceAttr>(op));
  std::string reason = fixed ? toString(std::move(fixed))
                             : "no tile_to_blocks of the schedule takes it";
  if (length > kLongReduction && !isSpread)
    emitWarning(op.getLoc())
        << "this reduction is left to scalar loops: " << reason;
}

void warnOfScalarLoops(ModuleOp scheduled, const Target &target) {
  if (launch::hasLaunch(scheduled))
    return;
  scheduled.walk([](linalg::SoftmaxOp op) {
    if (!isVariant(op->getParentOfType<func::FuncOp>()) &&
        uint64_t(op.getInputOperandType().getDimSize(op.getDimension())) >
            kLongReduction)
      emitWarning(op.getLoc()) << "this reduction is left to scalar loops: no "
                                  "tile_to_blocks of the schedule takes it";
  });
  scheduled.walk([&](LinalgOp op) {
    if (op.getNumReductionLoops() == 0 || isOpTriviallyDead(op) ||
        isVariant(op->getParentOfType<func::FuncOp>()))
      return;
    bool isContraction = Contraction::matches(op);
    if (isContraction && op->getParentOfType<scf::ForallOp>()) {
      if (!getChoice<MmaChoiceAttr>(op))
        warnOfContraction(llvm::cantFail(Contraction::analyze(op)), target);
    } else if (isContraction || Product::matches(op)) {
      emitWarning(op.getLoc())
          << "this "
          << (op.hasOnlyProjectedPermutations() ? "product" : "convolution")
          << " is left to scalar loops: no tile_to_blocks of the schedule "
             "takes it"
          << (isContraction
                  ? ""
                  : "; a matcher finds it once transform.heddle.flatten has "
                    "made a contraction of it");
    } else {
      warnOfReduction(op);
    }
  });
}

} // namespace heddle
