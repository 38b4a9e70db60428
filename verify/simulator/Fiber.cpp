#include "verify/simulator/Fiber.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <exception>
#include <utility>

namespace heddle::simulator {

namespace context = boost::context;

struct Fiber::State {
  std::function<void()> body;
  context::stack_context stack;
  bool hasReturned = false;
  std::exception_ptr exception;
  context::fiber caller;
  /// Last, so that the others outlive the unwinding.
  context::fiber callee;
};

Fiber::Fiber(size_t stackBytes, std::function<void()> body)
    : state(std::make_unique<State>()) {
  context::protected_fixedsize_stack allocator(stackBytes);
  state->body = std::move(body);
  state->stack = allocator.allocate();
  state->callee = context::fiber(
      std::allocator_arg,
      context::preallocated(state->stack.sp, state->stack.size, state->stack),
      allocator, [&self = *state](context::fiber &&caller) -> context::fiber {
        for (self.caller = std::move(caller);;
             self.caller = std::move(self.caller).resume()) {
          // Boost's own unwinding is no `std::exception`, and must pass.
          try {
            self.body();
          } catch (const std::exception &) {
            self.exception = std::current_exception();
          }
          self.hasReturned = true;
        }
      });
}

Fiber::Fiber(Fiber &&) noexcept = default;
Fiber::~Fiber() = default;

bool Fiber::resume() {
  state->hasReturned = false;
  state->callee = std::move(state->callee).resume();
  if (state->exception)
    std::rethrow_exception(std::exchange(state->exception, nullptr));
  return state->hasReturned;
}

void Fiber::suspend() { state->caller = std::move(state->caller).resume(); }

bool Fiber::isOnStack(const std::byte *address, size_t size) const {
  size_t depth = reinterpret_cast<uintptr_t>(state->stack.sp) -
                 reinterpret_cast<uintptr_t>(address);
  return size <= depth && depth <= state->stack.size;
}

} // namespace heddle::simulator
