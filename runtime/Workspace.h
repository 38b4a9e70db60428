// The scratch memory of a launch.

#ifndef HEDDLE_RUNTIME_WORKSPACE_H
#define HEDDLE_RUNTIME_WORKSPACE_H

#include "runtime/Manifest.h"

namespace heddle::runtime {

/// The `Scratch` buffers that a variant's kernels name, laid out in one
/// allocation. Those of other variants take no memory.
struct Workspace {
  static constexpr int64_t kAlignment = 256;

  Workspace(const Manifest &manifest, const Variant &variant);

  /// In bytes, by the buffer's position.
  std::map<int, Expr> offsets;
  Expr bytes;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_WORKSPACE_H
