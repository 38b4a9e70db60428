// The elements at which a wrong result would pass a comparison.

#ifndef HEDDLE_TOOLS_DRIVER_BLINDSPOTS_H
#define HEDDLE_TOOLS_DRIVER_BLINDSPOTS_H

#include "verify/reference/Expectation.h"

#include "mlir/IR/Diagnostics.h"

namespace heddle::driver {

struct BlindSpots {
  explicit BlindSpots(const reference::Expectation &wanted);

  bool areMost() const { return 2 * (nans + wide) > all; }
  bool areMostNaN() const { return 2 * nans > all; }

  /// Warns of them at the function's place. Fails if there is nothing else.
  mlir::LogicalResult report(mlir::Location function) const;

  int64_t all = 0, nans = 0;
  /// The wide bounds include the infinite ones.
  int64_t wide = 0, unbounded = 0;
  std::string firstUnbounded;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_BLINDSPOTS_H
