// What `bench` prints, a table or JSON, and the JSON of `verify`.
// docs/bundles.md describes them.

#ifndef HEDDLE_TOOLS_BENCH_REPORT_H
#define HEDDLE_TOOLS_BENCH_REPORT_H

#include "tools/bench/Benchmark.h"

#include <iosfwd>

namespace heddle::runtime {

/// All that a report says about a measurement, as text that can pass from one
/// process to another.
std::string encodeResult(const DeviceExecutor &executor, const Bindings &sizes,
                         const Measurement &measurement);

/// The same for a bundle that was only verified. No table takes it.
std::string encodeResult(const DeviceExecutor &executor,
                         const std::vector<std::string> &comparisons);

class Report {
public:
  static constexpr int kFormatVersion = 1;

  virtual ~Report() = default;

  /// Prints each row as it comes, with room for the longest of the labels.
  static std::unique_ptr<Report>
  createTable(std::ostream &out, std::span<const std::string> labels);
  static std::unique_ptr<Report> createJson(std::ostream &out);

  /// `result` is from `encodeResult`.
  virtual void add(const std::string &label, const std::string &result) = 0;
  virtual void addFailure(const std::string &label,
                          const std::string &reason) = 0;
  virtual void finish() = 0;
};

} // namespace heddle::runtime

#endif // HEDDLE_TOOLS_BENCH_REPORT_H
