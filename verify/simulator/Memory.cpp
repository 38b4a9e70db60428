#include "verify/simulator/Memory.h"

#include "support/Message.h"

#include "llvm/Support/MathExtras.h"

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
};

/// What a request falls in.
struct Place {
  std::byte *host;
  /// Null for memory that no other thread can write.
  History *history = nullptr;
  size_t offset = 0;
  /// One of the two, if there is a history.
  Block *block = nullptr;
  const runtime::Buffer *buffer = nullptr;
};

Place findShared(Block &block, const Request &request) {
  request.check(kSharedBase, block.shared.size(),
                [] { return "shared memory"; });
  size_t offset = request.address - kSharedBase;
  return {block.shared.data() + offset, &block.history, offset, &block};
}

Place findClusterShared(Thread &thread, Request request) {
  Block &block = findBlock(thread, request.address);
  if (block.hasExited())
    fail("uses the shared memory of block ", runtime::formatList(block.id),
         ", which has exited; end the kernel with a cluster barrier");
  request.address %= Address{1} << kRankShift;
  return findShared(block, request);
}

Place findGlobal(const Launch &launch, const Request &request) {
  size_t index = (request.address - kGlobalBase) >> kWindowShift;
  if (index >= launch.buffers.size())
    fail("out of bounds: the address 0x", std::hex, request.address,
         " is in no buffer");

  const runtime::Buffer &buffer = launch.manifest.buffers[index];
  Address base = getBufferAddress(launch, index);
  request.check(base, launch.buffers[index].size(),
                [&] { return concat("'", buffer.name, "'"); });
  bool isReadOnly = buffer.role == runtime::Buffer::Role::Input ||
                    buffer.role == runtime::Buffer::Role::Constant;
  if (request.use == Use::Write && isReadOnly)
    fail("writes to '", buffer.name, "', which is only to be read");
  size_t offset = request.address - base;
  return {launch.buffers[index].data() + offset,
          isReadOnly ? nullptr : &launch.histories[index], offset, nullptr,
          &buffer};
}

/// To copy `request`, just after its fields were stored, would stall the
/// CPU at every access.
Place find(Thread &thread, Space space, const Request &request) {
  if (space == Space::Shared) {
    // Shared pointers have 32 bits, and wrap.
    Address address = static_cast<int32_t>(request.address);
    if (address == request.address) [[likely]]
      return findShared(thread.block, request);
    return findShared(thread.block,
                      {request.use, address, request.size, request.alignment});
  }
  if (space == Space::ClusterShared ||
      (space == Space::Generic && request.address < kSharedEnd))
    return findClusterShared(thread, request);

  auto *host = reinterpret_cast<std::byte *>(request.address);
  if (space == Space::Generic && request.address < kGlobalBase &&
      thread.fiber.isOnStack(host, request.size))
    return {host};
  Place place = findGlobal(thread.cluster.launch, request);
  if (thread.cluster.launch.kernel.overlaps && !thread.hasAwaitedLastKernel)
    fail("race: ",
         request.describe(place.offset, concat("'", place.buffer->name, "'")),
         ", but the kernel before may still run; a kernel that overlaps it "
         "needs a griddepcontrol.wait first");
  return place;
}

void report(const Thread &thread, const Request &request, const Place &place,
            const Hazard &hazard) {
  std::string what = request.describe(
      place.offset, place.buffer ? concat("'", place.buffer->name, "'")
                    : place.block == &thread.block
                        ? "shared memory"
                        : concat("the shared memory of block ",
                                 runtime::formatList(place.block->id)));
  const Launch &launch = thread.cluster.launch;
  if (hazard.kind == Hazard::Kind::Unwritten) {
    launch.unwrittenRead = concat(thread.getOrigin().describe(), ": ", what,
                                  ", which nobody has written");
    return;
  }

  launch.unwrittenRead.reset();
  std::string earlier = describeOrigin(launch, hazard.earlier);
  const char *use = hazard.earlier.use == Use::Read ? "read" : "write";
  fail("race: ", what, ", but no ",
       hazard.kind == Hazard::Kind::Unfenced ? "fence.proxy.async"
                                             : "barrier or wait",
       " lies between a ", use, " there and this\n  ", earlier, ": is that ",
       use);
}

