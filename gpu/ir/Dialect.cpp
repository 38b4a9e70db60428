// The tile dialect's registration, and where its attributes may stand.

#include "gpu/ir/Hardware.h"
#include "gpu/ir/Tile.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include "gpu/ir/Dialect.cpp.inc"

using namespace mlir;

namespace heddle::tile {
namespace {

/// Names the long attributes that many ops share.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (!isa<LayoutAttr, ViewAttr>(attr))
      return AliasResult::NoAlias;
    os << (isa<LayoutAttr>(attr) ? "layout" : "view");
    return AliasResult::FinalAlias;
  }
};

} // namespace

void TileDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "gpu/ir/Ops.cpp.inc"
      >();
  addInterfaces<Aliases>();

  declarePromisedInterface<Platform, NvidiaAttr>();
  declarePromisedInterface<MatrixInstruction, WgmmaAttr>();
  declarePromisedInterface<MatrixInstruction, Tcgen05Attr>();
  declarePromisedInterface<MatrixInstruction, MmaSyncAttr>();
  declarePromisedInterface<CopyEngine, TmaAttr>();
  declarePromisedInterface<CopyEngine, CpAsyncAttr>();

  declarePromisedInterface<Platform, AmdAttr>();
  declarePromisedInterface<MatrixInstruction, MfmaAttr>();
  declarePromisedInterface<MatrixInstruction, Mfma32Attr>();
  declarePromisedInterface<MatrixInstruction, WmmaAttr>();
  declarePromisedInterface<CopyEngine, DirectAttr>();
}

/// Nothing if `attr` has another name than `Attr`'s.
template <typename Attr, typename... Ops>
static std::optional<bool> fits(Operation *op, NamedAttribute attr) {
  if (attr.getName() != Attr::kName)
    return std::nullopt;
  return isa<Attr>(attr.getValue()) && isa<Ops...>(op);
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attr) {
  if (attr.getName() == Target::kAttrName) {
    auto name = dyn_cast<StringAttr>(attr.getValue());
    if (!name || !Target::lookup(name))
      return op->emitError() << attr.getValue() << " is not a target";
    return success();
  }
  for (std::optional<bool> verdict :
       {fits<VariantChoiceAttr, func::FuncOp>(op, attr),
        fits<BlockChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<MmaChoiceAttr, linalg::LinalgOp>(op, attr),
        fits<RepeatChoiceAttr, linalg::LinalgOp>(op, attr),
        fits<OnlineChoiceAttr, scf::ForOp, linalg::LinalgOp>(op, attr),
        fits<SkipChoiceAttr, scf::ForOp>(op, attr),
        fits<SkewChoiceAttr, scf::ForOp>(op, attr),
        fits<CopyChoiceAttr, bufferization::AllocTensorOp>(op, attr),
        fits<UnpackChoiceAttr, bufferization::AllocTensorOp>(op, attr),
        fits<ScaledChoiceAttr, linalg::LinalgOp>(op, attr),
        fits<PipelineChoiceAttr, scf::ForOp>(op, attr),
        fits<SpecializeChoiceAttr, scf::ForOp>(op, attr),
        fits<StaggerChoiceAttr, scf::ForOp>(op, attr),
        fits<StageChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<PersistChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<ClusterChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<AlternateChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<FetchChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<OverlapChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<StreamChoiceAttr, scf::ForallOp, KernelOp>(op, attr),
        fits<LaunchAttr, LLVM::LLVMFuncOp>(op, attr)}) {
    if (verdict == true)
      return success();
    if (verdict == false)
      return op->emitOpError()
             << "cannot have " << attr.getValue() << " as " << attr.getName();
  }
  return op->emitOpError() << "has the unknown attribute " << attr.getName();
}

} // namespace heddle::tile
