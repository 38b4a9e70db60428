// The inputs on which a scheduled function is compared with the unscheduled
// one. docs/checking.md says what each kind finds.

#ifndef HEDDLE_TOOLS_DRIVER_PROBLEMS_H
#define HEDDLE_TOOLS_DRIVER_PROBLEMS_H

#include "verify/reference/Reference.h"

namespace heddle::driver {

struct Problem {
  /// Whether simulating every block would take longer than a compilation.
  bool isSlowToSimulate() const {
    return size.elements + size.products > 1 << 24;
  }

  runtime::Bindings sizes;
  std::vector<runtime::Array> inputs;
  /// How those that were not given have been drawn.
  runtime::RandomInputs random;
  /// The positions of those that are mostly zeros.
  std::vector<int> sparse;
  reference::Size size;
};

/// Just enough of a manifest to draw inputs from, for a function whose
/// signature the CPU takes. That runs functions that no target has an ABI for.
runtime::Manifest describeInputs(mlir::func::FuncOp function);

/// The `given` inputs, and then ones that are drawn to suit the function, if
/// it has a reference.
/// Throws `runtime::Error` if the function does not take them.
Problem drawProblem(const reference::Reference *reference,
                    const runtime::Manifest &manifest,
                    const runtime::Bindings &sizes,
                    runtime::Distribution distribution, uint64_t seed = 0,
                    std::vector<runtime::Array> given = {});

/// The same problem on numbers of every size, with the special values and those
/// next to a tie. An input that was fitted to a range stays as it is.
Problem makeExtreme(Problem problem);

/// Problems of both distributions, for a function whose sizes nobody has given.
/// If any is dynamic, they are at three scales. Empty if no sizes were found
/// that the function takes.
std::vector<Problem> inventProblems(const reference::Reference *reference,
                                    const runtime::Manifest &manifest);

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_PROBLEMS_H
