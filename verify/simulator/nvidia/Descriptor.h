// Operands that wgmma and tcgen05.mma read from shared memory, by a descriptor.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_DESCRIPTOR_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_DESCRIPTOR_H

#include "verify/simulator/Matrix.h"
#include "verify/simulator/Memory.h"

namespace heddle::simulator::nvidia {

/// How far along K one instruction goes.
inline constexpr int kKBytes = 32;
inline int getDepth(Format format) { return 8 * kKBytes / getBitWidth(format); }

struct SharedOperand {
  Format format;
  /// Whether K is contiguous in memory, rather than M or N.
  bool isKMajor;
  /// 0 for A, and 1 for B.
  int side;
  /// Which of the matrix's rows, or of B's columns, it has.
  int first, count;
};

/// Reads them from the block of that rank.
void readShared(Thread &thread, int rank, uint64_t descriptor,
                const SharedOperand &operand, const Agent &agent,
                Matrix &matrix);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_DESCRIPTOR_H
