// heddle-lsp: a language server for payloads and schedules.

#include "support/Version.h"
#include "tools/cli/CommandLine.h"
#include "tools/driver/Plugins.h"
#include "tools/lsp/Server.h"

#include "llvm/Support/CommandLine.h"

namespace cl = llvm::cl;

int main(int argc, char **argv) {
  cl::OptionCategory category("Options");
  cl::list<std::string> libraries(
      "library", cl::value_desc("L.mlir"), cl::cat(category),
      cl::desc("A file of sequences that schedules may include"));
  cl::list<std::string> dialectPlugins(
      "load-dialect-plugin", cl::value_desc("P.so"), cl::cat(category),
      cl::desc("An MLIR plugin that adds dialects or steps"));
  cl::opt<bool> stdio(
      "stdio", cl::cat(category),
      cl::desc("Speak on the standard streams, as it always does"));
  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "heddle-lsp " << heddle::kVersion << "\n";
  });
  if (!cl::ParseCommandLineOptions(
          argc, argv,
          "A language server for payloads and schedules, for an editor to "
          "start.\n\nexample:\n  heddle-lsp --library mine.mlir\n",
          &llvm::errs()))
    return heddle::runtime::kWrongCommandLine;
  if (llvm::Error error = heddle::driver::loadPlugins(dialectPlugins, {})) {
    llvm::errs() << "error: " << toString(std::move(error)) << "\n";
    return heddle::runtime::kFailure;
  }
  return heddle::lsp::serve(libraries);
}
