#include "simulator/nvidia/FloatOps.h"

#include "simulator/Cluster.h"

#include <cmath>

namespace heddle::simulator::nvidia {

Model modelRoundToTf32(Rounding rounding) {
  return [=](Thread &thread) {
    auto bits = thread.getOperand<uint32_t>(0);
    if (std::isnan(thread.getOperand<float>(0)))
      bits = 0x7fff'ffff;
    else if (rounding == Rounding::TiesAway)
      bits += 0x1000;
    else if (rounding == Rounding::TiesToEven)
      bits += 0xfff + (bits >> 13 & 1);
    thread.setResult(bits >> 13 << 13);
  };
}

void approximateReciprocal(Thread &thread) {
  auto flush = [](float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  thread.setResult(flush(1 / flush(thread.getOperand<float>(0))));
}

} // namespace heddle::simulator::nvidia
