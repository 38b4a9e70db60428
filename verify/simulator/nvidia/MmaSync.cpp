// All three operands are made of the same piece: 8 lines of 4 registers, where
// lane l holds register l % 4 of line l / 4.

#include "verify/simulator/nvidia/MmaSync.h"

#include "verify/simulator/nvidia/Warp.h"

namespace heddle::simulator::nvidia {

Coordinate locateAccumulator(int lane, int slot) {
  return {lane / 4 + slot / 2 % 2 * 8, slot / 4 * 8 + lane % 4 * 2 + slot % 2};
}

Model modelMmaSync(int k, Format a, Format b, Format accumulator,
                   std::optional<ShortSum> shortSum) {
  constexpr int kM = 16, kN = 8;
  int perRegister = 4 / getByteWidth(a);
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
  return modelWarpMultiply(
      {.m = kM,
       .n = kN,
       .k = k,
       .a = {a, sizeA, locateA, 0},
       .b = {b, sizeB, locateB, sizeA / perRegister},
       .c = {accumulator, kM * kN / kWarpSize, locateAccumulator,
             (sizeA + sizeB) / perRegister},
       .shortSum = shortSum});
}

} // namespace heddle::simulator::nvidia
