// A bundle that stays on a GPU, for a program with memory and streams of its
// own.

#ifndef HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H
#define HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H

#include "runtime/launch/Call.h"
#include "runtime/launch/DeviceExecutor.h"

namespace heddle::runtime {

/// A call whose arrays have been checked. It serves any others that have the
/// same shapes, strides and alignments, from any thread.
class PreparedCall {
public:
  /// Queues the kernels. It neither allocates on the device nor waits, so the
  /// stream may be capturing a graph.
  void launch(std::span<const ArrayView> arrays, std::span<std::byte> workspace,
              Stream stream) const;

private:
  friend class ResidentBundle;
  PreparedCall(LauncherCall call, size_t bufferCount)
      : call(std::move(call)), bufferCount(bufferCount) {}

  /// How an array that has elements reaches the kernels.
  struct Binding {
    size_t array;
    int buffer;
    /// From the buffer's address to the array's first element.
    ptrdiff_t offsetBytes;
  };

  LauncherCall call;
  size_t bufferCount;
  std::vector<Binding> bindings;
};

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

  /// `arrays` are those of `call`, with its results. Throws an `ArgumentError`
  /// for one that is misaligned.
  PreparedCall prepare(const Call &call,
                       std::span<const ArrayView> arrays) const;

  /// Copies a call's arrays from the host and back, and waits.
  void runFromHost(const Call &call);

private:
  std::shared_ptr<Device> device;
  std::unique_ptr<DeviceExecutor> executor;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_RESIDENTBUNDLE_H
