#include "verify/simulator/nvidia/TensorMap.h"

#include "runtime/bundle/Image.h"
#include "support/Message.h"
#include "verify/simulator/nvidia/Swizzle.h"

#include <algorithm>

namespace heddle::simulator::nvidia {

using runtime::fail;
using runtime::formatList;

TensorMap::TensorMap(const Launch &launch, Address address) {
  std::optional<int> index = findParameter(launch, address);
  map = index ? std::get_if<runtime::TensorMapParameter>(
                    &launch.kernel.parameters[*index])
              : nullptr;
  if (!map)
    fail("the descriptor must be a tensor map among the kernel's parameters");

  buffer = &launch.manifest.buffers[map->buffer];
  elementBytes = getByteWidth(buffer->type);
  base = getBufferAddress(launch, map->buffer) +
         map->offset.evaluate(launch.bindings) * elementBytes;
  bufferEnd = getBufferAddress(launch, map->buffer) +
              launch.buffers[map->buffer].size();
  sizes = runtime::evaluate(map->sizes, launch.bindings);
  strides = runtime::evaluate(map->strides, launch.bindings);
  strides.insert(strides.begin(), elementBytes);
  box = map->box;
  swizzleBytes = map->swizzleBytes;
  validate();
}

void TensorMap::validate() const {
  if (base % kChunkBytes != 0)
    fail("misaligned: a tensor map's base must be a multiple of 16, but is "
         "only one of ",
         base & -base);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 1 || sizes[i] > int64_t{1} << 32)
      fail("a tensor map's sizes must be from 1 to 2^32, but are ",
           formatList(sizes));
    if (box[i] < 1 || box[i] > 256)
      fail("a box's sizes must be from 1 to 256, but are ", formatList(box));
    if (i > 0 && (strides[i] < 0 || strides[i] % kChunkBytes != 0 ||
                  strides[i] >= int64_t{1} << 40))
      fail("misaligned: a tensor map's strides must be multiples of 16 bytes "
           "below 2^40, but one is ",
           strides[i]);
  }

  int64_t rowBytes = box[0] * elementBytes;
  if (rowBytes % kChunkBytes != 0)
    fail("a box's rows must be a multiple of 16 bytes, but have ", rowBytes);
  // The driver takes shorter rows too, but the ISA does not say where they go.
  if (swizzleBytes != 0 && rowBytes != swizzleBytes)
    fail("the rows of a box with a swizzle of ", swizzleBytes,
         " bytes must have that many, but have ", rowBytes);
}

std::vector<TensorMap::Chunk>
TensorMap::cutBox(std::span<const int64_t> coordinates, Address shared) const {
  if (coordinates.size() != sizes.size())
    fail("the tensor map has ", runtime::formatCount(sizes.size(), "dimension"),
         ", but the copy has ", coordinates.size());
  if (coordinates[0] * elementBytes % kChunkBytes != 0)
    fail("misaligned: a box must start a multiple of 16 bytes into its row, "
         "but starts at byte ",
         coordinates[0] * elementBytes);
  if (shared % 128 != 0)
    fail("misaligned: a box's shared address must be a multiple of 128, but is "
         "only one of ",
         shared & -shared);

  int64_t rows = 1;
  for (int64_t size : std::span(box).subspan(1))
    rows *= size;

  std::vector<Chunk> chunks;
  for (int64_t row = 0; row < rows; ++row) {
    Address global = base;
    bool isInside = true;
    for (size_t i = 1, rest = row; i < sizes.size(); rest /= box[i++]) {
      int64_t coordinate = coordinates[i] + rest % box[i];
      isInside &= coordinate >= 0 && coordinate < sizes[i];
      global += coordinate * strides[i];
    }
    for (int64_t byte = coordinates[0] * elementBytes,
                 end = byte + box[0] * elementBytes;
         byte < end; byte += kChunkBytes, shared += kChunkBytes) {
      int64_t left = isInside && byte >= 0 ? sizes[0] * elementBytes - byte : 0;
      chunks.push_back(
          {swizzle(shared, swizzleBytes), global + byte,
           static_cast<int>(std::clamp<int64_t>(left, 0, kChunkBytes))});
    }
  }
  return chunks;
}

} // namespace heddle::simulator::nvidia
