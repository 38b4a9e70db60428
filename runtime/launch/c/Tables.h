// A compiled function, as data for the launcher.
//
// A number that is known only at launch lies in a *slot*. The caller's sizes
// fill the first slots, and each term fills one more. For a grid of
// `min(ceildiv(M, 128), multiprocessors)` blocks:
//
//     slot 1    M                        the caller's
//     slot 2    ceildiv(slot 1, 128)     a term
//     slot 3    multiprocessors          a term
//     slot 4    min(slot 2, slot 3)      a term, and the grid
//
// Scratch buffers do not appear. Each is an offset into the workspace.

#ifndef HEDDLE_RUNTIME_LAUNCH_C_TABLES_H
#define HEDDLE_RUNTIME_LAUNCH_C_TABLES_H

#include "runtime/launch/c/Arithmetic.h"

#ifdef __cplusplus
namespace heddle::runtime::launcher {
#endif

enum { kWorkspaceAlignment = 256, kMostMapRank = 5, kWholeGpu = -1 };

// The number in a slot or, if `slot` is 0, the constant.
typedef struct {
  int slot;
  int64_t constant;
} Size;

typedef struct {
  Operator op;
  Size lhs, rhs;
  // If so, it is instead the number of multiprocessors that a wave of one
  // `kernel` can use, or that `kWholeGpu` has.
  bool countsMultiprocessors;
  int kernel;
} Term;

typedef struct {
  // What a message calls it.
  const char *name;
  bool isWritten;
  // Whether a written buffer may lie exactly on it.
  bool mayBeOverwritten;
  int elementBytes;
  // If it is not 0, the buffer is dense and this many elements share each byte.
  int packing;
  int64_t alignment;
  int rank;
  // In elements, as is `offset`.
  const Size *shape, *strides;
  Size offset;
  // Null, but for a constant.
  const char *contents;
  size_t contentBytes;
} Buffer;

// As CUDA names them.
// clang-format off
#define HEDDLE_MAP_TYPES(X)                                                    \
  X(UINT8) X(UINT16) X(INT32) X(INT64)                                         \
  X(FLOAT16) X(BFLOAT16) X(TFLOAT32) X(FLOAT32) X(FLOAT64)
// clang-format on
typedef enum { HEDDLE_MAP_TYPES(HEDDLE_ENUMERATOR) } MapType;

// A TMA descriptor. Dimensions go from the innermost outwards.
typedef struct {
  MapType type;
  int swizzleBytes;
  int rank;
  Size sizes[kMostMapRank], strideBytes[kMostMapRank - 1];
  uint32_t box[kMostMapRank];
} TensorMap;

typedef enum { kScalar, kPointer, kTensorMap } ParameterKind;

typedef struct {
  ParameterKind kind;
  // A position in `buffers`. The one after the last is the workspace.
  int buffer;
  // A scalar's value. For the others, how many bytes into the buffer they
  // point.
  Size value;
  const TensorMap *map;
} Parameter;

typedef struct {
  const char *name;
  // In blocks, not clusters.
  Size grid[3];
  unsigned block[3], cluster[3];
  int sharedBytes;
  // Whether it may start before the kernel ahead of it has ended.
  bool overlaps;
  int parameterCount;
  const Parameter *parameters;
} Kernel;

typedef struct {
  Size condition;
  // What the sizes lack if the condition is 0.
  const char *need;
} Guard;

// The first variant whose guards all hold runs its kernels, in order.
typedef struct {
  int guardCount;
  const Guard *guards;
  // A range of the function's.
  int firstKernel, kernelCount;
  Size workspaceBytes;
} Variant;

typedef struct {
  const char *target;
  // The files that the bundle lacks are null.
  const char *ptx, *cubin, *hsaco;
  int sizeCount, termCount, bufferCount, kernelCount, variantCount;
  const char *const *sizeNames;
  const Term *terms;
  // The function's arguments, its results, and then its constants.
  const Buffer *buffers;
  const Kernel *kernels;
  const Variant *variants;
} Function;

#ifdef __cplusplus
} // namespace heddle::runtime::launcher
#endif

#endif // HEDDLE_RUNTIME_LAUNCH_C_TABLES_H
