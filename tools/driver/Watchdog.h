// Patterns that undo each other never return, and MLIR has no way to stop them.
// So while a step of upstream's runs, a timer looks at the process's time and
// memory. Past a limit, it reports the step and ends the process with status 1.

#ifndef HEDDLE_TOOLS_DRIVER_WATCHDOG_H
#define HEDDLE_TOOLS_DRIVER_WATCHDOG_H

#include "interpreter/guards/Monitor.h"

namespace heddle::driver {

class Watchdog : public interpreter::StepObserver {
public:
  /// The limit on time grows with the payload, which `monitor` counts.
  explicit Watchdog(const interpreter::Monitor &monitor) : monitor(monitor) {}
  ~Watchdog() override { stop(); }

  /// A step that fails has no `afterStep`.
  static void stop();

  mlir::LogicalResult beforeStep(const interpreter::Step &step) override;
  mlir::LogicalResult afterStep(const interpreter::Step &step) override;

private:
  const interpreter::Monitor &monitor;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_WATCHDOG_H
