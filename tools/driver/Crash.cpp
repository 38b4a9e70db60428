#include "tools/driver/Crash.h"

#include "runtime/CommandLine.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"

#include <atomic>

using namespace mlir;

namespace heddle::driver {

static std::atomic<Operation *> runningStep;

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
  if (std::getenv("HEDDLE_BACKTRACE"))
    llvm::sys::PrintStackTrace(out);
  else
    out << "note: set HEDDLE_BACKTRACE=1 for a stack trace\n";
  std::_Exit(runtime::kInternalError);
}

void installCrashHandlers() {
  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { reportCrash(reason); });
  llvm::sys::AddSignalHandler([](void *) { reportCrash("a fatal signal"); },
                              nullptr);
}

CrashWitness::~CrashWitness() { runningStep = nullptr; }

LogicalResult CrashWitness::beforeStep(const interpreter::Step &step) {
  runningStep = step.op;
  return success();
}

LogicalResult CrashWitness::afterStep(const interpreter::Step &step) {
  runningStep = step.callers.empty() ? nullptr : step.callers.back();
  return success();
}

} // namespace heddle::driver
