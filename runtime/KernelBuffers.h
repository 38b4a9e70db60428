// The buffers that a kernel can reach.

#ifndef HEDDLE_RUNTIME_KERNELBUFFERS_H
#define HEDDLE_RUNTIME_KERNELBUFFERS_H

#include "runtime/Manifest.h"

namespace heddle::runtime {

/// Positions in `Manifest::buffers`.
inline std::set<int> listBuffers(const Kernel &kernel) {
  std::set<int> buffers;
  for (const Parameter &parameter : kernel.parameters) {
    if (auto *pointer = std::get_if<PointerParameter>(&parameter))
      buffers.insert(pointer->buffer);
    else if (auto *map = std::get_if<TensorMapParameter>(&parameter))
      buffers.insert(map->buffer);
  }
  return buffers;
}

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_KERNELBUFFERS_H
