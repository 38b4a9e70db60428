// heddle-lsp: a language server for payloads and schedules.

#include "tools/driver/Registration.h"

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry = heddle::driver::createRegistry();
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
