// Running a bundle on a GPU.

#ifndef HEDDLE_RUNTIME_LAUNCH_DEVICEEXECUTOR_H
#define HEDDLE_RUNTIME_LAUNCH_DEVICEEXECUTOR_H

#include "runtime/bundle/Executor.h"
#include "runtime/launch/Device.h"
#include "runtime/launch/LauncherCall.h"

namespace heddle::runtime {

/// The manifest's buffers, on a device. The workspace holds the scratch ones.
/// Each other is an allocation of its own, so that a memory checker sees an
/// access that leaves it.
class DeviceBuffers {
public:
  /// With room for the images, and nothing in it yet.
  DeviceBuffers(Device &device, const Manifest &manifest,
                std::span<const std::span<std::byte>> images,
                int64_t workspaceBytes = 0);

  /// Uploads the images, calls `enqueue` with the buffers' addresses, waits,
  /// and downloads the images again.
  void run(const std::function<void(std::span<std::byte *const>)> &enqueue);

  /// Fills the workspace with poison, too.
  void upload();
  void copyFrom(const DeviceBuffers &other);

  /// Null for a scratch buffer.
  std::vector<std::byte *> addresses;
  std::span<std::byte> workspace;

private:
  Device &device;
  /// Empty for a scratch buffer.
  std::vector<std::span<std::byte>> images;
  std::vector<DeviceMemory> memory;
};

class DeviceExecutor : public Executor {
public:
  /// The device must be entered. Throws if it does not suit the bundle, or
  /// refuses a kernel.
  DeviceExecutor(std::shared_ptr<Device> device, Bundle bundle);
  ~DeviceExecutor() override;

  const Bundle &getBundle() const override { return bundle; }
  Device &getDevice() const { return *device; }
  int64_t getMultiprocessorCount() const override;

  void launch(const Variant &variant, const Bindings &bindings,
              std::span<const std::span<std::byte>> buffers) override;

  /// For a launch on device memory, from any thread.
  LauncherCall prepareCall(const Bindings &bindings) const {
    return {tables, module, bindings};
  }

private:
  std::shared_ptr<Device> device;
  Bundle bundle;
  LaunchTables tables;
  launcher::Module *module = nullptr;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_DEVICEEXECUTOR_H
