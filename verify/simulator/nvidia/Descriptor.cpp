#include "verify/simulator/nvidia/Descriptor.h"

#include "support/Message.h"
#include "verify/simulator/Cluster.h"
#include "verify/simulator/nvidia/Swizzle.h"

namespace heddle::simulator::nvidia {
namespace {

using runtime::fail;

/// PTX ISA: "Matrix Descriptor Format", and "Canonical Layouts".
///
/// An operand is made of atoms of 8 lines. A line is as long as the swizzle, or
/// 16 bytes if there is none, and runs along the operand's major dimension.
class Descriptor {
public:
  explicit Descriptor(uint64_t bits)
      : start(getField(bits, 0)), leadingOffset(getField(bits, 16)),
        strideOffset(getField(bits, 32)),
        swizzleBytes(bits >> 62 ? 256 >> (bits >> 62) : 0) {
    if (bits >> 49 & 7)
      fail("the simulator has no model of a descriptor's base offset; align "
           "the operand to its swizzle's pattern");
  }

  /// The address of the chunk that starts `byte` bytes into a line.
  Address locate(bool isKMajor, int line, int byte) const {
    int lineBytes = std::max(swizzleBytes, kChunkBytes);
    // From one atom to the next, along the lines and across them.
    auto [along, across] = !isKMajor && swizzleBytes == 0
                               ? std::pair(strideOffset, leadingOffset)
                               : std::pair(leadingOffset, strideOffset);
    return swizzle(start + byte / lineBytes * along + line / 8 * across +
                       line % 8 * lineBytes + byte % lineBytes,
                   swizzleBytes);
  }

private:
  static Address getField(uint64_t bits, int position) {
    return (bits >> position & 0x3fff) << 4;
  }

  Address start, leadingOffset, strideOffset;
  int swizzleBytes;
};

} // namespace

void readShared(Thread &thread, int rank, uint64_t bits,
                const SharedOperand &operand, const Agent &agent,
                Matrix &matrix) {
  Descriptor descriptor(bits);
  int perChunk = 8 * kChunkBytes / getBitWidth(operand.format),
      k = getDepth(operand.format);
  auto [lines, length] = operand.isKMajor ? std::pair(operand.count, k)
                                          : std::pair(k, operand.count);
  for (int line = 0; line < lines; ++line)
    for (int start = 0; start < length; start += perChunk) {
      Address address = descriptor.locate(operand.isKMajor, line,
                                          start / perChunk * kChunkBytes);
      const std::byte *chunk =
          access(thread, Use::Read, Space::ClusterShared,
                 mapToBlock(address, rank), kChunkBytes, kChunkBytes, agent);
      for (int i = 0; i < perChunk; ++i) {
        auto [across, along] = operand.isKMajor ? std::pair(line, start + i)
                                                : std::pair(start + i, line);
        across += operand.first;
        matrix[operand.side == 0 ? Coordinate{across, along}
                                 : Coordinate{along, across}] =
            decode(operand.format, chunk, i);
      }
    }
}

} // namespace heddle::simulator::nvidia
