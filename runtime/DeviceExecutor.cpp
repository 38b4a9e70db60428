// Turns a manifest's kernels into launches on a device.

#include "runtime/DeviceExecutor.h"

#include "runtime/Image.h"
#include "runtime/Message.h"

#include <algorithm>
#include <cstring>

namespace heddle::runtime {
namespace {

/// Makes the bytes of each kind of parameter.
struct ParameterEncoder {
  ParameterBytes operator()(const PointerParameter &pointer) const {
    return getBytes(buffers[pointer.buffer]);
  }

  ParameterBytes operator()(const ScalarParameter &scalar) const {
    return getBytes(scalar.value.evaluate(bindings));
  }

  ParameterBytes operator()(const TensorMapParameter &map) const {
    ElementType type = manifest.buffers[map.buffer].type;
    std::vector<int64_t> sizes = evaluate(map.sizes, bindings);
    // No descriptor can describe an empty tensor, and there is nothing in one
    // for a kernel to copy.
    if (countElements(sizes) == 0)
      return {};
    std::byte *address = buffers[map.buffer] +
                         map.offset.evaluate(bindings) * getByteWidth(type);
    return device.encode({address, type, sizes, evaluate(map.strides, bindings),
                          map.box, map.swizzleBytes, map.tf32});
  }

  template <typename T>
  static ParameterBytes getBytes(T value) {
    ParameterBytes parameter;
    std::memcpy(parameter.bytes, static_cast<void *>(&value), sizeof value);
    return parameter;
  }

  Device &device;
  const Manifest &manifest;
  const Bindings &bindings;
  std::span<std::byte *const> buffers;
};

std::array<int64_t, 3> evaluateGrid(const Kernel &kernel,
                                    const Bindings &bindings) {
  std::array<int64_t, 3> grid;
  std::ranges::copy(evaluate(kernel.grid, bindings), grid.begin());
  for (int axis = 0; axis < 3; ++axis) {
    if (grid[axis] < 0 || grid[axis] > INT32_MAX)
      fail("a grid of ", formatList(grid), " blocks is out of range");
    if (grid[axis] % kernel.cluster[axis] != 0)
      fail("a grid of ", formatList(grid),
           " blocks does not divide into clusters of ",
           formatList(kernel.cluster));
  }
  return grid;
}

} // namespace

DeviceBuffers::DeviceBuffers(Device &device, const Manifest &manifest,
                             std::span<const std::span<std::byte>> images)
    : device(device), images(images) {
  for (size_t i = 0; i < images.size(); ++i) {
    uint64_t alignment = manifest.buffers[i].alignment;
    uint64_t slack = alignment > 256 ? alignment : 0;
    std::byte *start = memory
                           .emplace_back(device.allocate(
                               std::max<size_t>(images[i].size(), 1) + slack))
                           .get();
    addresses.push_back(start +
                        -reinterpret_cast<uintptr_t>(start) % alignment);
  }
}

void DeviceBuffers::upload() {
  for (size_t i = 0; i < images.size(); ++i)
    if (!images[i].empty())
      device.upload(addresses[i], images[i]);
}

void DeviceBuffers::copyFrom(const DeviceBuffers &other) {
  for (size_t i = 0; i < images.size(); ++i)
    if (!images[i].empty())
      device.copy(addresses[i], other.addresses[i], images[i].size());
}

void DeviceBuffers::run(
    const std::function<void(std::span<std::byte *const>)> &enqueue) {
  upload();
  enqueue(addresses);
  device.wait();
  for (size_t i = 0; i < images.size(); ++i)
    if (!images[i].empty())
      device.download(images[i], addresses[i]);
}

DeviceExecutor::DeviceExecutor(std::shared_ptr<Device> gpu, Bundle compiled)
    : device(std::move(gpu)), bundle(std::move(compiled)) {
  bundle.manifest.validate();
  device->checkSuits(bundle.manifest.target);
  for (const Variant &variant : bundle.manifest.variants)
    for (const Kernel &kernel : variant.kernels) {
      if (!module)
        module = device->load(bundle);
      try {
        kernels[&kernel] = module->getKernel(kernel);
      } catch (const Error &error) {
        fail("cannot load the kernel '", kernel.name, "': ", error.what());
      }
    }
}

int64_t DeviceExecutor::getMultiprocessorCount() const {
  return device->getProperties().multiprocessors;
}

void DeviceExecutor::launch(const Variant &variant, const Bindings &bindings,
                            std::span<const std::span<std::byte>> buffers) {
  DeviceBuffers(*device, bundle.manifest, buffers)
      .run([&](std::span<std::byte *const> addresses) {
        enqueue(variant, bindings, addresses, device->getStream());
      });
}

void DeviceExecutor::enqueue(const Variant &variant, const Bindings &bindings,
                             std::span<std::byte *const> buffers,
                             Stream stream) const {
  for (const Kernel &kernel : variant.kernels) {
    const DeviceKernel &loaded = *kernels.at(&kernel);
    Bindings own = bindings;
    own[std::string(kMultiprocessors)] = loaded.getUsableMultiprocessors();
    try {
      std::array<int64_t, 3> grid = evaluateGrid(kernel, own);
      if (std::ranges::count(grid, 0))
        continue;
      ParameterEncoder encoder{*device, bundle.manifest, own, buffers};
      std::vector<ParameterBytes> parameters(kernel.parameters.size());
      std::vector<void *> addresses(parameters.size());
      for (size_t i = 0; i < parameters.size(); ++i) {
        parameters[i] = std::visit(encoder, kernel.parameters[i]);
        addresses[i] = parameters[i].bytes;
      }
      loaded.launch(grid, addresses.data(), stream);
    } catch (const Error &error) {
      fail("cannot launch the kernel '", kernel.name, "': ", error.what());
    }
  }
}

} // namespace heddle::runtime
