// All three operands are made of the same piece: 8 lines of 4 registers, where
// lane l holds register l % 4 of line l / 4.

#include "verify/simulator/nvidia/MmaSync.h"

#include "support/Message.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/nvidia/Warp.h"

namespace heddle::simulator::nvidia {

Coordinate locateAccumulator(int lane, int slot) {
  return {lane / 4 + slot / 2 % 2 * 8, slot / 4 * 8 + lane % 4 * 2 + slot % 2};
}

static WarpMultiply layOut(int k, Format a, Format b, Format accumulator) {
  constexpr int kM = 16, kN = 8;
  int perRegister = 32 / getBitWidth(a);
  auto getK = [=](int lane, int slot, int piece) {
    return (4 * piece + lane % 4) * perRegister + slot % perRegister;
  };
  auto locateA = [=](int lane, int slot) -> Coordinate {
    int piece = slot / perRegister;
    return {lane / 4 + piece % 2 * 8, getK(lane, slot, piece / 2)};
  };
  auto locateB = [=](int lane, int slot) -> Coordinate {
    return {getK(lane, slot, slot / perRegister), lane / 4};
  };

  int sizeA = kM * k / kWarpSize, sizeB = k * kN / kWarpSize;
  return {.m = kM,
          .n = kN,
          .k = k,
          .a = {a, sizeA, locateA, 0},
          .b = {b, sizeB, locateB, sizeA / perRegister},
          .c = {accumulator, kM * kN / kWarpSize, locateAccumulator,
                (sizeA + sizeB) / perRegister}};
}

Model modelMmaSync(int k, Format a, Format b, Format accumulator,
                   std::optional<ShortSum> shortSum) {
  WarpMultiply multiply = layOut(k, a, b, accumulator);
  multiply.shortSum = shortSum;
  return modelWarpMultiply(multiply);
}

/// "Block Scaling for mma.sync": of each four lanes, one pair gives the scales
/// of two of A's rows, and one lane those of a column of B.
Model modelScaledMmaSync(int k, Format a, Format b, Format scale, int blocks) {
  WarpMultiply multiply = layOut(k, a, b, Format::F32);
  int first = multiply.c.operand + multiply.c.size;
  auto locate = [=](std::span<Thread> warp, int side, int line, int block) {
    int word = first + 3 * side;
    int byte = warp[0].getOperand<uint16_t>(word + 1),
        selector = warp[0].getOperand<uint16_t>(word + 2);
    if (byte % blocks || byte + blocks > 4 || selector >= (side == 0 ? 2 : 4))
      runtime::fail("the selectors ", byte, " and ", selector, " do not suit ",
                    blocks, " scales for each row");
    int lane = side == 0 ? 4 * (line % 8) + 2 * selector + line / 8
                         : 4 * line + selector;
    return warp[lane].getOperandBytes(word) + byte + block;
  };
  multiply.scales = {scale, k / blocks, locate};
  return modelWarpMultiply(multiply);
}

} // namespace heddle::simulator::nvidia
