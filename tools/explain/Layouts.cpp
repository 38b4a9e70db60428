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
    if (auto load = dyn_cast<LoadOp>(op))
      add(load, "load " + listNames(*GlobalAccess::of(op), manifest));
    else if (auto store = dyn_cast<StoreOp>(op))
      add(store.getValue(),
          "store " + listNames(*GlobalAccess::of(op), manifest));
    else if (auto read = dyn_cast<ReadOp>(op))
      add(read, "read shared " + getSharedName(read.getBuffer(), manifest));
    else if (auto write = dyn_cast<WriteOp>(op))
      add(write.getValue(),
          "write shared " + getSharedName(write.getBuffer(), manifest));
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
