// transform.heddle.make_variants
//
// The copies stand before the original, in the order in which a launch tries
// them. Nothing calls them, and each still means what the original does.

#include "gpu/analysis/Sizes.h"
#include "transforms/Step.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace heddle {

using tile::VariantChoiceAttr;

static bool isVariant(Operation *op) {
  return op && tile::getChoice<VariantChoiceAttr>(op);
}

namespace {

/// The number of rows, as a launch value, and what its symbols stand for.
struct Rows {
  AffineExpr count;
  SizeAlgebra algebra;
};

} // namespace

static llvm::Expected<Rows> getRows(const Contraction &contraction,
                                    func::FuncOp function) {
  if (isVariant(function) || isVariant(function->getPrevNode()))
    return refuse("this function has variants already");
  int loop = contraction.tileLoops[tile::kRows];
  if (loop < 0 ||
      ShapedType::isStatic(contraction.op.getStaticLoopRanges()[loop]))
    return refuse(
        "this contraction's rows are static, so it needs no variants");
  std::optional<Sizes> sizes = Sizes::tryToInfer(function);
  SmallVector<AffineExpr> extents;
  if (sizes)
    extents = sizes->getExtents(contraction.op, loop);
  if (extents.empty())
    return refuse("this contraction's rows are not known at launch");
  return Rows{extents.front(), sizes->getAlgebra()};
}

LogicalResult MakeVariantsOp::verify() {
  if (getCopies().empty() || getCopies().size() != getStaticSizes().size())
    return emitOpError("needs at least one bound, and a result for each");
  return verifySizes(*this, getCopies().size());
}

StepResult MakeVariantsOp::apply(transform::TransformRewriter &rewriter,
                                 transform::TransformResults &results,
                                 transform::TransformState &state) {
  SmallVector<int64_t> bounds;
  SmallVector<Contraction> contractions;
  llvm::MapVector<Operation *, std::optional<Rows>> rowsOfFunction;
  auto check = [&](const Contraction &contraction) -> llvm::Error {
    if (llvm::Error reason = checkIsUntiled(contraction))
      return reason;
    auto function = contraction.op->getParentOfType<func::FuncOp>();
    if (rowsOfFunction.contains(function))
      return llvm::Error::success();
    return getRows(contraction, function).moveInto(rowsOfFunction[function]);
  };
  if (StepResult result =
          resolveOperands(*this, state, check, bounds, contractions);
      !result.succeeded())
    return result;
  if (std::ranges::adjacent_find(bounds, std::greater_equal()) != bounds.end())
    return emitSilenceableError() << "the bounds must rise, but are " << bounds;

  for (auto [bound, handle] : llvm::zip_equal(bounds, getCopies())) {
    IRMapping copies;
    for (auto &[function, rows] : rowsOfFunction) {
      auto copy = cast<func::FuncOp>(function->clone(copies));
      copy.setName(llvm::formatv("{0}_rows{1}", copy.getName(), bound).str());
      copy.setPrivate();
      copy->setAttr(VariantChoiceAttr::kName,
                    rewriter.getAttr<VariantChoiceAttr>(
                        tile::getLaunchMap(rows->count), bound, getLoc()));
      rows->algebra.record(copy);
      SymbolTable(function->getParentOp())
          .insert(copy, function->getIterator());
    }
    results.set(handle,
                llvm::map_range(contractions, [&](const Contraction &original) {
                  return copies.lookup(original.op.getOperation());
                }));
  }
  return StepResult::success();
}

} // namespace heddle
