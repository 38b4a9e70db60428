// The progress of the jobs that `bench`, `verify` and `tune` isolate.

#include "tools/cli/Isolation.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <thread>
#include <unistd.h>

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;

/// What a slow job shows, with `far` as the standard error.
std::string watchSlowJob(int near, int far) {
  setenv("TERM", "xterm", /*replace=*/1);
  int saved = dup(STDERR_FILENO);
  dup2(far, STDERR_FILENO);
  runIsolated(
      1, 60s,
      [](size_t) {
        std::this_thread::sleep_for(1500ms);
        return "";
      },
      [](size_t, const Outcome &) {}, [](size_t) { return "timing it"; });
  dup2(saved, STDERR_FILENO);
  close(saved);
  close(far);
  std::string shown;
  for (char letter = 0; read(near, &letter, 1) == 1;)
    shown += letter;
  close(near);
  return shown;
}

TEST(Progress, IsShownOnATerminalAndThenWiped) {
  int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(terminal), 0);
  std::string shown =
      watchSlowJob(terminal, open(ptsname(terminal), O_WRONLY | O_NOCTTY));
  EXPECT_TRUE(shown.starts_with("timing it: ")) << shown;
  EXPECT_TRUE(shown.ends_with(" s\x1b[K\r\x1b[K\r")) << shown;
}

TEST(Progress, IsNotShownInAPipe) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_EQ(watchSlowJob(ends[0], ends[1]), "");
}

} // namespace
} // namespace heddle::runtime
