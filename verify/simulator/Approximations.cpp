#include "verify/simulator/Approximations.h"

#include "verify/simulator/Cluster.h"

#include <cmath>

namespace heddle::simulator {

static void approximate(Thread &thread, double (*function)(double)) {
  auto flush = [](float x) {
    return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  thread.setResult(flush(float(function(flush(thread.getOperand<float>(0))))));
}

void approximateExp2(Thread &thread) {
  approximate(thread, [](double x) { return std::exp2(x); });
}

void approximateReciprocal(Thread &thread) {
  approximate(thread, [](double x) { return 1 / x; });
}

void approximateRsqrt(Thread &thread) {
  approximate(thread, [](double x) { return 1 / std::sqrt(x); });
}

} // namespace heddle::simulator
