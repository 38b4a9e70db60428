// A bundle's C, compiled and loaded into the test, over the stand-in drivers.

#ifndef HEDDLE_TESTS_EMBED_EMBEDDED_H
#define HEDDLE_TESTS_EMBED_EMBEDDED_H

#include "runtime/bundle/Bundle.h"
#include "tests/runtime/fake/FakeGpu.h"

namespace heddle::testing {

/// The values of `heddle_status`, which never change.
enum Status {
  kOk,
  kInvalidArgument,
  kUnsupportedGpu,
  kOutOfMemory,
  kDriverError
};

/// The folder of what `heddle compile` makes of these arguments.
std::filesystem::path compile(const std::string &arguments);

/// Compiles C strictly, with traps for undefined behaviour, and loads it.
void *loadC(const std::filesystem::path &folder, const std::string &source);

/// Gives the stand-in GPU the bundle's architecture, and kernels that do
/// nothing.
void prepareGpu(const runtime::Manifest &manifest);

/// Arguments for a launch. No kernel runs, so an address needs no memory.
struct Request {
  runtime::Bindings sizes;
  std::vector<uintptr_t> pointers;
  uintptr_t workspace = uintptr_t{1} << 46;
  size_t workspaceBytes = size_t{1} << 40;
  uintptr_t stream = 0x5000;
};

/// The five functions, behind signatures that are the same for every bundle.
class Embedded {
public:
  /// Prepares the GPU too.
  explicit Embedded(const std::filesystem::path &folder);
  /// Of a bundle that no compiler made.
  explicit Embedded(const runtime::Bundle &bundle);
  Embedded(const Embedded &) = delete;
  ~Embedded() { unload(); }

  int load() { return loadInto(&module); }
  int loadInto(void **place) const;
  int unload();
  int getWorkspaceSize(const runtime::Bindings &sizes, size_t *bytes) const;
  int launch(const Request &request) const;
  std::string getError() const;

  /// A right one, with a different address for each argument.
  Request makeRequest(runtime::Bindings sizes = {}) const;

  runtime::Bundle bundle;
  void *module = nullptr;

private:
  template <typename Function>
  Function *find(const std::string &name) const;
  std::vector<int64_t> listSizes(const runtime::Bindings &sizes) const;

  std::set<std::string> sizeNames;
  int arguments = 0;
  void *library;
};

} // namespace heddle::testing

#endif // HEDDLE_TESTS_EMBED_EMBEDDED_H
