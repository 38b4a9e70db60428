// A thread that redraws one line.

#include "support/Progress.h"

#include "support/Message.h"

#include <atomic>
#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace heddle::runtime {

using namespace std::chrono_literals;

static std::atomic<int64_t> startedBlocks, allBlocks;

/// Leaves the cursor at the line's start, so that an error overwrites it.
static void replaceLine(std::string text) {
  // A line that wrapped could not be wiped.
  if (winsize size; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
    text = text.substr(0, size.ws_col - 1);
  text += "\x1b[K\r";
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

static void draw(const std::string &activity, const std::future<void> &end) {
  auto start = std::chrono::steady_clock::now();
  if (end.wait_for(500ms) == std::future_status::ready)
    return;
  do {
    std::string blocks =
        allBlocks ? concat("block ", startedBlocks, " of ", allBlocks, ", ")
                  : "";
    replaceLine(concat(activity, ": ", blocks,
                       (std::chrono::steady_clock::now() - start) / 1s, " s"));
  } while (end.wait_for(200ms) != std::future_status::ready);
  replaceLine("");
}

static bool canRedraw() {
  const char *kind = std::getenv("TERM");
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return isatty(STDERR_FILENO) && (!kind || kind != std::string("dumb")) &&
         (foreground < 0 || foreground == getpgrp());
}

Progress::Progress(std::string activity) {
  countBlocks(0, 0);
  if (canRedraw())
    drawing = std::async(std::launch::async, draw, std::move(activity),
                         end.get_future());
}

// The future of `drawing` then waits for its thread.
Progress::~Progress() { end.set_value(); }

void Progress::countBlocks(int64_t started, int64_t all) {
  startedBlocks = started;
  allBlocks = all;
}

std::ostream &Progress::getLog() {
  static std::ostream nowhere(nullptr);
  return isatty(STDERR_FILENO) ? std::cerr : nowhere;
}

} // namespace heddle::runtime
