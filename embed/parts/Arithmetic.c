//===-- Arithmetic on sizes -----------------------------------------------===//

// The result of an overflow or a division by zero. It spreads, as a NaN does.
static const int64_t kUndefined = INT64_MIN;

static bool areDefined(int64_t a, int64_t b) {
  return a != kUndefined && b != kUndefined;
}

static int64_t add(int64_t a, int64_t b) {
  if (!areDefined(a, b) || (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b))
    return kUndefined;
  return a + b;
}

static int64_t mul(int64_t a, int64_t b) {
  if (!areDefined(a, b))
    return kUndefined;
  bool areSmall = (llabs(a) | llabs(b)) <= INT32_MAX;
  if (!areSmall && b != 0 && llabs(a) > INT64_MAX / llabs(b))
    return kUndefined;
  return a * b;
}

static int64_t floordiv(int64_t a, int64_t b) {
  if (!areDefined(a, b) || b == 0)
    return kUndefined;
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t ceildiv(int64_t a, int64_t b) {
  return mul(floordiv(mul(a, -1), b), -1);
}

// Has the sign of `b`.
static int64_t mod(int64_t a, int64_t b) {
  if (!areDefined(a, b) || b == 0)
    return kUndefined;
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

static int64_t min(int64_t a, int64_t b) {
  return !areDefined(a, b) ? kUndefined : a < b ? a : b;
}

static int64_t max(int64_t a, int64_t b) {
  return !areDefined(a, b) ? kUndefined : a > b ? a : b;
}

static int64_t equal(int64_t a, int64_t b) {
  return areDefined(a, b) ? a == b : kUndefined;
}

static int64_t atMost(int64_t a, int64_t b) {
  return areDefined(a, b) ? a <= b : kUndefined;
}
