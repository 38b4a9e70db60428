// heddle-run: runs, verifies and times bundles, on a machine with no compiler.

#include "support/Progress.h"
#include "tools/cli/Commands.h"
#include "tools/tuner/Tuner.h"

#include <iostream>

int main(int argc, char **argv) {
  using namespace heddle::runtime;
  Program program = getBundleRunner(std::cout, std::cerr);
  program.commands.push_back(
      heddle::tuner::getTimeCommand(std::cout, Progress::getLog()));
  return runProgram(program, argc, argv);
}
