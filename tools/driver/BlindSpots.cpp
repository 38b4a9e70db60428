#include "tools/driver/BlindSpots.h"

#include "support/Message.h"

#include <cmath>

using namespace heddle::runtime;

namespace heddle::driver {

BlindSpots::BlindSpots(const reference::Expectation &wanted) {
  for (auto [position, output] : llvm::enumerate(wanted.outputs)) {
    double looseTolerance = output.getLooseTolerance();
    for (auto [index, value, tolerance] : output.elements) {
      ++all;
      nans += std::isnan(value);
      wide += tolerance > looseTolerance;
      if (std::isinf(tolerance) && unbounded++ == 0)
        firstUnbounded =
            concat("output ", position, " at ",
                   formatList(getCoordinates(output.shape, index)));
    }
  }
}

mlir::LogicalResult BlindSpots::report(mlir::Location function) const {
  bool isBlind = all != 0 && unbounded + nans == all;
  auto diagnose = [&](int64_t count) {
    return (isBlind ? emitError(function) : emitWarning(function))
           << count << " of " << formatCount(all, "element");
  };
  if (unbounded != 0)
    diagnose(unbounded)
        << " cannot be checked, from " << firstUnbounded << " on: they "
        << "depend on tensor.empty, an overflow, or a divisor that may be 0; "
        << "fill each accumulator, or try another --seed or --input";
  if (nans != 0 && (isBlind || areMostNaN()))
    diagnose(nans)
        << (nans == 1 ? " is" : " are")
        << " NaN on these inputs, which hides nearly any "
        << "mistake; give inputs that suit the function with --input";
  return mlir::failure(isBlind);
}

} // namespace heddle::driver
