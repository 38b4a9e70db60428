//===-- What a manifest says ----------------------------------------------===//

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The files that the bundle lacks are null.
typedef struct {
  const char *target;
  const char *ptx, *cubin, *hsaco;
} Code;

typedef struct {
  const char *name;
  unsigned block[3], cluster[3];
  int sharedBytes;
  int parameterCount;
  // Whether it may start before the kernel ahead of it has ended.
  bool overlaps;
} Kernel;

typedef struct {
  const char *contents;
  size_t bytes;
} Constant;

typedef struct {
  const char *name;
  enum { kArgument, kConstant, kScratch } kind;
  // Among the arguments, or among the constants.
  int index;
  int elementBytes, alignment;
  int rank;
  // In elements.
  const int64_t *shape, *strides;
  int64_t offset;
  // Which strides its type fixes at 0 or less; null if none. Kernels take every
  // other to be positive.
  const bool *allowsAnyStride;
} Buffer;

// A TMA descriptor. Dimensions go from the innermost outwards.
typedef struct {
  int type, swizzle;
  int64_t offsetBytes;
  int rank;
  int64_t sizes[5], strideBytes[4];
  uint32_t box[5];
} TensorMap;

typedef struct {
  enum { kPointer, kScalar, kTensorMap } kind;
  uintptr_t buffer;
  int64_t value;
  TensorMap map;
} Parameter;

typedef struct {
  // A position in `kernels`.
  int kernel;
  // In blocks.
  int64_t grid[3];
  const Parameter *parameters;
} Launch;
