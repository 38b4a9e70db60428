// Copies a call's buffers to a device and back, round the launcher.

#include "runtime/launch/DeviceExecutor.h"

#include <algorithm>

namespace heddle::runtime {

DeviceBuffers::DeviceBuffers(Device &device, const Manifest &manifest,
                             std::span<const std::span<std::byte>> hostImages,
                             int64_t workspaceBytes)
    : addresses(hostImages.size()), device(device), images(hostImages.size()) {
  for (size_t i = 0; i < images.size(); ++i) {
    if (manifest.buffers[i].role == Buffer::Role::Scratch)
      continue;
    images[i] = hostImages[i];
    uint64_t alignment = manifest.buffers[i].alignment;
    uint64_t slack = alignment > 256 ? alignment : 0;
    std::byte *start = memory
                           .emplace_back(device.allocate(
                               std::max<size_t>(images[i].size(), 1) + slack))
                           .get();
    addresses[i] = start + -reinterpret_cast<uintptr_t>(start) % alignment;
  }
  if (workspaceBytes > 0)
    workspace = {memory.emplace_back(device.allocate(workspaceBytes)).get(),
                 static_cast<size_t>(workspaceBytes)};
}

void DeviceBuffers::upload() {
  for (size_t i = 0; i < images.size(); ++i)
    if (!images[i].empty())
      device.upload(addresses[i], images[i]);
  if (!workspace.empty())
    device.upload(
        workspace.data(),
        std::vector(workspace.size(), getPoisonByte(ElementType::F32)));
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
    : device(std::move(gpu)), bundle(std::move(compiled)), tables(bundle) {
  device->checkSuits(bundle.manifest.target);
  callLauncher([&](launcher::Outcome *outcome) {
    module = launcherLoad(outcome, &tables.function, &device->getDriver());
  });
}

DeviceExecutor::~DeviceExecutor() {
  // This fails only on a GPU whose fault has been reported already.
  char message[launcher::kMessageBytes];
  launcher::Outcome ignored = {launcher::kOk, message};
  launcherUnload(&ignored, module);
}

int64_t DeviceExecutor::getMultiprocessorCount() const {
  return device->getProperties().multiprocessors;
}

/// The launcher picks the same variant, from the same guards.
void DeviceExecutor::launch(const Variant &, const Bindings &bindings,
                            std::span<const std::span<std::byte>> buffers) {
  LauncherCall call = prepareCall(bindings);
  DeviceBuffers copies(*device, bundle.manifest, buffers,
                       call.getWorkspaceBytes());
  copies.run([&](std::span<std::byte *const> addresses) {
    call.launch(addresses, copies.workspace, device->getStream());
  });
}

} // namespace heddle::runtime
