// The operators of size expressions. The compiler folds with these, and a
// launch evaluates with them.

#ifndef HEDDLE_RUNTIME_LAUNCH_C_ARITHMETIC_H
#define HEDDLE_RUNTIME_LAUNCH_C_ARITHMETIC_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
namespace heddle::runtime::launcher {
#endif

// In the order of `Expr::Op`. A new one needs only a case in `compute`.
#define HEDDLE_OPERATORS(X)                                                    \
  X(Add) X(Mul) X(FloorDiv) X(CeilDiv) X(Mod) X(Min) X(Max) X(Equal) X(AtMost)

#define HEDDLE_ENUMERATOR(name) k##name,
typedef enum { HEDDLE_OPERATORS(HEDDLE_ENUMERATOR) } Operator;

// The result of an overflow or a division by zero. It spreads, as a NaN does.
static const int64_t kUndefined = INT64_MIN;

static inline int64_t compute(Operator op, int64_t a, int64_t b) {
  bool divides = op == kFloorDiv || op == kCeilDiv || op == kMod;
  if (a == kUndefined || b == kUndefined || (divides && b == 0))
    return kUndefined;
  switch (op) {
  case kAdd:
    return (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) ? kUndefined : a + b;
  case kMul:
    if ((llabs(a) | llabs(b)) > INT32_MAX && b != 0 &&
        llabs(a) > INT64_MAX / llabs(b))
      return kUndefined;
    return a * b;
  case kFloorDiv:
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
  case kCeilDiv:
    return a / b + (a % b != 0 && (a < 0) == (b < 0));
  case kMod: // It has the sign of `b`.
    return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
  case kMin:
    return a < b ? a : b;
  case kMax:
    return a > b ? a : b;
  case kEqual:
    return a == b;
  case kAtMost:
    return a <= b;
  }
  return kUndefined;
}

#ifdef __cplusplus
} // namespace heddle::runtime::launcher
#endif

#endif // HEDDLE_RUNTIME_LAUNCH_C_ARITHMETIC_H
