// The epilogue's loads move above the K loop, whose time then hides theirs.

#include "gpu/blocks/Loops.h"
#include "gpu/blocks/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace heddle::tile {

LogicalResult fetchAhead(KernelOp kernel, const Target &) {
  auto loops = kernel.getOps<scf::ForOp>();
  if (!takeChoice<FetchChoiceAttr>(kernel) || loops.empty())
    return success();
  for (LoadOp load : llvm::to_vector(kernel.getOps<LoadOp>()))
    if (load.getIndices().empty())
      hoist(load, *loops.begin());
  return success();
}

} // namespace heddle::tile
