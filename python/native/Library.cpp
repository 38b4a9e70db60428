// libheddle.so: the runtime behind a C ABI, for ctypes.
//
// It is private to the package: `heddle/_native.py` is its one caller, and the
// two change together. Each function returns a `Status`.

#include "runtime/bundle/ManifestJson.h"
#include "runtime/bundle/Npy.h"
#include "runtime/launch/Platform.h"
#include "runtime/launch/ResidentBundle.h"
#include "support/Message.h"

#include <bit>
#include <mutex>

using namespace heddle::runtime;

namespace {

enum Status : int { kDone, kFailed, kBadArgument };

/// A bundle, and where it is loaded. Like a `ResidentBundle`, it is never
/// destroyed.
struct Function {
  explicit Function(const char *folder) : bundle(readBundle(folder)) {}

  ResidentBundle &load(int gpu) {
    std::scoped_lock lock(mutex);
    ResidentBundle *&resident = residents[gpu];
    if (!resident)
      resident = new ResidentBundle(
          getDevice(std::nullopt, bundle.manifest.target, gpu), bundle);
    return *resident;
  }

  const Bundle bundle;
  const LaunchTables tables{bundle};
  std::mutex mutex;
  std::map<int, ResidentBundle *> residents;
};

/// The last text that a function gave to this thread.
thread_local std::string text;

template <typename Work>
Status guard(Work work) try {
  work();
  return kDone;
} catch (const ArgumentError &error) {
  text = error.what();
  return kBadArgument;
} catch (const Error &error) {
  text = error.what();
  return kFailed;
} catch (const std::exception &error) {
  text = concat("internal error: ", error.what());
  return kFailed;
}

/// `words` has the number of arrays and then, for each, its address, its rank,
/// its shape and its strides.
Call decode(const Function &function, const int64_t *words) {
  std::vector<ArrayView> arrays(*words++);
  for (ArrayView &array : arrays) {
    array.address = std::bit_cast<std::byte *>(*words++);
    int64_t rank = *words++;
    array.shape.assign(words, words + rank);
    array.strides.assign(words + rank, words + 2 * rank);
    words += 2 * rank;
  }
  return {function.bundle.manifest, arrays};
}

} // namespace

extern "C" {

/// The message of a failure, or the answer of a function that says so.
const char *heddleGetText() { return text.c_str(); }

/// Answers with the target of the first GPU.
Status heddleFindTarget() {
  return guard(
      [] { text = getDevice(std::nullopt, std::nullopt, 0)->getTarget(); });
}

/// Answers with the manifest.
Status heddleOpen(const char *folder, Function **function) {
  return guard([&] {
    *function = new Function(folder);
    text = printManifest((*function)->bundle.manifest);
  });
}

/// Fails, with the reason, unless the first GPU suits the function.
Status heddleCheckGpu(const Function *function) {
  return guard(
      [&] { getDevice(std::nullopt, function->bundle.manifest.target, 0); });
}

/// Checks the inputs. Writes the bytes of workspace that they need on the GPU,
/// if that is not -1, and then the shape of each output.
Status heddlePlan(Function *function, const int64_t *arrays, int gpu,
                  int64_t *sizes) {
  return guard([&] {
    Call call = decode(*function, arrays);
    call.checkServed();
    *sizes++ = gpu < 0 ? 0 : function->load(gpu).getWorkspaceBytes(call);
    const Manifest &manifest = function->bundle.manifest;
    for (int output : manifest.getOutputs())
      for (const Expr &size : manifest.buffers[output].shape)
        *sizes++ = size.evaluate(call.getBindings());
  });
}

/// From here on, `arrays` has the results too.
Status heddleLaunch(Function *function, const int64_t *arrays, int gpu,
                    std::byte *workspace, size_t bytes, Stream stream) {
  return guard([&] {
    Call call = decode(*function, arrays);
    function->load(gpu).launch(call, {workspace, bytes}, stream);
  });
}

Status heddleRunFromHost(Function *function, const int64_t *arrays) {
  return guard([&] {
    Call call = decode(*function, arrays);
    call.checkOverlaps(function->tables);
    function->load(0).runFromHost(call);
  });
}

/// Writes each input to an `.npy` file, for the simulator.
Status heddleSaveInputs(const Function *function, const int64_t *arrays,
                        const char *const *files) {
  return guard([&] {
    Call call = decode(*function, arrays);
    call.checkOverlaps(function->tables);
    for (const Array &input : call.readInputs())
      writeNpy(*files++, input);
  });
}

/// Reads each output from one.
Status heddleLoadOutputs(const Function *function, const int64_t *arrays,
                         const char *const *files) {
  return guard([&] {
    const Manifest &manifest = function->bundle.manifest;
    std::vector<Array> outputs;
    for (int output : manifest.getOutputs())
      outputs.push_back(readNpy(*files++, manifest.buffers[output].type));
    decode(*function, arrays).writeOutputs(outputs);
  });
}

} // extern "C"
