#include "tools/driver/Crash.h"

#include "tools/cli/CommandLine.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Signals.h"

#include <atomic>
#include <unistd.h>

using namespace mlir;

namespace heddle::driver {

static std::atomic<Operation *> runningStep;
static std::atomic<const interpreter::Sources *> inputs;
static ArrayRef<char *> commandLine;
/// A pattern for `mkstemp`.
static SmallString<256> reproducerPath;

static bool writeReproducer(const interpreter::Sources &sources) {
  int file = mkstemp(reproducerPath.data());
  if (file < 0)
    return false;
  llvm::raw_fd_ostream out(file, /*shouldClose=*/true, /*unbuffered=*/true);
  out << "// Heddle reproducer, version 1\n//";
  for (const char *argument : commandLine)
    llvm::sys::printArg(out << " ", argument, /*Quote=*/false);
  out << "\n";
  for (const auto &input : sources.getFiles())
    out << "//--- " << llvm::sys::path::filename(input->getBufferIdentifier())
        << "\n"
        << input->getBuffer()
        << (input->getBuffer().ends_with("\n") ? "" : "\n");
  bool isWritten = !out.has_error();
  out.clear_error();
  return isWritten;
}

/// Allocates nothing, since the heap may be what broke.
[[noreturn]] static void reportCrash(const char *reason) {
  raw_ostream &out = llvm::errs();
  out << "heddle: internal error: " << reason << "\n";
  if (Operation *step = runningStep) {
    if (auto place = dyn_cast<FileLineColLoc>(step->getLoc()))
      out << place.getFilename().getValue() << ":" << place.getLine() << ":"
          << place.getColumn() << ": ";
    out << "note: while applying " << step->getName() << "\n";
  }
  if (const interpreter::Sources *sources = inputs.exchange(nullptr);
      sources && !sources->getFiles().empty() && writeReproducer(*sources))
    out << "note: the command and its files are in " << reproducerPath.data()
        << "\n";
  if (std::getenv("HEDDLE_BACKTRACE"))
    llvm::sys::PrintStackTrace(out);
  else
    out << "note: set HEDDLE_BACKTRACE=1 for a stack trace\n";
  std::_Exit(runtime::kInternalError);
}

void installCrashHandlers(int argc, char **argv) {
  commandLine = ArrayRef(argv, argc);
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true,
                                         reproducerPath);
  llvm::sys::path::append(reproducerPath, "heddle-crash-XXXXXX");
  reproducerPath.push_back('\0');
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { reportCrash(reason); });
  llvm::sys::AddSignalHandler([](void *) { reportCrash("a fatal signal"); },
                              nullptr);
}

Reproducer::Reproducer(const interpreter::Sources &sources)
    : outer(inputs.exchange(&sources)) {}

Reproducer::~Reproducer() { inputs = outer; }

CrashWitness::~CrashWitness() { runningStep = nullptr; }

LogicalResult CrashWitness::beforeStep(const interpreter::Step &step) {
  runningStep = step.op;
  return success();
}

LogicalResult CrashWitness::afterStep(const interpreter::Step &step) {
  // Verifying and checking its work still count as the step's.
  runningStep = step.op;
  return success();
}

} // namespace heddle::driver
