#include "gpu/Outline.h"

#include "gpu/Compiler.h"
#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Limits.h"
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
  kernel.walk(
      [&](WriteOp) { outline.engines.emplace(VectorAttr::getMnemonic()); });
  kernel.walk([&](CopyInOp copy) {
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

/// Whether the body adds up products of what it reads from several inputs.
static bool sumsProducts(LinalgOp op) {
  return op.getNumDpsInputs() > 1 &&
         llvm::any_of(*op.getBlock(), [](Operation &product) {
           return isa<arith::MulFOp, arith::MulIOp>(product) &&
                  llvm::any_of(product.getUsers(),
                               llvm::IsaPred<arith::AddFOp, arith::AddIOp>);
         });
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

static void warnOfReduction(Operation *op, ArrayRef<int64_t> extents) {
  bool isDynamic = llvm::any_of(extents, ShapedType::isDynamic);
  uint64_t length = 1;
  for (int64_t extent : extents)
    length = llvm::SaturatingMultiply<uint64_t>(length, extent);
  if (isDynamic || length > kLongReduction)
    emitWarning(op->getLoc())
        << "this reduction is left to scalar loops: no step spreads one over "
           "threads, so each result takes one thread "
        << (isDynamic ? "a dynamic number of" : std::to_string(length))
        << " turns";
}

static void warnOfLoopNest(LinalgOp op) {
  SmallVector<int64_t> extents;
  for (auto [extent, kind] :
       llvm::zip(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(kind))
      extents.push_back(extent);
  if (sumsProducts(op) && linalg::isaConvolutionOpInterface(op))
    emitWarning(op.getLoc()) << "this convolution is left to scalar loops: no "
                                "step maps a convolution to the matrix unit";
  else if (sumsProducts(op))
    emitWarning(op.getLoc())
        << "this product is left to scalar loops: "
        << (Contraction::matches(op)
                ? "no tile_to_blocks of the schedule takes it"
                : "the steps " +
                      toString(Contraction::analyze(op).takeError()));
  else
    warnOfReduction(op, extents);
}

void warnOfScalarLoops(ModuleOp scheduled, const Target &target) {
  if (launch::hasLaunch(scheduled))
    return;
  scheduled.walk([](linalg::SoftmaxOp op) {
    if (!isVariant(op->getParentOfType<func::FuncOp>()))
      warnOfReduction(op,
                      op.getInputOperandType().getDimSize(op.getDimension()));
  });
  scheduled.walk([&](LinalgOp op) {
    if (op.getNumReductionLoops() == 0 || isOpTriviallyDead(op) ||
        isVariant(op->getParentOfType<func::FuncOp>()))
      return;
    if (!op->getParentOfType<scf::ForallOp>() || !Contraction::matches(op))
      warnOfLoopNest(op);
    else if (!getChoice<MmaChoiceAttr>(op))
      warnOfContraction(llvm::cantFail(Contraction::analyze(op)), target);
  });
}

} // namespace heddle
