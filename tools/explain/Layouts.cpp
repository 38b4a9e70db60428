// Which thread holds which element, for each of a kernel's register tiles.

#include "tools/explain/Pictures.h"
#include "tools/explain/Text.h"
#include "tools/explain/Traffic.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace heddle::tile;
namespace json = llvm::json;

namespace heddle::explain {

/// An element lies at its thread's origin plus its own offset.
static json::Object describe(const Layout &layout, MLIRContext *context) {
  json::Array origins, offsets;
  for (int64_t thread = 0; thread < layout.getThreadCount(); ++thread) {
    Coord origin;
    for (int dim : {kRows, kColumns})
      origin[dim] = *getConstant(
          layout.getThreadOrigin(getAffineConstantExpr(thread, context), dim));
    origins.push_back(json::Array(origin));
  }
  for (int64_t element = 0; element < layout.getElementCount(); ++element)
    offsets.push_back(json::Array(layout.getElementOffset(element)));
  return json::Object{{"shape", json::Array(layout.getShape())},
                      {"origins", std::move(origins)},
                      {"offsets", std::move(offsets)}};
}

json::Value describeLayouts(KernelOp kernel,
                            const runtime::Manifest &manifest) {
  // Each layout, with what it is used for.
  llvm::MapVector<Attribute, SmallVector<std::string>> uses;
  auto add = [&](Value tile, const std::string &use) {
    if (auto type = dyn_cast<RankedTensorType>(tile.getType()))
      if (auto &list = uses[type.getEncoding()]; !llvm::is_contained(list, use))
        list.push_back(use);
  };
  kernel.walk([&](Operation *op) {
    if (isa<MmaOp, scf::ForOp>(op))
      for (Value sum : op->getResults())
        add(sum, "accumulator");
  });
  kernel.walk([&](Operation *op) {
    auto load = dyn_cast<LoadOp>(op);
    if (!load && !isa<StoreOp>(op))
      return;
    Value tile = load ? load.getResult() : op->getOperand(0);
    if (std::optional<GlobalAccess> access = GlobalAccess::of(op))
      add(tile, (load ? "load " : "store ") + listNames(*access, manifest));
    else
      add(tile,
          (load ? "read shared " : "write shared ") +
              getSharedName(getBuffer(op->getOperand(load ? 0 : 1)), manifest));
  });

  json::Array layouts;
  for (auto &[layout, list] : uses) {
    json::Object entry =
        describe(cast<LayoutAttr>(layout).getValue(), kernel.getContext());
    entry["name"] = toText(llvm::join(list, ", "));
    layouts.push_back(std::move(entry));
  }
  return layouts;
}

} // namespace heddle::explain
