// How large a file, a script and a payload may be. Each limit is far above real
// use; docs/guards.md states them.

#ifndef HEDDLE_INTERPRETER_LIMITS_H
#define HEDDLE_INTERPRETER_LIMITS_H

#include <cstdint>

namespace heddle::interpreter {

/// A file is mapped, but a pipe must be held in memory, and may have no end.
inline constexpr uint64_t kMaxFileBytes = uint64_t{64} << 30;
inline constexpr uint64_t kMaxPipeBytes = uint64_t{1} << 30;
/// Of brackets in a file, and of sequences that run one another. Upstream
/// recurses on each.
inline constexpr int kMaxNesting = 200;
/// Steps that are applied, counting each turn of a loop, but not matchers.
inline constexpr int64_t kMaxSteps = 100'000;
/// What one of upstream's steps may take, besides a millisecond for each op of
/// the payload, and three times the memory that the process had.
inline constexpr int64_t kMaxStepMilliseconds = 6'000;
inline constexpr int64_t kMaxStepBytes = int64_t{256} << 20;
/// How many ops a script may add to a payload, besides `kMaxGrowthFactor` for
/// each that the payload had.
inline constexpr int64_t kMaxNewOps = 100'000;
inline constexpr int64_t kMaxGrowthFactor = 100;
/// How many ops, values or parameters one handle may hold.
inline constexpr int64_t kMaxHandleSize = 1'000'000;
/// Any size, count or factor that a step takes.
inline constexpr int64_t kMaxSize = 1 << 24;
/// Of one vector, which LLVM keeps in registers.
inline constexpr int64_t kMaxVectorElements = 1 << 16;

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_LIMITS_H
