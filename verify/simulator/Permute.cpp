#include "verify/simulator/Permute.h"

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

using Bytes = std::array<uint8_t, 4>;

static uint8_t getByte(const Thread &thread, int low, int high, int number) {
  return thread.getOperand<Bytes>(number < 4 ? low : high)[number % 4];
}

static uint8_t spreadSign(uint8_t byte) { return byte & 0x80 ? 0xff : 0; }

void permuteByNibbles(Thread &thread) {
  auto selector = thread.getOperand<uint32_t>(2);
  Bytes result;
  for (uint8_t &byte : result) {
    byte = getByte(thread, 0, 1, int(selector & 7));
    byte = selector & 8 ? spreadSign(byte) : byte;
    selector >>= 4;
  }
  thread.setResult(result);
}

Model modelLogic(uint8_t table) {
  return [=](Thread &thread) {
    // The table is the function's value at 0xf0, 0xcc and 0xaa.
    uint32_t result = 0;
    for (int row = 0; row < 8; ++row) {
      uint32_t matches = table >> row & 1 ? ~0U : 0;
      for (int operand = 0; operand < 3; ++operand) {
        auto bits = thread.getOperand<uint32_t>(operand);
        matches &= row >> (2 - operand) & 1 ? bits : ~bits;
      }
      result |= matches;
    }
    thread.setResult(result);
  };
}

void permuteByBytes(Thread &thread) {
  auto result = thread.getOperand<Bytes>(2);
  for (uint8_t &byte : result) {
    if (byte < 8)
      byte = getByte(thread, 1, 0, byte);
    else if (byte < 12)
      byte = spreadSign(getByte(thread, 1, 0, 2 * (byte - 8) + 1));
    else
      byte = byte == 12 ? 0 : 0xff;
  }
  thread.setResult(result);
}

} // namespace heddle::simulator
