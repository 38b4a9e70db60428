// A child process that sends each outcome through a pipe.

#include "tools/cli/Isolation.h"

#include "support/Message.h"
#include "support/Progress.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// It comes before an outcome's text.
struct Envelope {
  int64_t status = 0;
  size_t length = 0;
};

void send(int pipe, const void *data, size_t length) {
  for (const auto *next = static_cast<const char *>(data); length > 0;) {
    ssize_t written = write(pipe, next, length);
    if (written < 0 && errno != EINTR)
      _exit(kInternalError);
    next += std::max<ssize_t>(written, 0);
    length -= std::max<ssize_t>(written, 0);
  }
}

class Worker {
public:
  /// Starts on the jobs from `first`, and stops after one that fails.
  Worker(size_t first, size_t count,
         const std::function<std::string(size_t)> &job) {
    int ends[2];
    process = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (process < 0)
      fail("cannot start a process: ", std::strerror(errno));
    if (process > 0) {
      pipe = ends[0];
      close(ends[1]);
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Outcome outcome;
    for (size_t i = first; i < count && outcome.status == kSuccess; ++i) {
      outcome = attempt([&] { return job(i); });
      Envelope envelope = {outcome.status, outcome.text.size()};
      send(ends[1], &envelope, sizeof envelope);
      send(ends[1], outcome.text.data(), outcome.text.size());
    }
    _exit(kSuccess);
  }

  Worker(const Worker &) = delete;

  ~Worker() {
    stop();
    close(pipe);
  }

  Outcome receive(std::chrono::milliseconds limit) {
    Clock::time_point deadline = Clock::now() + limit;
    Envelope envelope;
    if (receive(&envelope, sizeof envelope, deadline)) {
      std::string text(envelope.length, '\0');
      if (receive(text.data(), text.size(), deadline))
        return {static_cast<int>(envelope.status), text};
    }
    if (Clock::now() >= deadline)
      return {kFailure,
              concat("it had not finished after ", limit.count() / 1e3,
                     " s; a kernel hangs, or --timeout is too short")};
    int status = stop();
    return {
        kInternalError,
        concat("internal error: its process ended with ",
               WIFSIGNALED(status)
                   ? concat("the signal '", strsignal(WTERMSIG(status)), "'")
                   : concat("the status ", WEXITSTATUS(status)))};
  }

private:
  /// False if the deadline passes, or the process ends first.
  bool receive(void *data, size_t length, Clock::time_point deadline) {
    for (auto *next = static_cast<char *>(data); length > 0;) {
      auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      if (left.count() <= 0)
        return false;
      pollfd request = {pipe, POLLIN, 0};
      if (poll(&request, 1, std::min<int64_t>(left.count(), INT32_MAX)) <= 0)
        continue;
      ssize_t received = read(pipe, next, length);
      if (received <= 0)
        return false;
      next += received;
      length -= received;
    }
    return true;
  }

  /// Returns the status from `waitpid`.
  int stop() {
    int status = 0;
    if (process > 0) {
      kill(process, SIGKILL);
      waitpid(process, &status, 0);
      process = 0;
    }
    return status;
  }

  pid_t process = 0;
  int pipe = -1;
};

} // namespace

void runIsolated(size_t count, std::chrono::milliseconds limit,
                 const std::function<std::string(size_t)> &job,
                 const std::function<void(size_t, const Outcome &)> &report,
                 const std::function<std::string(size_t)> &describe) {
  std::optional<Worker> worker;
  for (size_t i = 0; i < count; ++i) {
    if (!worker)
      worker.emplace(i, count, job);
    auto receive = [&] { return worker->receive(limit); };
    Outcome outcome = describe ? withProgress(describe(i), receive) : receive();
    if (outcome.status != kSuccess)
      worker.reset();
    report(i, outcome);
  }
}

Outcome runIsolated(std::chrono::milliseconds limit,
                    const std::function<std::string()> &job) try {
  return Worker(0, 1, [&](size_t) { return job(); }).receive(limit);
} catch (const Error &error) {
  return {kFailure, error.what()};
}

} // namespace heddle::runtime
