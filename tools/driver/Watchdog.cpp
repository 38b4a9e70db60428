#include "tools/driver/Watchdog.h"

#include "interpreter/Limits.h"
#include "interpreter/Sources.h"
#include "support/Message.h"
#include "tools/cli/CommandLine.h"

#include <atomic>
#include <csignal>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

using namespace mlir;
using namespace heddle::interpreter;

namespace heddle::driver {

static constexpr int64_t kTickMilliseconds = 50;

static std::atomic<bool> isWatching;
/// These are set while it is not.
static int64_t ticksLeft, mostBytes;
static std::string message;

static int64_t getPeakBytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

static void tick(int) {
  if (!isWatching || (--ticksLeft > 0 && getPeakBytes() < mostBytes))
    return;
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::_Exit(runtime::kFailure);
}

/// The timer counts the processor's time, so a busy machine stops no step.
static void setWatching(bool watches) {
  if (isWatching.exchange(watches) == watches)
    return;
  struct sigaction action = {};
  action.sa_handler = tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGVTALRM, &action, nullptr);
  timeval period = {0, watches ? kTickMilliseconds * 1000 : 0};
  itimerval timer = {period, period};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void Watchdog::stop() { setWatching(false); }

LogicalResult Watchdog::beforeStep(const Step &step) {
  setWatching(false);
  StringRef name = step.op->getName().getStringRef();
  if (!step.mayChangePayload() || step.isOwn())
    return success();
  int64_t milliseconds = kMaxStepMilliseconds + monitor.getOpCount();
  ticksLeft = milliseconds / kTickMilliseconds;
  mostBytes = kMaxStepBytes + 3 * getPeakBytes();
  message = runtime::concat(
      formatPlace(step.op->getLoc()), ": error: ", name.str(),
      " does not converge: it was stopped at its limit of ",
      milliseconds / 1000, " s and ", mostBytes >> 20,
      " MiB; if it has patterns that undo each other, apply them in separate "
      "steps\n");
  setWatching(true);
  return success();
}

LogicalResult Watchdog::afterStep(const Step &) {
  setWatching(false);
  return success();
}

} // namespace heddle::driver
