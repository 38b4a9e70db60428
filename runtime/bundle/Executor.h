// Running a compiled function on host arrays, on a GPU or in the simulator.

#ifndef HEDDLE_RUNTIME_BUNDLE_EXECUTOR_H
#define HEDDLE_RUNTIME_BUNDLE_EXECUTOR_H

#include "runtime/bundle/Bundle.h"

#include <span>

namespace heddle::runtime {

/// A bundle, loaded where it can run.
class Executor {
public:
  virtual ~Executor() = default;

  virtual const Bundle &getBundle() const = 0;
  virtual int64_t getMultiprocessorCount() const = 0;

  /// Runs the variant's kernels and waits for them. `buffers` has the host's
  /// image of each of the manifest's buffers, 256-byte aligned, and is updated
  /// in place. Throws if a kernel faults.
  virtual void launch(const Variant &variant, const Bindings &bindings,
                      std::span<const std::span<std::byte>> buffers) = 0;
};

/// One call of a function: its sizes, its variant, and the host's image of each
/// buffer. All but the inputs and constants start poisoned, so an element that
/// no kernel wrote shows.
class Invocation {
public:
  /// Throws if the inputs do not fit the executor's manifest. Unless it
  /// `poisons`, the images start as zeros, and only what is touched takes
  /// memory.
  Invocation(const Executor &executor, std::span<const Array> inputs,
             bool poisons = true);

  std::vector<Array> getOutputs() const;

  const Manifest &manifest;
  const Bindings bindings;
  const Variant &variant;
  std::vector<std::span<std::byte>> images;

private:
  std::vector<std::shared_ptr<std::byte>> memory;
};

/// Zeros, which take memory only where they are touched.
std::shared_ptr<std::byte> mapZeros(size_t bytes);

/// Launches an `Invocation`, and returns its outputs.
std::vector<Array> execute(Executor &executor, std::span<const Array> inputs);

/// The names that inputs of these shapes bind. Throws if the shapes do not fit
/// the manifest.
Bindings bindSizes(const Manifest &manifest,
                   std::span<const std::vector<int64_t>> inputShapes);

/// The `given` arrays, and a random one for each input after them.
/// `sizes` binds the dynamic dimensions.
std::vector<Array> drawInputs(const Manifest &manifest,
                              const RandomInputs &random,
                              const Bindings &sizes = {},
                              std::vector<Array> given = {});

/// Normal floats, and integers in the ranges that `fitted` gives, or else the
/// bundle's checks. So an index is one that its tensor has.
RandomInputs getUsualInputs(const Manifest &manifest, uint64_t seed,
                            std::optional<std::vector<Adjustment>> fitted = {});

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_EXECUTOR_H
