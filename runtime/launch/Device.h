// A GPU of any vendor.
//
// A device has a stream of its own, and its kernels launch on any other too.
// Copies wait until they are done; launches and replays return at once, and a
// fault of theirs shows at the next wait. Whatever a device makes must be
// destroyed before it. Every failure is an `Error`.

#ifndef HEDDLE_RUNTIME_LAUNCH_DEVICE_H
#define HEDDLE_RUNTIME_LAUNCH_DEVICE_H

#include "runtime/bundle/Bundle.h"

#include <functional>
#include <span>

namespace heddle::runtime {

namespace launcher {
struct Driver;
} // namespace launcher

/// An address on the device, which the host must not dereference. The memory is
/// freed with the last copy.
using DeviceMemory = std::shared_ptr<std::byte>;

/// A `CUstream` or a `hipStream_t`. Null is the default stream.
using Stream = void *;

/// While it lives, a device is the current one of the thread that entered it.
/// Then the one before is again.
using DeviceScope = std::shared_ptr<void>;

/// Recorded launches, which the device repeats with no help from the host.
class Graph {
public:
  virtual ~Graph() = default;
  virtual void replay() = 0;
};

/// A mark in the device's stream.
class Timestamp {
public:
  virtual ~Timestamp() = default;
  /// The device must have passed both marks.
  virtual double getSecondsSince(const Timestamp &earlier) const = 0;
};

class Device {
public:
  struct Properties {
    /// Such as "NVIDIA H200".
    std::string name;
    /// Such as "sm_90" or "gfx942".
    std::string architecture;
    int64_t multiprocessors = 0;
    /// Of the last cache before the GPU's memory.
    int64_t cacheBytes = 0;
  };

  virtual ~Device() = default;

  virtual const Properties &getProperties() const = 0;
  /// What the launcher loads and launches kernels with.
  virtual const launcher::Driver &getDriver() const = 0;

  /// The target that serves this GPU best. Throws if there is none.
  std::string getTarget() const;
  /// Whether code for the target runs here, as that for sm_80 does on Hopper.
  bool suits(std::string_view target) const;
  /// Throws unless it does.
  void checkSuits(std::string_view target) const;
  /// "NVIDIA H200 (sm_90)".
  std::string describe() const;

  /// All that follows needs the device to be entered, as does all that it
  /// makes. Until it first is, it holds nothing on the GPU.
  [[nodiscard]] virtual DeviceScope enter() = 0;

  virtual Stream getStream() const = 0;

  /// 256-byte aligned.
  virtual DeviceMemory allocate(int64_t bytes) = 0;
  virtual void upload(std::byte *to, std::span<const std::byte> from) = 0;
  virtual void download(std::span<std::byte> to, const std::byte *from) = 0;
  /// Within the device.
  virtual void copy(std::byte *to, const std::byte *from, int64_t bytes) = 0;

  /// Records the launches that `enqueue` makes, instead of running them.
  virtual std::unique_ptr<Graph>
  record(const std::function<void()> &enqueue) = 0;
  virtual std::unique_ptr<Timestamp> mark() = 0;
  virtual void wait() = 0;

protected:
  /// Of the driver's device of that number.
  static Properties identify(const launcher::Driver &driver, int device);
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_DEVICE_H
