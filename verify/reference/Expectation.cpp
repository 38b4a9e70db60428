// Compares outputs with what they must be, and says how that went.

#include "verify/reference/Expectation.h"

#include "runtime/bundle/Check.h"
#include "support/Message.h"

#include <algorithm>
#include <cmath>

using namespace heddle::runtime;

namespace heddle::reference {

static std::string describe(const Mismatch &mismatch) {
  return concat(
      "output ", mismatch.output, " at ", formatList(mismatch.coordinates),
      ": wanted ", formatNumber(mismatch.wanted),
      mismatch.tolerance == 0 ? "" : concat(" +/- ", mismatch.tolerance),
      ", found ", formatNumber(mismatch.found));
}

std::string Comparison::str() const {
  if (total == 0)
    return "the outputs have no elements";
  bool isSampled = compared < total;
  if (firstWrong)
    return concat(wrong, " of ",
                  formatCount(compared, isSampled ? "sample" : "element"),
                  wrong == 1 ? " is wrong: " : " are wrong; the first is ",
                  describe(*firstWrong));

  int64_t bounded = compared - unbounded;
  std::string subject = formatCount(total, "element");
  if (isSampled)
    subject = concat(formatCount(bounded, "sample"), " of ", subject);
  else if (bounded < total)
    subject = concat(bounded, " of ", subject);
  else if (total > 1)
    subject = "all " + subject;
  const char *verdict = exact == bounded
                            ? (bounded == 1 ? " is exact" : " are exact")
                        : bounded == 1 ? " is within its rounding bound"
                                       : " are within their rounding bounds";
  std::string text = subject + verdict;
  if (loose != 0)
    text += concat("; ", loose,
                   " of those bounds say little, being as wide as "
                   "a typical element");
  if (unbounded != 0)
    text += concat("; ", unbounded,
                   " could not be checked, for want of a finite bound");
  return text;
}

double Expectation::Output::getLooseTolerance() const {
  // An output of zeros has no scale of its own, and the inputs' is about 1.
  constexpr double kLeast = 0x1p-10;
  double total = 0;
  int64_t count = 0;
  for (const Element &element : elements)
    if (std::isfinite(element.value) && std::isfinite(element.tolerance)) {
      total += std::fabs(element.value);
      ++count;
    }
  return std::max(kLeast, total / std::max<int64_t>(count, 1) / 2);
}

Comparison Expectation::compare(std::span<const Array> found) const {
  if (found.size() != outputs.size())
    fail("expected ", formatCount(outputs.size(), "output"), ", but found ",
         found.size());
  for (int position = 0; position < std::ssize(outputs); ++position) {
    const Output &output = outputs[position];
    const Array &array = found[position];
    if (array.type != output.type || array.shape != output.shape)
      fail("output ", position, " must be ", formatList(output.shape), " of ",
           getName(output.type), ", but is ", formatList(array.shape), " of ",
           getName(array.type));
  }
  return compare(
      [&](int position, int64_t index) { return found[position].get(index); });
}

Comparison
Expectation::compare(const std::function<double(int, int64_t)> &read) const {
  Comparison comparison;
  for (int position = 0; position < std::ssize(outputs); ++position) {
    const Output &output = outputs[position];
    comparison.total += countElements(output.shape);
    comparison.compared += std::ssize(output.elements);
    double looseTolerance = output.getLooseTolerance();
    for (auto [index, wanted, tolerance] : output.elements) {
      if (std::isinf(tolerance)) {
        ++comparison.unbounded;
        continue;
      }
      comparison.exact += tolerance == 0;
      comparison.loose += tolerance > looseTolerance;
      double value = read(position, index);
      if (!isWithinTolerance(wanted, value, tolerance) &&
          comparison.wrong++ == 0)
        comparison.firstWrong = {position, getCoordinates(output.shape, index),
                                 wanted, value, tolerance};
    }
  }
  return comparison;
}

} // namespace heddle::reference
