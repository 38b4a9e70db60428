// The scratch buffers of a variant, laid out in one allocation.
//
// A buffer lives from the first kernel that names it to the last. Two that are
// never live together may share memory:
//
//     bytes
//       ^            +-------------+
//       |            |  b: 512 M   |
//       |     +------+------+------+------+
//       |     |  a: 1024 M  |  c: 256 M   |     b is at max(1024 M, 256 M)
//     --+-----+-------------+-------------+--> kernels
//                0      1      2      3
//
// Which buffer lies above which is chosen once, for typical sizes. The offsets
// are expressions, so the layout is right at every size.
//
// This is safe with overlapped launches. A kernel that `overlaps` touches no
// memory until the kernel launched before it has ended, and that one waited in
// turn. So kernels use the workspace strictly in order, whichever of them are
// skipped for an empty grid, and from one call in a stream to the next.

#ifndef HEDDLE_RUNTIME_BUNDLE_WORKSPACE_H
#define HEDDLE_RUNTIME_BUNDLE_WORKSPACE_H

#include "runtime/bundle/Manifest.h"

namespace heddle::runtime {

struct Workspace {
  static constexpr int64_t kAlignment = 256;

  /// Buffers that only other variants name take no memory. It does not throw.
  Workspace(const Manifest &manifest, const Variant &variant);

  /// In bytes, by the buffer's position.
  std::map<int, Expr> offsets;
  /// What a launch needs. It is a constant if the sizes are, unless it depends
  /// on the GPU's `multiprocessors`.
  Expr bytes;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_WORKSPACE_H
