// Compares outputs element by element, and describes the first that is wrong.

#include "runtime/bundle/Check.h"

#include "support/Message.h"

#include <charconv>
#include <cmath>
#include <cstring>

namespace heddle::runtime {
namespace {

class Mismatches {
public:
  void compare(const Check::Sample &sample, const Array &output) {
    double found = output.get(sample.index);
    if (isWithinTolerance(sample.value, found, sample.tolerance) || count++ > 0)
      return;
    first = concat("output ", sample.output, " at ",
                   formatList(getCoordinates(output.shape, sample.index)),
                   ": wanted ", formatNumber(sample.value), ", found ",
                   formatNumber(found), ", tolerance ", sample.tolerance);
  }

  std::optional<std::string> describe(int64_t compared) const {
    if (count == 0)
      return std::nullopt;
    return concat(first, "; ", count, " of ", formatCount(compared, "element"),
                  " compared ", count == 1 ? "is" : "are", " wrong");
  }

private:
  int64_t count = 0;
  std::string first;
};

} // namespace

std::string formatNumber(double value) {
  if (std::isnan(value))
    return "nan";
  char digits[32];
  return {digits,
          float(value) == value
              ? std::to_chars(digits, std::end(digits), float(value)).ptr
              : std::to_chars(digits, std::end(digits), value).ptr};
}

bool isWithinTolerance(double wanted, double found, double tolerance) {
  if (std::isfinite(wanted) && std::isfinite(found))
    return std::fabs(wanted - found) <= tolerance;
  return wanted == found || (std::isnan(wanted) && std::isnan(found));
}

std::optional<std::string> findMismatch(const Check &check,
                                        std::span<const Array> outputs) {
  Mismatches mismatches;
  for (const Check::Sample &sample : check.samples) {
    if (sample.output < 0 || sample.output >= std::ssize(outputs) ||
        sample.index < 0 || sample.index >= outputs[sample.output].size())
      return concat("there is no element ", sample.index, " of output ",
                    sample.output, " to compare");
    mismatches.compare(sample, outputs[sample.output]);
  }
  return mismatches.describe(check.samples.size());
}

std::optional<std::string> findMismatch(int output, const Array &wanted,
                                        const Array &found) {
  if (wanted.shape != found.shape || wanted.type != found.type)
    return concat("output ", output, ": wanted ", formatList(wanted.shape),
                  " of ", getName(wanted.type), ", found ",
                  formatList(found.shape), " of ", getName(found.type));
  // Equal bytes are equal values, and far quicker to find.
  constexpr int64_t kChunk = 256;
  int64_t size = wanted.size(), width = getByteWidth(wanted.type);
  Mismatches mismatches;
  for (int64_t begin = 0; begin < size; begin += kChunk) {
    int64_t end = std::min(begin + kChunk, size);
    if (std::memcmp(&wanted.bytes[begin * width], &found.bytes[begin * width],
                    (end - begin) * width) != 0)
      for (int64_t index = begin; index < end; ++index)
        mismatches.compare({output, index, wanted.get(index), 0}, found);
  }
  return mismatches.describe(size);
}

} // namespace heddle::runtime
