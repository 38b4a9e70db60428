// heddle-opt: mlir-opt with Heddle's ops and passes.

#include "tools/driver/Registration.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry = heddle::driver::createRegistry();
  heddle::driver::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Heddle's pass driver\n", registry));
}
