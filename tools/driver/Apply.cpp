// heddle apply

#include "tools/driver/Commands.h"
#include "tools/driver/Compilation.h"

#include <iostream>

using namespace heddle::runtime;

namespace heddle::driver {

static int apply(const Arguments &arguments) {
  Compilation compilation(Request(arguments.operands[0], arguments));
  StepChecker checker =
      compilation.createChecker(StepChecker::Scope::Suspected);
  compilation.applySchedule(nullptr, &checker);
  std::cout << compilation.printPayload();
  return kSuccess;
}

Command getApplyCommand() {
  return {.name = "apply",
          .summary = "Print the payload after the schedule",
          .operand = "FILE",
          .options = Request::getOptions(),
          .example = "matmul.mlir --schedule mine.mlir --trace",
          .run = apply};
}

} // namespace heddle::driver
