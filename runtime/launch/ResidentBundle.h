// A bundle that stays on a GPU, for a program with memory and streams of its
// own.

#ifndef HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H
#define HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H

#include "runtime/launch/Call.h"
#include "runtime/launch/DeviceExecutor.h"

namespace heddle::runtime {

/// Holds the code and the constants until the process ends. Any thread may call
/// it, and finds its current device as it left it.
class ResidentBundle {
public:
  /// Throws if the device does not suit the bundle, or refuses a kernel.
  ResidentBundle(std::shared_ptr<Device> device, Bundle bundle);
  /// A launch may outlive its call, in a stream or a graph, so no time is safe
  /// for unloading.
  ~ResidentBundle() = delete;

  /// The workspace may have any alignment: this leaves room for that.
  int64_t getWorkspaceBytes(const Call &call) const;

  /// Queues the kernels of a call on device memory. It neither allocates there
  /// nor waits, so the stream may be capturing a graph.
  void launch(const Call &call, std::span<std::byte> workspace,
              Stream stream) const;

  /// Copies a call's arrays from the host and back, and waits.
  void runFromHost(const Call &call);

private:
  std::shared_ptr<Device> device;
  std::unique_ptr<DeviceExecutor> executor;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H
