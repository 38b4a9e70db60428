// What an asynchronous copy has read, and has yet to write.

#ifndef HEDDLE_VERIFY_SIMULATOR_PENDINGWRITE_H
#define HEDDLE_VERIFY_SIMULATOR_PENDINGWRITE_H

#include "verify/simulator/Memory.h"

#include <algorithm>

namespace heddle::simulator {

class PendingWrite {
public:
  /// Of at most a chunk: `sourceSize` bytes of `source`, then zeros. Until it
  /// is complete, the destination is poison.
  PendingWrite(std::byte *destination, int size, const std::byte *source,
               int sourceSize)
      : destination(destination), size(size) {
    std::copy_n(source, sourceSize, bytes.data());
    std::fill_n(destination, size, kPoison);
  }

  void complete() const { std::copy_n(bytes.data(), size, destination); }

private:
  std::byte *destination;
  int size;
  std::array<std::byte, kChunkBytes> bytes = {};
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_PENDINGWRITE_H
