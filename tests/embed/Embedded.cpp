#include "tests/embed/Embedded.h"

#include "runtime/embed/CSource.h"
#include "support/File.h"
#include "support/Message.h"

#include <cstdlib>
#include <dlfcn.h>
#include <utility>

namespace heddle::testing {

using namespace runtime;
namespace fs = std::filesystem;

static fs::path makePath() {
  static int count = 0;
  return concat(std::getenv("TEST_TMPDIR"), "/embedded", count++);
}

static void runCommand(const std::string &command) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  if (std::system(command.c_str()) != 0)
    fail("this failed: ", command);
}

fs::path compile(const std::string &arguments) {
  fs::path folder = makePath();
  runCommand(concat("tools/heddle compile ", arguments, " -o ", folder));
  return folder;
}

void *loadC(const fs::path &folder, const std::string &source) {
  Manifest manifest = readBundle(folder).manifest;
  std::string library = makePath().string() + ".so";
  runCommand(concat(
      "gcc -std=c11 -Wall -Wextra -Wpedantic -Werror -fsanitize=undefined "
      "-fsanitize-undefined-trap-on-error -shared -fPIC -Wl,-z,defs "
      "-isystem ../cuda/include -isystem ../hip/include -iquote ",
      folder, " ", folder / (manifest.name + ".c"), " ", source,
      " tests/runtime/fake/",
      manifest.target.starts_with("gfx") ? "libamdhip64.so.5" : "libcuda.so.1",
      " -o ", library));
  void *handle = dlopen(library.c_str(), RTLD_NOW);
  if (!handle)
    fail(dlerror());
  return handle;
}

void prepareGpu(const Manifest &manifest) {
  FakeGpu &gpu = FakeGpu::get();
  if (manifest.target.starts_with("gfx")) {
    gpu.amdArchitecture = manifest.target + ":xnack-";
  } else {
    int capability = std::stoi(manifest.target.substr(3));
    gpu.major = capability / 10;
    gpu.minor = capability % 10;
  }
  for (const Variant &variant : manifest.variants)
    for (const Kernel &kernel : variant.kernels) {
      FakeKernel &fake = gpu.kernels[kernel.name] = {};
      for (const Parameter &parameter : kernel.parameters)
        fake.parameterBytes.push_back(
            std::holds_alternative<TensorMapParameter>(parameter) ? 128 : 8);
    }
}

static fs::path write(const Bundle &bundle) {
  fs::path folder = makePath();
  writeBundle(bundle, folder, embed::printCSources(bundle));
  return folder;
}

Embedded::Embedded(const Bundle &bundle) : Embedded(write(bundle)) {}

Embedded::Embedded(const fs::path &folder) : bundle(readBundle(folder)) {
  const Manifest &manifest = bundle.manifest;
  std::string pointers, sizes;
  for (const Buffer &buffer : manifest.buffers) {
    if (buffer.role == Buffer::Role::Scratch ||
        buffer.role == Buffer::Role::Constant)
      continue;
    pointers += concat("p[", arguments++, "], ");
    for (const auto &exprs : {buffer.shape, buffer.strides, {buffer.offset}})
      for (const Expr &expr : exprs)
        sizeNames.merge(expr.getNames());
  }
  for (int i = 0; const std::string &name : sizeNames)
    sizes += concat(".", name, " = s[", i++, "], ");
  const std::string &name = manifest.name;
  if (!sizes.empty())
    sizes = concat("(", name, "_sizes){", sizes, "}, ");

  std::string shim = makePath().string() + ".c";
  writeFile(shim, concat("#include \"", name, ".h\"\n",
                         "int measure(void *m, int64_t *s, size_t *bytes) {\n",
                         "  (void)s;\n  return ", name, "_workspace_size(m, ",
                         sizes, "bytes);\n}\n",
                         "int launch(void *m, void **p, int64_t *s, void *w, ",
                         "size_t bytes, void *stream) {\n",
                         "  (void)s, (void)p;\n  return ", name, "_launch(m, ",
                         pointers, sizes, "w, bytes, stream);\n}\n"));
  library = loadC(folder, shim);
  prepareGpu(manifest);
}

template <typename Function>
Function *Embedded::find(const std::string &name) const {
  return reinterpret_cast<Function *>(dlsym(library, name.c_str()));
}

std::vector<int64_t> Embedded::listSizes(const Bindings &sizes) const {
  std::vector<int64_t> values;
  values.reserve(sizeNames.size());
  for (const std::string &name : sizeNames)
    values.push_back(sizes.at(name));
  return values;
}

int Embedded::loadInto(void **place) const {
  return find<int(void **)>(bundle.manifest.name + "_load")(place);
}

int Embedded::unload() {
  return find<int(void *)>(bundle.manifest.name +
                           "_unload")(std::exchange(module, nullptr));
}

int Embedded::getWorkspaceSize(const Bindings &sizes, size_t *bytes) const {
  return find<int(void *, int64_t *, size_t *)>("measure")(
      module, listSizes(sizes).data(), bytes);
}

int Embedded::launch(const Request &request) const {
  return find<int(void *, const uintptr_t *, int64_t *, uintptr_t, size_t,
                  uintptr_t)>("launch")(
      module, request.pointers.data(), listSizes(request.sizes).data(),
      request.workspace, request.workspaceBytes, request.stream);
}

std::string Embedded::getError() const {
  return find<const char *()>(bundle.manifest.name + "_error")();
}

Request Embedded::makeRequest(Bindings sizes) const {
  Request request = {std::move(sizes)};
  for (uintptr_t i = 1; std::ssize(request.pointers) < arguments; ++i)
    request.pointers.push_back(i << 40);
  return request;
}

} // namespace heddle::testing
