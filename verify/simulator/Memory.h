// The addresses that a kernel sees, and the check on every access.
//
// A kernel's pointers are not the host's. Each buffer lies alone in a window of
// 16 TiB, so an index that overshoots cannot land in a neighbour, and at an
// address that is no better aligned than the manifest promises. Shared
// addresses are small, as on a GPU, because kernels pack them into descriptors.
//
//     0x0000'0000'0000'0400 + offset    the block's own shared memory
//     0x0000'0000'RR00'0400 + offset    that of the block of rank RR - 1
//     0x1BBB'B800'0000'0000 + offset    buffer BBBB, in global memory
//     0x2000'0000'0000'0000 + 128 * P   parameter P, if it is passed by value
//
// An `alloca` has its host address. No two ranges meet, so a cast between
// address spaces changes no bits.

#ifndef HEDDLE_VERIFY_SIMULATOR_MEMORY_H
#define HEDDLE_VERIFY_SIMULATOR_MEMORY_H

#include "verify/simulator/Cluster.h"

namespace heddle::simulator {

using Address = uint64_t;

/// Where a pointer's type says that it points.
enum class Space { Generic, Global, Shared, ClusterShared };

/// Whatever makes an access for a thread, at any time from when all that
/// `start` covers is past, until `end`.
struct Agent {
  const Clock &start;
  Moment end;
  Path path = Path::Plain;
};

/// The unit in which engines move data.
inline constexpr int kChunkBytes = 16;

/// Fills what has no value yet. All ones is a NaN in nearly every float type.
inline constexpr std::byte kPoison{0xff};

/// Hopper keeps the first KiB for the system.
inline constexpr Address kSharedBase = 1024;

Address getBufferAddress(const Launch &launch, int buffer);

Address getParameterAddress(int parameter);
/// The inverse of `getParameterAddress`.
std::optional<int> findParameter(const Launch &launch, Address address);

/// The address of the same shared byte in the block of another rank.
Address mapToBlock(Address shared, int rank);
/// The block whose shared memory holds the address.
Block &findBlock(Thread &thread, Address shared);

/// Where `size` bytes at `address` are on the host. Throws if they are out of
/// bounds, misaligned or not to be written.
std::byte *locate(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment);

/// The same, and throws on a race. Every access goes through here, whether a
/// thread makes it or has it made.
std::byte *access(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment);
std::byte *access(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment, const Agent &agent);

/// Takes a pointer, a byte of mask for each of `count` elements, and the
/// elements to store or to pass through.
Model modelMaskedAccess(Use use, Space space, int count, int width,
                        int64_t alignment);

/// An atomic load has no `release`, and an atomic store no `acquire`.
struct Atomic {
  std::optional<Order> acquire, release;
};
void accessAtomically(Thread &thread, Atomic atomic, Space space,
                      Address address, int64_t size);

/// Throws if the block, which has exited, did not wait for the other blocks to
/// be done with its shared memory.
void checkVisitsAreOver(const Block &block);

/// Checks an access to a variable of the kernel's own, such as an `alloca`.
void checkVariableAccess(Use use, int64_t offset, int64_t size,
                         int64_t variableBytes);

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_MEMORY_H
