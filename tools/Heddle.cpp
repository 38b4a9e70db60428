// heddle: the compiler's command line.

#include "tools/driver/Commands.h"
#include "tools/driver/Compilation.h"
#include "tools/driver/Crash.h"

using namespace heddle;

int main(int argc, char **argv) {
  driver::installCrashHandlers(argc, argv);
  runtime::Program program = {
      .name = "heddle",
      .summary = "Compiles a linalg payload and a schedule to a GPU kernel",
      .commands = {driver::getApplyCommand(), driver::getCompileCommand(),
                   driver::getRunCommand(), driver::getCheckCommand(),
                   driver::getBenchCommand(), driver::getTuneCommand(),
                   driver::getExplainCommand(), driver::getTargetsCommand(),
                   driver::getSchedulesCommand()}};
  for (runtime::Command &command : program.commands)
    command.run = [run = command.run](const runtime::Arguments &arguments) {
      try {
        return run(arguments);
      } catch (const driver::Refused &) {
        return runtime::kFailure;
      }
    };
  return runtime::runProgram(program, argc, argv);
}
