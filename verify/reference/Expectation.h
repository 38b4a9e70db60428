// The outputs that some inputs must give, and their comparison with those
// found.

#ifndef HEDDLE_VERIFY_REFERENCE_EXPECTATION_H
#define HEDDLE_VERIFY_REFERENCE_EXPECTATION_H

#include "runtime/bundle/Array.h"

#include <functional>
#include <optional>
#include <span>
#include <string>

namespace heddle::reference {

struct Mismatch {
  /// A position among the outputs.
  int output = 0;
  std::vector<int64_t> coordinates;
  double wanted = 0;
  double found = 0;
  double tolerance = 0;
};

struct Comparison {
  bool passed() const { return !firstWrong; }

  /// One line, such as "all 131072 elements are exact", "256 samples of
  /// 67108864 elements are within their rounding bounds", or "3 of 131072
  /// elements are wrong; the first is output 0 at [1, 5]: wanted 3, found 4".
  std::string str() const;

  /// Elements of all the outputs. Fewer are compared if they were sampled.
  int64_t total = 0;
  int64_t compared = 0;
  /// Of those compared, how many had a tolerance of 0, and how many had no
  /// finite one and so could not fail.
  int64_t exact = 0;
  int64_t unbounded = 0;
  /// How many had a finite one that says little.
  int64_t loose = 0;
  int64_t wrong = 0;
  std::optional<Mismatch> firstWrong;
};

struct Expectation {
  struct Element {
    /// Row-major.
    int64_t index = 0;
    double value = 0;
    double tolerance = 0;
  };
  struct Output {
    /// A tolerance above this would let through an error as large as a typical
    /// element.
    double getLooseTolerance() const;

    runtime::ElementType type = runtime::ElementType::F32;
    std::vector<int64_t> shape;
    /// All or some, in order.
    std::vector<Element> elements;
  };

  /// Throws `runtime::Error` if the number of outputs, a type or a shape is not
  /// as expected.
  Comparison compare(std::span<const runtime::Array> found) const;
  /// The same for outputs that are read by position and row-major index.
  Comparison compare(const std::function<double(int, int64_t)> &read) const;

  std::vector<Output> outputs;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_EXPECTATION_H
