// A warpgroup's asynchronous matrix instruction. PTX ISA: wgmma.
//
// The accumulator has no value until a wait covers the instruction, but in the
// IR it is an ordinary result. So a wgmma gives tickets: NaNs that name the
// registers in flight. The next wgmma takes tickets as it would values, and a
// wait that takes the accumulator in and out exchanges them for the values.
// Whatever reads the accumulator by another way sees the NaNs. That is so even
// after a wait that takes nothing, because LLVM may move a read above that.

#ifndef HEDDLE_VERIFY_SIMULATOR_NVIDIA_WGMMA_H
#define HEDDLE_VERIFY_SIMULATOR_NVIDIA_WGMMA_H

#include "verify/simulator/Matrix.h"

namespace heddle::simulator::nvidia {

/// m64nNkK, where K elements are 32 bytes.
struct Wgmma {
  struct Operand {
    Format format;
    /// Whether K is contiguous in memory, rather than M or N.
    bool isKMajor;
  };

  int n;
  Operand a, b;
  Format accumulator;
  /// Whether it adds to the accumulator, and what it multiplies products by.
  bool accumulates;
  int scale;
  bool hasAInRegisters = false;
};

/// Takes A, the descriptor of B, and the accumulator. A is a descriptor, or
/// four registers as one operand.
Model modelWgmma(const Wgmma &wgmma);

void fenceWgmma(Thread &thread);
void commitWgmma(Thread &thread);
/// Waits for all but the `newest` groups. Takes and gives `registers`
/// registers.
Model modelWgmmaWait(int newest, int registers);

} // namespace heddle::simulator::nvidia

#endif // HEDDLE_VERIFY_SIMULATOR_NVIDIA_WGMMA_H
