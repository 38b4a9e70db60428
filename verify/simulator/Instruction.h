// What is left of an op once the kernel is compiled for the CPU.
//
// Arithmetic and control flow become host code. An op of the GPU's own becomes
// an `Instruction`: the host code stores the operands in a frame on its stack,
// calls the instruction's model, and loads the result from the frame.
//
//     %lane = nvvm.read.ptx.sreg.laneid : i32
//
// has no operands, and the model
//
//     [](Thread &thread) { thread.setResult<int32_t>(thread.lane); }

#ifndef HEDDLE_VERIFY_SIMULATOR_INSTRUCTION_H
#define HEDDLE_VERIFY_SIMULATOR_INSTRUCTION_H

#include <functional>
#include <string>
#include <vector>

namespace heddle::simulator {

class Thread;

/// Does for one thread what the hardware does. It may wait for other threads,
/// and throws `runtime::Error` where the hardware would fault, or do something
/// undefined; the scheduler adds the block, the thread and the place.
using Model = std::function<void(Thread &)>;

/// An op, as messages name it.
struct Site {
  std::string opName;
  std::string location;
};

struct Instruction : Site {
  Model model;
  /// Where each operand starts in the frame, then the result, then the frame's
  /// end. Values are padded to whole 32-bit registers and no further, so a run
  /// of registers is contiguous.
  std::vector<int> offsets;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_INSTRUCTION_H
