// A bundle, as the Python package calls it. Nothing here knows of Python.

#ifndef HEDDLE_PYTHON_NATIVE_FUNCTION_H
#define HEDDLE_PYTHON_NATIVE_FUNCTION_H

#include "runtime/launch/ResidentBundle.h"

#include <mutex>

namespace heddle::python {

using Arrays = std::span<const runtime::ArrayView>;

/// What a caller has to allocate.
struct Plan {
  /// Of each output.
  std::vector<std::vector<int64_t>> shapes;
  int64_t workspaceBytes = 0;
};

/// Remembers a value for each of the keys that came last. Threads may share it.
template <typename Value>
class Memo {
public:
  using Key = std::vector<int64_t>;

  template <typename Compute>
  std::shared_ptr<const Value> get(const Key &key, Compute compute) {
    std::scoped_lock lock(mutex);
    if (auto found = values.find(key); found != values.end())
      return found->second;
    if (values.size() == kMostKeys)
      values.clear();
    auto value = std::make_shared<const Value>(compute());
    values.emplace(key, value);
    return value;
  }

private:
  static constexpr size_t kMostKeys = 1024;

  std::mutex mutex;
  std::map<Key, std::shared_ptr<const Value>> values;
};

/// Checking arrays against the manifest takes far longer than a launch, so it
/// is done once for each combination of shapes, strides and alignments. Threads
/// may share a function. `plan` takes the inputs, and the other methods the
/// results after them.
class Function {
public:
  explicit Function(const std::filesystem::path &folder);

  const runtime::Manifest &getManifest() const { return bundle.manifest; }

  /// `gpu` is nothing for arrays on the host, which need no workspace.
  std::shared_ptr<const Plan> plan(Arrays inputs, std::optional<int> gpu);
  void launch(Arrays arrays, int gpu, std::span<std::byte> workspace,
              runtime::Stream stream);
  /// On the first GPU.
  void runFromHost(Arrays arrays);

  /// These exchange `.npy` files with the simulator, one for each array.
  void saveInputs(Arrays arrays, std::span<const std::string> files) const;
  void loadOutputs(Arrays arrays, std::span<const std::string> files) const;

private:
  runtime::ResidentBundle &load(int gpu);
  /// All that the checks depend on.
  std::vector<int64_t> getKey(Arrays arrays, std::optional<int> gpu) const;

  const runtime::Bundle bundle;
  const runtime::LaunchTables tables{bundle};
  /// A multiple of every buffer's.
  int64_t alignment = 1;
  Memo<Plan> plans;
  Memo<runtime::PreparedCall> calls;
  std::mutex loading;
  /// By GPU. They are never destroyed.
  std::map<int, runtime::ResidentBundle *> residents;
};

} // namespace heddle::python

#endif // HEDDLE_PYTHON_NATIVE_FUNCTION_H
