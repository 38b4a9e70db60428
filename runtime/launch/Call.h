// A call of a compiled function on arrays that somebody else laid out.
//
// An `Invocation` copies its inputs to where the manifest wants them. A `Call`
// copies nothing: it reads the manifest's names off the arrays, and refuses an
// array that the kernels could not use where it lies. For the buffer
//
//     shape [M, 64], strides [pitch, 1], offset skew, f32, aligned to 16
//
// columns 1 to 64 of an aligned 10x100 array bind M = 10, pitch = 100 and
// skew = 1. Their transpose is refused.

#ifndef HEDDLE_RUNTIME_LAUNCH_CALL_H
#define HEDDLE_RUNTIME_LAUNCH_CALL_H

#include "runtime/launch/LauncherCall.h"

#include <span>

namespace heddle::runtime {

/// An array, of the type that its buffer has.
struct ArrayView {
  /// Of the first element.
  std::byte *address;
  std::vector<int64_t> shape;
  /// In elements.
  std::vector<int64_t> strides;
};

/// The buffer of each array of a call: the inputs, and then the results.
std::vector<int> listCallersBuffers(const Manifest &manifest);

class Call {
public:
  /// `arrays` has the inputs and then, unless they are yet to be allocated, the
  /// results. Throws an `ArgumentError` for a wrong shape or stride.
  Call(const Manifest &manifest, std::span<const ArrayView> arrays);

  /// Of every name but `multiprocessors`.
  const Bindings &getBindings() const { return bindings; }

  /// Throws an `ArgumentError` if no variant serves these sizes on any GPU.
  void checkServed() const;

  /// What a kernel gets for each buffer: null for those that are not the
  /// caller's. Throws an `ArgumentError` for a misaligned array.
  std::vector<std::byte *> getAddresses() const;

  /// For arrays on the host, which the launcher never sees: throws the
  /// `ArgumentError` that it would for a written array that shares memory.
  void checkOverlaps(const LaunchTables &tables) const;
  /// Dense copies of the inputs, and the way back.
  std::vector<Array> readInputs() const;
  void writeOutputs(std::span<const Array> outputs) const;

private:
  void bindLayouts();
  void checkLayout(int buffer) const;
  std::span<std::byte> findImage(int buffer) const;

  template <typename... Parts>
  [[noreturn]] void refuse(int buffer, const Parts &...parts) const;

  const Manifest &manifest;
  /// By the buffer's position.
  std::map<int, ArrayView> views;
  std::map<int, std::span<std::byte>> images;
  Bindings bindings;
};

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_LAUNCH_CALL_H
