#include "verify/simulator/nvidia/Tcgen05.h"

#include "support/Message.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/nvidia/Descriptor.h"
#include "verify/simulator/nvidia/MBarrier.h"
#include "verify/simulator/nvidia/TensorMemory.h"

namespace heddle::simulator::nvidia {
namespace {

using runtime::fail;
using Kind = Tcgen05::Kind;

/// A thread's instructions run in order. Those since its last commit are over
/// at `end`.
struct Queue {
  explicit Queue(Cluster &cluster) : end{cluster.addActor(), 1} {}

  Moment end;
  /// The last one's time, address and shape. One more of the same needs no
  /// check of its sum.
  std::array<uint32_t, 4> last = {};
};

Queue &getQueue(Thread &thread) {
  return thread.cluster.getUnit<PerThread<Queue>>().get(thread);
}

/// PTX ISA: "Instruction Descriptor".
class Descriptor {
public:
  Descriptor(const Tcgen05 &instruction, uint32_t bits)
      : instruction(instruction), bits(bits) {
    int rows = getM() / (instruction.isPair ? 2 : 1);
    if (bits & 0xf ||
        (rows != 128 &&
         (rows != 64 || instruction.isPair || instruction.block)) ||
        (instruction.isPair && instruction.block))
      fail("the simulator has no model of the instruction descriptor 0x",
           std::hex, bits);
    if (int unit = rows == 64 ? 8 : 16;
        getN() == 0 || getN() % unit || getN() > 256)
      fail("N must be a multiple of ", unit, " up to 256, but is ", getN());
    if (!instruction.block &&
        get(4, 2) != (instruction.kind == Kind::I8 ? 2 : 1))
      fail("the simulator has a model only of sums in f32, and in s32 for "
           "integers");
  }

  int getM() const { return get(24, 5) * 16; }
  int getN() const { return get(17, 6) * 8; }
  double getSign() const { return get(13, 1) == get(14, 1) ? 1 : -1; }
  bool isKMajor(int side) const { return get(15 + side, 1) == 0; }
  Format getSumFormat() const {
    return instruction.kind == Kind::I8 ? Format::S32 : Format::F32;
  }
  Format getScaleFormat() const {
    return get(23, 1) ? Format::UE8M0 : Format::UE4M3;
  }
  int getFirstScale(int side) const { return get(side == 0 ? 29 : 4, 2); }

  Format getFormat(int side) const {
    int code = get(7 + 3 * side, 3);
    Kind kind = instruction.kind;
    if (kind == Kind::TF32 ? code != 2
        : kind == Kind::F4 ? code != 1
                           : code > 1)
      fail("the simulator has no model of the format ", code,
           " in this kind of instruction");
    return kind == Kind::F16  ? (code ? Format::BF16 : Format::F16)
           : kind == Kind::F8 ? (code ? Format::E5M2 : Format::E4M3)
           : kind == Kind::I8 ? (code ? Format::S8 : Format::U8)
           : kind == Kind::F4 ? Format::E2M1
                              : Format::TF32;
  }

private:
  int get(int position, int width) const {
    return bits >> position & ((1 << width) - 1);
  }

