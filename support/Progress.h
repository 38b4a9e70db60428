// Shows a person at a terminal that long work goes on:
//
//     simulating the sm_90a kernel: block 12 of 64, 3 s
//
// The line appears once the work has taken half a second, and is wiped when the
// work ends. Nothing is written unless the standard error is a terminal.

#ifndef HEDDLE_SUPPORT_PROGRESS_H
#define HEDDLE_SUPPORT_PROGRESS_H

#include <cstdint>
#include <future>
#include <iosfwd>
#include <string>

namespace heddle::runtime {

/// Lives around work that prints nothing and does not fork. One at a time.
class Progress {
public:
  explicit Progress(std::string activity);
  ~Progress();

  /// For work that knows how far it is. Costs next to nothing if nobody looks.
  static void countBlocks(int64_t started, int64_t all);

  /// For lines of progress that stay: the standard error if that is a terminal,
  /// and else a stream that drops them.
  static std::ostream &getLog();

private:
  std::promise<void> end;
  std::future<void> drawing;
};

/// What `work` returns.
auto withProgress(std::string activity, const auto &work) {
  Progress progress(std::move(activity));
  return work();
}

} // namespace heddle::runtime

#endif // HEDDLE_SUPPORT_PROGRESS_H
