#include "verify/simulator/amd/Fp8.h"

#include "verify/simulator/Cluster.h"

#include <cmath>

namespace heddle::simulator::amd {

Model modelUnpackFp8(Format format) {
  return [=](Thread &thread) {
    const std::byte *codes = thread.getOperandBytes(0);
    thread.setResult(std::array{float(decode(format, codes)),
                                float(decode(format, codes + 1))});
  };
}

Model modelPackFp8(Format format) {
  return [=](Thread &thread) {
    thread.setResult(thread.getOperand<uint32_t>(2));
    for (int i : {0, 1}) {
      double x = thread.getOperand<float>(i);
      // The magnitude is judged before it is rounded.
      if (std::fabs(x) > getLargestFp8(format))
        x *= HUGE_VAL;
      encode(format, thread.getResultBytes() + i, x);
    }
  };
}

} // namespace heddle::simulator::amd
