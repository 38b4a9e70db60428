#include "verify/simulator/Handover.h"

namespace heddle::simulator {

using Role = runtime::Buffer::Role;

/// The buffers that the launch may write, and a later kernel names.
static std::set<int> getShared(const Launch &launch,
                               std::span<const runtime::Kernel> later) {
  std::set<int> buffers = launch.kernel.getBuffers(), named;
  for (const runtime::Kernel &kernel : later)
    named.merge(kernel.getBuffers());
  std::erase_if(buffers, [&](int buffer) {
    Role role = launch.manifest.buffers[buffer].role;
    return role == Role::Input || role == Role::Constant ||
           !named.contains(buffer);
  });
  return buffers;
}

/// Nothing if the launch has not written to the buffer.
static std::optional<Handover> describeWrites(const Launch &launch, int buffer,
                                              bool isPartial) {
  std::span<const std::byte> image = launch.buffers[buffer];
  runtime::ElementType type = launch.manifest.buffers[buffer].type;
  int64_t width = runtime::getByteWidth(type), size = std::ssize(image) / width;
  std::vector<int64_t> written = launch.histories[buffer].listWrites(width);
  if (written.empty())
    return std::nullopt;
  runtime::Array elements(type, {size});
  std::copy_n(image.begin(), size * width, elements.bytes.begin());
  return Handover{launch.kernel, std::move(elements), std::move(written),
                  isPartial};
}

void handOver(const Launch &launch, std::span<const runtime::Kernel> later,
              Relay relay) {
  for (int buffer : getShared(launch, later))
    if (auto handover = describeWrites(launch, buffer, /*isPartial=*/false))
      relay(*handover);
}

bool handOverInPart(const Launch &launch,
                    std::span<const runtime::Kernel> later, Relay relay) {
  std::set<int> shared = getShared(launch, later);
  std::map<int, Handover> handovers;
  for (int buffer : shared)
    if (auto handover = describeWrites(launch, buffer, /*isPartial=*/true))
      handovers.emplace(buffer, std::move(*handover));
  // Stand-ins must not reach an output, nor stand beside real values.
  if (handovers.size() != 1)
    return shared.empty();
  auto &[buffer, handover] = *handovers.begin();
  if (launch.manifest.buffers[buffer].role != Role::Scratch || !relay(handover))
    return false;
  std::ranges::copy(handover.elements.bytes, launch.buffers[buffer].begin());
  launch.histories[buffer] =
      History(History::Kind::Defined, launch.buffers[buffer].size());
  return true;
}

} // namespace heddle::simulator
