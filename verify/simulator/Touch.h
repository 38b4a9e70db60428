// An access to memory, as someone who watches a launch hears of it.

#ifndef HEDDLE_VERIFY_SIMULATOR_TOUCH_H
#define HEDDLE_VERIFY_SIMULATOR_TOUCH_H

#include "verify/simulator/Instruction.h"

#include <cstdint>

namespace heddle::simulator {

struct Touch {
  /// The `buffer` of the block's own shared memory, and of any other memory
  /// that is not among the manifest's buffers.
  static constexpr int kShared = -1, kElsewhere = -2;

  const Site &site;
  /// The block's x in the grid, and the thread's number in the block.
  int64_t block;
  int thread;
  int buffer;
  int64_t offset, bytes;
  bool isWrite;
  /// Whether it is neither an atomic nor an engine's, such as TMA's.
  bool isPlain = true;
};

using Watcher = std::function<void(const Touch &)>;

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_TOUCH_H