void tellWatcher(const Thread &thread, const Request &request,
                 const Place &place, Path path) {
  const Launch &launch = thread.cluster.launch;
  int buffer = place.buffer ? place.buffer - launch.manifest.buffers.data()
               : place.block == &thread.block ? Touch::kShared
                                              : Touch::kElsewhere;
  launch.watcher({*thread.site, thread.block.id[0], thread.index, buffer,
                  int64_t(place.offset), request.size,
                  request.use == Use::Write, path == Path::Plain});
}

void record(Thread &thread, const Request &request, const Place &place,
            const Agent &agent) {
  if (thread.cluster.launch.watcher) [[unlikely]]
    return tellWatcher(thread, request, place, agent.path);
  if (!place.history)
    return;
  Access access = {thread.site, agent.end,
                   static_cast<uint16_t>(thread.getPosition()), request.use,
                   agent.path};
  if (auto hazard =
          place.history->add(access, agent.start, place.offset, request.size);
      hazard && (hazard->kind != Hazard::Kind::Unwritten ||
                 !thread.cluster.launch.unwrittenRead))
    report(thread, request, place, *hazard);
  if (place.block && place.block != &thread.block)
    place.block->visits[&thread] = access;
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

std::byte *locate(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment) {
  return find(thread, space, {use, address, size, alignment}).host;
}

std::byte *access(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment) {
  return access(thread, use, space, address, size, alignment,
                {thread.timeline.getClock(), thread.timeline.getNow()});
}

std::byte *access(Thread &thread, Use use, Space space, Address address,
                  int64_t size, int64_t alignment, const Agent &agent) {
  Request request = {use, address, size, alignment};
  Place place = find(thread, space, request);
  record(thread, request, place, agent);
  return place.host;
}

Model modelMaskedAccess(Use use, Space space, int count, int width,
                        int64_t alignment) {
  return [=](Thread &thread) {
    const std::byte *values = thread.getOperandBytes(2);
    if (use == Use::Read)
      std::memcpy(thread.getResultBytes(), values, count * width);
    for (int i = 0; i < count; ++i) {
      if (thread.getOperandBytes(1)[i] == std::byte{0})
        continue;
      std::byte *element =
          access(thread, use, space, thread.getOperand<Address>(0) + i * width,
                 width, llvm::MinAlign(alignment, i * width));
      if (use == Use::Read)
        std::memcpy(thread.getResultBytes() + i * width, element, width);
      else
        std::memcpy(element, values + i * width, width);
    }
  };
}

void accessAtomically(Thread &thread, Atomic atomic, Space space,
                      Address address, int64_t size) {
  Request request = {atomic.release ? Use::Write : Use::Read, address, size, 1};
  Place place = find(thread, space, request);
  if (!place.history)
    return;
  Timeline &timeline = thread.timeline;
  Agent agent = {timeline.getClock(), timeline.getNow(), Path::Atomic};
  Clock &channel = place.history->channels[place.offset];
  if (atomic.acquire) {
    timeline.acquire(channel, *atomic.acquire);
    record(thread, {Use::Read, address, size, 1}, place, agent);
  } else {
    channel = {};
  }
  if (atomic.release) {
    record(thread, request, place, agent);
    timeline.release(channel, *atomic.release);
  }
}

void checkVisitsAreOver(const Block &block) {
  for (const auto &[visitor, visit] : block.visits)
    if (std::ranges::none_of(block.threads, [&](const Thread &thread) {
          return thread.timeline.getClock().covers(visit.end);
        }))
      fail(describeOrigin(block.cluster.launch, visit),
           ": race: uses the shared memory of block ",
           runtime::formatList(block.id),
           ", which may have exited; end the kernel with a cluster barrier");
}

void checkVariableAccess(Use use, int64_t offset, int64_t size,
                         int64_t variableBytes) {
  Request{use, static_cast<Address>(offset), size, 1}.check(
      0, variableBytes, [] { return "a variable"; });
}

} // namespace heddle::simulator
