// Fits a caller's arrays to a manifest's buffers.

#include "runtime/launch/Call.h"

#include "runtime/bundle/Executor.h"
#include "runtime/bundle/Image.h"
#include "support/Message.h"

#include <algorithm>
#include <bit>

namespace heddle::runtime {

using Role = Buffer::Role;

static uintptr_t toInteger(const std::byte *address) {
  return reinterpret_cast<uintptr_t>(address);
}

std::vector<int> listCallersBuffers(const Manifest &manifest) {
  std::vector<int> buffers = manifest.getInputs();
  for (int output : manifest.getOutputs())
    if (manifest.buffers[output].role == Role::Output)
      buffers.push_back(output);
  return buffers;
}

template <typename... Parts>
void Call::refuse(int buffer, const Parts &...parts) const {
  throw ArgumentError(concat(describeBuffer(manifest, buffer), " ", parts...));
}

Call::Call(const Manifest &manifest, std::span<const ArrayView> arrays)
    : manifest(manifest) {
  std::vector<int> buffers = manifest.getInputs();
  std::vector<std::vector<int64_t>> shapes;
  for (size_t i = 0; i < std::min(buffers.size(), arrays.size()); ++i)
    shapes.push_back(arrays[i].shape);
  try {
    bindings = bindSizes(manifest, shapes);
  } catch (const Error &error) {
    throw ArgumentError(error.what());
  }

  buffers = listCallersBuffers(manifest);
  for (size_t i = 0; i < arrays.size(); ++i)
    views.emplace(buffers.at(i), arrays[i]);
  bindLayouts();
  for (const auto &[buffer, view] : views) {
    checkLayout(buffer);
    images[buffer] = findImage(buffer);
  }
}

/// `bindSizes` has laid the inputs out densely. That stands where an array has
/// no say: the stride of a dimension of size 1 means nothing.
void Call::bindLayouts() {
  std::set<std::string> bound;
  for (int input : manifest.getInputs())
    for (const Expr &size : manifest.buffers[input].shape)
      bound.merge(size.getNames());
  auto bind = [&](const Expr &expr, int64_t value) {
    if (auto name = expr.getName(); name && bound.insert(*name).second)
      bindings[*name] = value;
  };
  for (int input : manifest.getInputs()) {
    const Buffer &buffer = manifest.buffers[input];
    const ArrayView &view = views.at(input);
    if (countElements(view.shape) == 0)
      continue;
    bind(buffer.offset, toInteger(view.address) % buffer.alignment /
                            getByteWidth(buffer.type));
    for (size_t dim = 0; dim < view.shape.size(); ++dim)
      if (view.shape[dim] > 1)
        bind(buffer.strides[dim], view.strides[dim]);
  }
}

void Call::checkLayout(int buffer) const {
  const Buffer &needed = manifest.buffers[buffer];
  const ArrayView &view = views.at(buffer);
  if (auto shape = evaluate(needed.shape, bindings); shape != view.shape)
    refuse(buffer, "must have the shape ", formatList(shape), ", but has ",
           formatList(view.shape));
  if (countElements(view.shape) == 0)
    return;
  std::vector<int64_t> strides = evaluate(needed.strides, bindings);
  for (size_t dim = 0; dim < strides.size(); ++dim) {
    if (view.shape[dim] > 1 && view.strides[dim] != strides[dim])
      refuse(buffer, "must have the strides ", formatList(needed.strides),
             ", in elements, but has ", formatList(view.strides),
             "; copy it to that layout, or compile a payload that takes this "
             "one");
    // Kernels take a dynamic stride to be positive, as a tensor map's must be.
    if (strides[dim] < 1 && !needed.strides[dim].getConstant())
      refuse(buffer, "has the strides ", formatList(view.strides),
             ", but none may be zero or negative; pass a copy");
  }
}

void Call::checkOverlaps(const LaunchTables &tables) const {
  std::vector<std::byte *> addresses(manifest.buffers.size());
  for (auto [buffer, image] : images)
    addresses[buffer] = image.data();
  LauncherCall(tables, nullptr, bindings).checkOverlaps(addresses);
}

std::span<std::byte> Call::findImage(int buffer) const {
  ImageLayout layout(manifest.buffers[buffer], bindings);
  if (layout.bytes == 0)
    return {};
  // An array that is only planned for has no address to subtract from.
  uintptr_t start = toInteger(views.at(buffer).address) -
                    layout.offset * getByteWidth(layout.type);
  return {std::bit_cast<std::byte *>(start), static_cast<size_t>(layout.bytes)};
}

void Call::checkServed() const {
  auto mayHold = [&](const Expr &guard) {
    return guard.getNames().contains(std::string(kMultiprocessors)) ||
           guard.evaluate(bindings) != 0;
  };
  for (const Variant &variant : manifest.variants)
    if (std::ranges::all_of(variant.guards, mayHold))
      return;
  Bindings all = bindings;
  all.emplace(kMultiprocessors, 1);
  try {
    manifest.selectVariant(all);
  } catch (const Error &error) {
    throw ArgumentError(error.what());
  }
}

std::vector<std::byte *> Call::getAddresses() const {
  std::vector<std::byte *> addresses(manifest.buffers.size());
  for (const auto &[buffer, view] : views) {
    addresses[buffer] = images.at(buffer).data();
    int64_t alignment = manifest.buffers[buffer].alignment;
    if (toInteger(addresses[buffer]) % alignment == 0)
      continue;
    int64_t skew = view.address - addresses[buffer];
    refuse(buffer, "must start ", skew ? concat(skew, " bytes after") : "at",
           " a multiple of ", alignment, " bytes, but starts at ",
           static_cast<void *>(view.address), "; pass a copy");
  }
  return addresses;
}

std::vector<Array> Call::readInputs() const {
  std::vector<Array> inputs;
  for (int input : manifest.getInputs())
    inputs.push_back(ImageLayout(manifest.buffers[input], bindings)
                         .unpack(images.at(input)));
  return inputs;
}

void Call::writeOutputs(std::span<const Array> outputs) const {
  std::vector<int> buffers = manifest.getOutputs();
  for (size_t i = 0; i < buffers.size(); ++i) {
    ImageLayout layout(manifest.buffers[buffers[i]], bindings);
    if (outputs[i].shape != layout.shape || outputs[i].type != layout.type)
      throw std::logic_error(describeBuffer(manifest, buffers[i]) +
                             " has changed its form");
    layout.pack(outputs[i], images.at(buffers[i]));
  }
}

} // namespace heddle::runtime
