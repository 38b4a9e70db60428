#include "simulator/Memory.h"

#include "runtime/Message.h"

#include <algorithm>

namespace heddle::simulator {
namespace {

using runtime::concat;
using runtime::fail;

constexpr int kRankShift = 24;
constexpr Address kSharedEnd = Address{1} << 32;
constexpr int kWindowShift = 44;
constexpr Address kGlobalBase = Address{1} << 60;
constexpr Address kParameterBase = Address{2} << 60;
constexpr int kParameterBytes = 128;

/// An access, before it is known what it falls in.
struct Request {
  std::string describe(int64_t offset, std::string_view object) const {
    return concat(use == Use::Read ? "reads " : "writes ",
                  runtime::formatCount(size, "byte"), " at offset ", offset,
                  " of ", object);
  }

  /// Checks it against an object that starts at `base`.
  template <typename Name>
  void check(Address base, int64_t objectBytes, Name getName) const {
    auto offset = static_cast<int64_t>(address - base);
    if (offset < 0 || size < 0 || offset > objectBytes - size)
      fail("out of bounds: ", describe(offset, getName()), ", which has ",
           objectBytes);
    if (address & (alignment - 1))
      fail("misaligned: ", describe(offset, getName()),
           "; the address must be a multiple of ", alignment,
           ", but is only one of ", address & -address);
  }

  Use use;
  Address address;
  int64_t size;
  int64_t alignment;
  Agent agent = Agent::Thread;
};

/// Keeps track of the stores that engines cannot see yet.
void trackStores(Thread &thread, Block &block, const Request &request) {
  size_t offset = request.address - kSharedBase;
  for (size_t chunk = offset / kChunkBytes;
       chunk * kChunkBytes < offset + request.size; ++chunk) {
    SharedStore &store = block.lastStores[chunk];
    if (request.use == Use::Write)
      store = request.agent == Agent::Thread
                  ? SharedStore{thread.getOrigin(), block.proxyFences}
                  : SharedStore{};
    else if (store.proxyFences == block.proxyFences)
      fail(request.describe(offset, "shared memory"),
           ", but no fence.proxy.async has followed a store there\n  ",
           store.origin.describe(), ": is that store");
  }
}

std::byte *accessShared(Thread &thread, Block &block, const Request &request) {
  request.check(kSharedBase, block.shared.size(),
                [] { return "shared memory"; });
  if (request.use == Use::Write || request.agent == Agent::Engine)
    trackStores(thread, block, request);
  return block.shared.data() + (request.address - kSharedBase);
}

std::byte *accessClusterShared(Thread &thread, Request request) {
  Block &block = findBlock(thread, request.address);
  if (block.hasExited())
    fail("uses the shared memory of block ", runtime::formatList(block.id),
         ", which has exited; end the kernel with a cluster barrier");
  request.address %= Address{1} << kRankShift;
  return accessShared(thread, block, request);
}

std::byte *accessGlobal(const Launch &launch, const Request &request) {
  size_t index = (request.address - kGlobalBase) >> kWindowShift;
  if (index >= launch.buffers.size())
    fail("out of bounds: the address 0x", std::hex, request.address,
         " is in no buffer");

  const runtime::Buffer &buffer = launch.manifest.buffers[index];
  Address base = getBufferAddress(launch, index);
  request.check(base, launch.buffers[index].size(),
                [&] { return concat("'", buffer.name, "'"); });
  if (request.use == Use::Write &&
      (buffer.role == runtime::Buffer::Role::Input ||
       buffer.role == runtime::Buffer::Role::Constant))
    fail("writes to '", buffer.name, "', which is only to be read");
  return launch.buffers[index].data() + (request.address - base);
}

} // namespace

Address getBufferAddress(const Launch &launch, int buffer) {
  // The middle of the window, so that a negative index stays inside it too.
  return kGlobalBase + ((2 * Address(buffer) + 1) << (kWindowShift - 1)) +
         launch.manifest.buffers[buffer].alignment;
}

Address getParameterAddress(int parameter) {
  return kParameterBase + parameter * kParameterBytes;
}

std::optional<int> findParameter(const Launch &launch, Address address) {
  size_t index = (address - kParameterBase) / kParameterBytes;
  if (index >= launch.kernel.parameters.size() ||
      address != getParameterAddress(index))
    return std::nullopt;
  return index;
}

Address mapToBlock(Address shared, int rank) {
  return shared % (Address{1} << kRankShift) +
         (Address(rank + 1) << kRankShift);
}

Block &findBlock(Thread &thread, Address shared) {
  size_t window = shared >> kRankShift;
  if (window > thread.cluster.blocks.size())
    fail("out of bounds: the address 0x", std::hex, shared,
         " is in the shared memory of no block of the cluster");
  return window == 0 ? thread.block : thread.cluster.blocks[window - 1];
}

std::byte *access(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment, Agent agent) {
  Request request = {use, address, size, alignment, agent};
  if (space == Space::Shared) {
    // Shared pointers have 32 bits, and wrap.
    request.address = static_cast<int32_t>(address);
    return accessShared(thread, thread.block, request);
  }
  if (space == Space::ClusterShared ||
      (space == Space::Generic && address < kSharedEnd))
    return accessClusterShared(thread, request);

  auto *host = reinterpret_cast<std::byte *>(address);
  if (space == Space::Generic && address < kGlobalBase &&
      thread.fiber.isOnStack(host, size))
    return host;
  return accessGlobal(thread.cluster.launch, request);
}

void fenceForEngines(Thread &thread) { ++thread.block.proxyFences; }

void checkVariableAccess(Use use, int64_t offset, int64_t size,
                         int64_t variableBytes) {
  Request{use, static_cast<Address>(offset), size, 1}.check(
      0, variableBytes, [] { return "a variable"; });
}

void Snapshot::add(const std::byte *chunk) {
  std::memcpy(chunks.emplace_back().second.data(), chunk, kChunkBytes);
  chunks.back().first = chunk;
}

bool Snapshot::hasChanged() const {
  return std::ranges::any_of(chunks, [](const auto &chunk) {
    return std::memcmp(chunk.first, chunk.second.data(), kChunkBytes) != 0;
  });
}

} // namespace heddle::simulator
