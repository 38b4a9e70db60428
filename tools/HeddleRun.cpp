// heddle-run: runs, verifies and times bundles, on a machine with no compiler.

#include "runtime/Commands.h"

#include <iostream>

int main(int argc, char **argv) {
  using namespace heddle::runtime;
  return runProgram(getBundleRunner(std::cout, std::cerr), argc, argv);
}