  Tcgen05 instruction;
  uint32_t bits;
};

/// In a pair, each block has half of the rows of A, and half of the columns of
/// B.
Matrix readOperand(Thread &thread, const Tcgen05 &instruction,
                   const Descriptor &descriptor, int side, const Agent &agent) {
  auto bits = thread.getOperand<uint64_t>(1 + side);
  if ((bits >> 46 & 7) != 1 || bits >> 61 & 1)
    fail("a descriptor needs 1 in its bits 46 to 48, and a swizzle of 16-byte "
         "chunks");
  Format format = descriptor.getFormat(side);
  if (!descriptor.isKMajor(side) && getBitWidth(format) != 16)
    fail("the simulator has a model of an MN-major operand only for 16 bits");
  int size = side == 0 ? descriptor.getM() : descriptor.getN(),
      blocks = instruction.isPair ? 2 : 1;
  Matrix matrix = side == 0 ? Matrix(size, getDepth(format))
                            : Matrix(getDepth(format), size);
  for (int i = 0; i < blocks; ++i)
    readShared(thread, thread.block.rank + i, bits,
               {format, descriptor.isKMajor(side), side, i * size / blocks,
                size / blocks},
               agent, matrix);
  if (!instruction.block)
    return matrix;

  // "Block Scaling for tcgen05.mma". Each quarter of the lanes has a copy.
  int first = descriptor.getFirstScale(side),
      count = getDepth(format) / instruction.block;
  if (first % count)
    fail("the scales must start at a multiple of ", count,
         " bytes, but start at ", first);
  auto address = thread.getOperand<uint32_t>(5 + side);
  matrix.scale(side, instruction.block, [&](int line, int block) {
    auto read = [&](int lane) {
      return accessTensorMemory(thread, thread.block.rank, Use::Read,
                                address + (lane << 16) + line / 32, 1,
                                &agent)[0];
    };
    uint32_t word = read(line % 32);
    for (int lane = line % 32 + 32; block == 0 && lane < kTensorLanes;
         lane += 32)
      if (read(lane) != word)
        fail("the quarters of tensor memory must agree on the scales of line ",
             line);
    return decode(descriptor.getScaleFormat(),
                  reinterpret_cast<std::byte *>(&word), first + block);
  });
  return matrix;
}

void multiply(Thread &thread, const Tcgen05 &instruction) {
  if (instruction.isPair &&
      (thread.block.rank % 2 || thread.cluster.blocks.size() % 2))
    fail("only the block of even rank issues a pair's instructions, and it "
         "needs a peer");
  Descriptor descriptor(instruction, thread.getOperand<uint32_t>(3));
  auto address = thread.getOperand<uint32_t>(0);
  int m = descriptor.getM(), n = descriptor.getN();
  Queue &queue = getQueue(thread);
  Clock start = thread.timeline.getClock();
  start.advanceTo(queue.end);
  Agent agent = {start, queue.end, Path::Engine};

  Matrix sum(m, n);
  sum.addProduct(readOperand(thread, instruction, descriptor, 0, agent),
                 readOperand(thread, instruction, descriptor, 1, agent),
                 descriptor.getSign());

  // "Data Path Layout Organization".
  std::array<uint32_t, 4> own = {queue.end.time, address, uint32_t(m),
                                 uint32_t(n)};
  bool isChecked = std::exchange(queue.last, own) == own,
       adds = thread.getOperand<uint8_t>(4) & 1;
  Format format = descriptor.getSumFormat();
  for (int row = 0; row < m; ++row) {
    int lane = m == 64 ? row / 16 * 32 + row % 16 : row % kTensorLanes;
    std::span<uint32_t> words = accessTensorMemory(
        thread, thread.block.rank + row / kTensorLanes, Use::Write,
        address + (lane << 16), n, isChecked ? nullptr : &agent);
    for (int column = 0; column < n; ++column) {
      auto *word = reinterpret_cast<std::byte *>(&words[column]);
      encode(format, word,
             sum[{row, column}] + (adds ? decode(format, word) : 0));
    }
  }
}

} // namespace

Model modelTcgen05(const Tcgen05 &instruction) {
  return [=](Thread &thread) { multiply(thread, instruction); };
}

Model modelTcgen05Commit(bool multicasts) {
  return [=](Thread &thread) {
    Moment &end = getQueue(thread).end;
    auto barrier = thread.getOperand<Address>(0);
    unsigned mask = multicasts ? thread.getOperand<uint16_t>(1) : 0;
    if (!multicasts)
      arriveAfter(thread, barrier, end);
    for (int rank = 0; mask >> rank; ++rank)
      if (mask >> rank & 1)
        arriveAfter(thread, mapToBlock(barrier, rank), end);
    ++end.time;
  };
}

} // namespace heddle::simulator::nvidia
