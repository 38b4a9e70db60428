#include "runtime/Workspace.h"

#include "runtime/Image.h"

namespace heddle::runtime {

Workspace::Workspace(const Manifest &manifest, const Variant &variant) {
  using enum Expr::Op;
  std::set<int> named;
  for (const Kernel &kernel : variant.kernels)
    named.merge(kernel.getBuffers());
  for (int i : named) {
    if (manifest.buffers[i].role != Buffer::Role::Scratch)
      continue;
    offsets[i] = bytes;
    Expr padded(Mul,
                Expr(CeilDiv, getImageBytes(manifest.buffers[i]), kAlignment),
                kAlignment);
    bytes = bytes == Expr(0) ? padded : Expr(Add, bytes, padded);
  }
}

} // namespace heddle::runtime
