// Every instruction here has a square result. Lane l serves row l % size of A,
// and that column of B and of D. The lanes that share one deal out its elements
// among themselves, a run at a time. So a layout is just the length of a run.

#include "verify/simulator/amd/MatrixCores.h"
#include "verify/simulator/Cluster.h"

namespace heddle::simulator::amd {
namespace {

using enum Format;
using enum Generation;

struct Opcode {
  std::string_view name;
  /// M and N.
  int size;
  int k;
  Format a, b;
  Generation first, last;
};

constexpr Opcode kOpcodes[] = {
    {"mfma.f32.16x16x4f32", 16, 4, F32, F32, CDNA2, CDNA4},
    {"mfma.f32.32x32x2f32", 32, 2, F32, F32, CDNA2, CDNA4},
    {"mfma.f32.16x16x16f16", 16, 16, F16, F16, CDNA2, CDNA4},
    {"mfma.f32.32x32x8f16", 32, 8, F16, F16, CDNA2, CDNA4},
    {"mfma.f32.16x16x16bf16.1k", 16, 16, BF16, BF16, CDNA2, CDNA4},
    {"mfma.f32.32x32x8bf16.1k", 32, 8, BF16, BF16, CDNA2, CDNA4},
    {"mfma.i32.16x16x16i8", 16, 16, S8, S8, CDNA2, CDNA2},
    {"mfma.i32.32x32x8i8", 32, 8, S8, S8, CDNA2, CDNA2},

    {"mfma.f32.16x16x8.xf32", 16, 8, TF32, TF32, CDNA3, CDNA3},
    {"mfma.f32.32x32x4.xf32", 32, 4, TF32, TF32, CDNA3, CDNA3},
    {"mfma.i32.16x16x32.i8", 16, 32, S8, S8, CDNA3, CDNA4},
    {"mfma.i32.32x32x16.i8", 32, 16, S8, S8, CDNA3, CDNA4},
    {"mfma.f32.16x16x32.fp8.fp8", 16, 32, E4M3, E4M3, CDNA3, CDNA4},
    {"mfma.f32.16x16x32.fp8.bf8", 16, 32, E4M3, E5M2, CDNA3, CDNA4},
    {"mfma.f32.16x16x32.bf8.fp8", 16, 32, E5M2, E4M3, CDNA3, CDNA4},
    {"mfma.f32.16x16x32.bf8.bf8", 16, 32, E5M2, E5M2, CDNA3, CDNA4},
    {"mfma.f32.32x32x16.fp8.fp8", 32, 16, E4M3, E4M3, CDNA3, CDNA4},
    {"mfma.f32.32x32x16.fp8.bf8", 32, 16, E4M3, E5M2, CDNA3, CDNA4},
    {"mfma.f32.32x32x16.bf8.fp8", 32, 16, E5M2, E4M3, CDNA3, CDNA4},
    {"mfma.f32.32x32x16.bf8.bf8", 32, 16, E5M2, E5M2, CDNA3, CDNA4},

    {"mfma.f32.16x16x32.f16", 16, 32, F16, F16, CDNA4, CDNA4},
    {"mfma.f32.32x32x16.f16", 32, 16, F16, F16, CDNA4, CDNA4},
    {"mfma.f32.16x16x32.bf16", 16, 32, BF16, BF16, CDNA4, CDNA4},
    {"mfma.f32.32x32x16.bf16", 32, 16, BF16, BF16, CDNA4, CDNA4},
    {"mfma.i32.16x16x64.i8", 16, 64, S8, S8, CDNA4, CDNA4},
    {"mfma.i32.32x32x32.i8", 32, 32, S8, S8, CDNA4, CDNA4},

    {"wmma.f32.16x16x16.f16", 16, 16, F16, F16, RDNA3, RDNA4},
    {"wmma.f32.16x16x16.bf16", 16, 16, BF16, BF16, RDNA3, RDNA4},
    {"wmma.i32.16x16x16.iu8", 16, 16, S8, S8, RDNA3, RDNA4},
    {"wmma.f32.16x16x16.fp8_fp8", 16, 16, E4M3, E4M3, RDNA4, RDNA4},
    {"wmma.f32.16x16x16.fp8_bf8", 16, 16, E4M3, E5M2, RDNA4, RDNA4},
    {"wmma.f32.16x16x16.bf8_fp8", 16, 16, E5M2, E4M3, RDNA4, RDNA4},
    {"wmma.f32.16x16x16.bf8_bf8", 16, 16, E5M2, E5M2, RDNA4, RDNA4},
};

WarpMultiply layOut(const Opcode &opcode, Generation generation) {
  int size = opcode.size, sharers = getWaveSize(generation) / size;
  // On RDNA3 each lane has a whole row of A and a whole column of B.
  int inputSharers = generation == RDNA3 ? 1 : sharers;
  int inputs = opcode.k / inputSharers;
  int inputRun = generation == RDNA4 ? 8 / getByteWidth(opcode.a)
                 : generation == CDNA4
                     ? std::min(inputs, 128 / getBitWidth(opcode.a))
                     : inputs;
  int resultRun = generation == RDNA3 ? 1 : generation == RDNA4 ? 8 : 4;

  auto deal = [size](int among, int run) {
    return [=](int lane, int slot) -> Coordinate {
      return {(slot / run * among + lane / size % among) * run + slot % run,
              lane % size};
    };
  };
  auto locateB = deal(inputSharers, inputRun);
  auto locateA = [=](int lane, int slot) -> Coordinate {
    Coordinate transposed = locateB(lane, slot);
    return {transposed.column, transposed.row};
  };
  return {.m = size,
          .n = size,
          .k = opcode.k,
          .a = {adapt(opcode.a, generation), inputs, locateA, 0},
          .b = {adapt(opcode.b, generation), inputs, locateB, 1},
          .c = {opcode.a == S8 ? S32 : F32, size / sharers,
                deal(sharers, resultRun), 2}};
}

} // namespace

Format adapt(Format format, Generation generation) {
  if (generation != CDNA3)
    return format;
  return format == E4M3 ? E4M3FNUZ : format == E5M2 ? E5M2FNUZ : format;
}

std::optional<WarpMultiply> findMatrixInstruction(Generation generation,
                                                  std::string_view name) {
  for (const Opcode &opcode : kOpcodes)
    if (opcode.name == name && opcode.first <= generation &&
        generation <= opcode.last)
      return layOut(opcode, generation);
  return std::nullopt;
}

/// A lane's scale is for the 32 elements from `32 * (lane / size)` on,
/// whichever it holds itself.
WarpMultiply getScaledInstruction(int size, Format a, Format b,
                                  std::optional<std::array<int, 2>> bytes) {
  WarpMultiply multiply =
      layOut({"", size, 2048 / size, a, b, CDNA4, CDNA4}, CDNA4);
  auto locate = [=](std::span<Thread> wave, int side, int line, int block) {
    return wave[block * size + line].getOperandBytes(3 + side) + (*bytes)[side];
  };
  if (bytes)
    multiply.scales = {UE8M0, 32, locate};
  return multiply;
}

} // namespace heddle::simulator::amd
