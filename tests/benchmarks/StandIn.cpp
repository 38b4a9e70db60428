// Gives the stand-in GPU the kernels of a trial. LD_PRELOAD puts this into each
// of the trial's processes.
//
// STAND_IN_BUNDLES is a folder of bundles. The last kernel of each variant
// computes a plain product in the layout nn on the host, and for any other
// function recites the bundle's checks, unless STAND_IN_FUNCTION, for a
// function of that name, is `hang`, `fault`, `crash` or `idle`.

#include "runtime/bundle/Bundle.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <cstdlib>
#include <filesystem>
#include <unistd.h>

using namespace heddle::runtime;
using namespace heddle::testing;

namespace {

constexpr int kIllegalAddress = 700;

/// What the kernels of a call have been told so far.
struct Call {
  void learn(const Kernel &kernel, const FakeLaunch &launch) {
    auto bind = [&](const Expr &size, int64_t value) {
      if (std::optional<std::string> name = size.getName())
        sizes[*name] = value;
    };
    for (int i = 0; i < std::ssize(kernel.parameters); ++i) {
      const Parameter &parameter = kernel.parameters[i];
      if (const auto *pointer = std::get_if<PointerParameter>(&parameter)) {
        addresses[pointer->buffer] = launch.get<std::byte *>(i);
      } else if (const auto *map =
                     std::get_if<TensorMapParameter>(&parameter)) {
        auto fields = launch.get<FakeTensorMap>(i);
        addresses[map->buffer] = fields.address;
        for (size_t dim = 0; dim < map->sizes.size(); ++dim)
          bind(map->sizes[dim], fields.sizes[dim]);
      } else {
        bind(std::get<ScalarParameter>(parameter).value,
             launch.get<int64_t>(i));
      }
    }
  }

  void multiply() {
    const Problem &problem = manifest.problem.value();
    int64_t m = problem.m.evaluate(sizes), n = problem.n.evaluate(sizes),
            k = problem.k.evaluate(sizes);
    auto load = [&](int buffer, int64_t count) {
      ElementType type = manifest.buffers[buffer].type;
      std::vector<double> values(count);
      for (int64_t i = 0; i < count; ++i)
        values[i] =
            loadElement(type, addresses.at(buffer) + i * getByteWidth(type));
      return values;
    };
    std::vector<double> a = load(problem.a, m * k), b = load(problem.b, k * n);
    ElementType type = manifest.buffers[problem.d].type;
    for (int64_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (int64_t l = 0; l < k; ++l)
        sum += a[i / n * k + l] * b[l * n + i % n];
      storeElement(type, addresses.at(problem.d) + i * getByteWidth(type), sum);
    }
  }

  /// Each call gives the samples of the next check.
  void recite() {
    const Check &check = manifest.checks[recited++ % manifest.checks.size()];
    for (const Check::Sample &sample : check.samples) {
      int buffer = manifest.getOutputs()[sample.output];
      ElementType type = manifest.buffers[buffer].type;
      storeElement(type,
                   addresses.at(buffer) + sample.index * getByteWidth(type),
                   sample.value);
    }
  }

  /// A real kernel stops at an index that is out of range.
  bool hasStrayIndex() {
    for (const Adjustment &each : manifest.checks.front().inputs.adjustments) {
      if (!each.range)
        continue;
      int buffer = manifest.getInputs()[each.input];
      ElementType type = manifest.buffers[buffer].type;
      int64_t count = 1;
      for (const Expr &size : manifest.buffers[buffer].shape)
        count *= size.evaluate(sizes);
      for (int64_t i = 0; i < count; ++i) {
        auto index = static_cast<int64_t>(
            loadElement(type, addresses.at(buffer) + i * getByteWidth(type)));
        if (index < each.range->front() || index > each.range->back())
          return true;
      }
    }
    return false;
  }

  void finish() {
    const char *value = std::getenv(("STAND_IN_" + manifest.name).c_str());
    std::string_view mishap = value ? value : "";
    while (mishap == "hang")
      pause();
    if (mishap == "crash")
      std::abort();
    if (mishap == "fault" || hasStrayIndex())
      FakeGpu::get().failures["synchronize"] = kIllegalAddress;
    else if (mishap != "idle" && manifest.problem)
      multiply();
    else if (mishap != "idle")
      recite();
  }

  Manifest manifest;
  std::map<int, std::byte *> addresses = {};
  Bindings sizes = {};
  size_t recited = 0;
};

void addKernels(const std::shared_ptr<Call> &call) {
  for (const Variant &variant : call->manifest.variants)
    for (const Kernel &kernel : variant.kernels) {
      FakeKernel &fake = FakeGpu::get().kernels[kernel.name];
      for (const Parameter &parameter : kernel.parameters)
        fake.parameterBytes.push_back(
            std::holds_alternative<TensorMapParameter>(parameter) ? 128 : 8);
      fake.body = [call, &variant, &kernel](const FakeLaunch &launch) {
        call->learn(kernel, launch);
        if (&kernel == &variant.kernels.back())
          call->finish();
      };
    }
}

const bool kIsInstalled = [] {
  const char *folder = std::getenv("STAND_IN_BUNDLES");
  if (folder)
    for (const auto &bundle : std::filesystem::directory_iterator(folder))
      addKernels(std::make_shared<Call>(readBundle(bundle.path()).manifest));
  return folder != nullptr;
}();

} // namespace
