// Timing a bundle beside the vendor library.
//
// Three things would spoil the comparison, and each has its remedy:
//
// - Operands that stay in the cache. Launches rotate over copies of normal
//   random operands, 200 MB or more in all.
// - The cost of a launch, and of the timestamps around it. A sample is one
//   replay of a graph of many launches.
// - A clock that falls as the GPU heats. The contenders take turns, so only the
//   ratio of their medians means much.

#ifndef HEDDLE_TOOLS_BENCH_BENCHMARK_H
#define HEDDLE_TOOLS_BENCH_BENCHMARK_H

#include "runtime/launch/DeviceExecutor.h"

namespace heddle::runtime {

/// The time of one call, in seconds.
struct Timing {
  double getMedian() const;
  /// The interquartile range, as a share of the median.
  double getSpread() const;

  /// In the order taken.
  std::vector<double> samples;
  /// How many calls each is the mean of.
  int64_t callsPerSample = 0;
};

struct Measurement {
  /// The fastest of the vendor library's first choices.
  struct Baseline {
    std::string library;
    /// Its position among them, from 0.
    int choice = 0;
    Timing timing;
  };

  /// What `verify` compared.
  std::vector<std::string> comparisons;
  /// The bytes of all the copies of the inputs.
  int64_t rotatedBytes = 0;
  Timing timing;
  std::optional<Baseline> baseline;
  std::string whyNoBaseline;
};

/// Verifies the bundle, then times it at these sizes. Throws if it is wrong.
Measurement measure(DeviceExecutor &executor, const Bindings &sizes,
                    uint64_t seed);

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_BENCH_BENCHMARK_H
