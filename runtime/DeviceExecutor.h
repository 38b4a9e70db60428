// Running a bundle on a GPU.

#ifndef HEDDLE_RUNTIME_DEVICEEXECUTOR_H
#define HEDDLE_RUNTIME_DEVICEEXECUTOR_H

#include "runtime/Device.h"
#include "runtime/Executor.h"

namespace heddle::runtime {

/// The manifest's buffers, on a device. Each is an allocation of its own, so
/// that a memory checker sees an access that leaves one.
class DeviceBuffers {
public:
  /// With room for the images, and nothing in it yet.
  DeviceBuffers(Device &device, const Manifest &manifest,
                std::span<const std::span<std::byte>> images);

  /// Uploads the images, calls `enqueue` with the buffers' addresses, waits,
  /// and downloads the images again.
  void run(const std::function<void(std::span<std::byte *const>)> &enqueue);

  void upload();
  void copyFrom(const DeviceBuffers &other);

  std::vector<std::byte *> addresses;

private:
  Device &device;
  std::span<const std::span<std::byte>> images;
  std::vector<DeviceMemory> memory;
};

class DeviceExecutor : public Executor {
public:
  /// Throws if the device does not suit the bundle, or refuses a kernel.
  DeviceExecutor(std::shared_ptr<Device> device, Bundle bundle);

  const Bundle &getBundle() const override { return bundle; }
  Device &getDevice() const { return *device; }
  int64_t getMultiprocessorCount() const override;

  void launch(const Variant &variant, const Bindings &bindings,
              std::span<const std::span<std::byte>> buffers) override;

  /// Queues the kernels of one of the bundle's variants, on device memory.
  void enqueue(const Variant &variant, const Bindings &bindings,
               std::span<std::byte *const> buffers, Stream stream) const;

private:
  std::shared_ptr<Device> device;
  Bundle bundle;
  std::unique_ptr<DeviceModule> module;
  std::map<const Kernel *, std::unique_ptr<DeviceKernel>> kernels;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_DEVICEEXECUTOR_H
