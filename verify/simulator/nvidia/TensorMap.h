// The descriptors that TMA works from. CUDA driver API: cuTensorMapEncodeTiled.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMAP_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMAP_H

#include "verify/simulator/Memory.h"

namespace heddle::simulator::nvidia {

/// Dimensions go from the innermost outwards.
class TensorMap {
public:
  /// A piece of a box that is contiguous at both ends of a copy.
  struct Chunk {
    Address shared;
    Address global;
    /// How many of its bytes, from the first, are inside the tensor.
    int bytesInside;
  };

  /// The one that a kernel parameter at `address` holds. Throws if there is
  /// none, or the driver would not have encoded it.
  TensorMap(const Launch &launch, Address address);

  /// The box that starts at `coordinates`, and lies at `shared`.
  std::vector<Chunk> cutBox(std::span<const int64_t> coordinates,
                            Address shared) const;

  /// Whether its type is TFLOAT32, which rounds each f32 as it is loaded.
  bool roundsToTf32() const { return map->tf32; }
  const runtime::Buffer &getBuffer() const { return *buffer; }
  Address getBufferEnd() const { return bufferEnd; }

private:
  void validate() const;

  const runtime::TensorMapParameter *map;
  const runtime::Buffer *buffer;
  Address base, bufferEnd;
  int64_t elementBytes;
  std::vector<int64_t> sizes;
  /// In bytes, the innermost included.
  std::vector<int64_t> strides;
  std::vector<int64_t> box;
  int swizzleBytes;
};

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_TENSORMAP_H
