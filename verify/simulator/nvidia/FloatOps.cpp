#include "verify/simulator/nvidia/FloatOps.h"

#include "verify/simulator/Cluster.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::simulator::nvidia {

uint32_t roundToTf32(float x, Rounding rounding) {
  auto bits = std::bit_cast<uint32_t>(x);
  if (std::isnan(x))
    bits = 0x7fff'ffff;
  else if (rounding == Rounding::TiesAway)
    bits += 0x1000;
  else if (rounding == Rounding::TiesToEven)
    bits += 0xfff + (bits >> 13 & 1);
  return bits >> 13 << 13;
}

Model modelRoundToTf32(Rounding rounding) {
  return [=](Thread &thread) {
    thread.setResult(roundToTf32(thread.getOperand<float>(0), rounding));
  };
}

void approximateTanh(Thread &thread) {
  constexpr int kBits = 11;
  auto x = thread.getOperand<float>(0);
  if (std::fpclassify(x) != FP_SUBNORMAL) {
    int exponent;
    double fraction = std::frexp(std::tanh(double(x)), &exponent);
    x = float(std::ldexp(std::nearbyint(std::ldexp(fraction, kBits)),
                         exponent - kBits));
  }
  thread.setResult(x);
}

Model modelUnpackFp8(Format format) {
  return [=](Thread &thread) {
    for (int i : {0, 1})
      encode(Format::F16, thread.getResultBytes() + 2 * i,
             decode(format, thread.getOperandBytes(0) + i));
  };
}

Model modelPackFp8(Format format) {
  return [=](Thread &thread) {
    double largest = getLargestFp8(format);
    for (int i : {0, 1}) {
      double x = thread.getOperand<float>(i);
      // The first operand goes to the upper byte.
      std::byte *code = thread.getResultBytes() + 1 - i;
      if (std::isnan(x))
        *code = std::byte{0x7f};
      else
        encode(format, code, std::clamp(x, -largest, largest));
    }
  };
}

} // namespace heddle::simulator::nvidia
