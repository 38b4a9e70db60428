// A stack for one GPU thread.

#ifndef HEDDLE_VERIFY_SIMULATOR_FIBER_H
#define HEDDLE_VERIFY_SIMULATOR_FIBER_H

#include <functional>
#include <memory>

namespace heddle::simulator {

/// Runs a function that can stop halfway and go on later. Once the function
/// has returned, the fiber runs it anew: stacks are dear, so they serve one
/// cluster after another. Destroying a fiber unwinds its stack.
class Fiber {
public:
  Fiber(size_t stackBytes, std::function<void()> body);
  Fiber(Fiber &&) noexcept;
  ~Fiber();

  /// Runs the body until it returns (true) or suspends (false). What the body
  /// throws comes out here.
  bool resume();
  /// For the body to call.
  void suspend();

  bool isOnStack(const std::byte *address, size_t size) const;

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_FIBER_H
