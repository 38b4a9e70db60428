#include "python/native/Function.h"

#include "runtime/bundle/Image.h"
#include "runtime/bundle/Npy.h"
#include "runtime/launch/Platform.h"

#include <numeric>

using namespace heddle::runtime;

namespace heddle::python {

Function::Function(const std::filesystem::path &folder)
    : bundle(readBundle(folder)) {
  for (int buffer : listCallersBuffers(bundle.manifest))
    alignment = std::lcm(alignment, bundle.manifest.buffers[buffer].alignment);
}

ResidentBundle &Function::load(int gpu) {
  std::scoped_lock lock(loading);
  ResidentBundle *&resident = residents[gpu];
  if (!resident)
    resident = new ResidentBundle(
        getDevice(std::nullopt, bundle.manifest.target, gpu), bundle);
  return *resident;
}

std::vector<int64_t> Function::getKey(Arrays arrays,
                                      std::optional<int> gpu) const {
  constexpr size_t kUsualWords = 10;
  std::vector<int64_t> key;
  key.reserve(1 + kUsualWords * arrays.size());
  key.push_back(gpu.value_or(-1));
  for (const ArrayView &array : arrays) {
    key.push_back(reinterpret_cast<uintptr_t>(array.address) % alignment);
    key.push_back(std::ssize(array.shape));
    key.insert(key.end(), array.shape.begin(), array.shape.end());
    key.insert(key.end(), array.strides.begin(), array.strides.end());
  }
  return key;
}

std::shared_ptr<const Plan> Function::plan(Arrays inputs,
                                           std::optional<int> gpu) {
  return plans.get(getKey(inputs, gpu), [&] {
    Call call(bundle.manifest, inputs);
    call.checkServed();
    Plan plan;
    if (gpu)
      plan.workspaceBytes = load(*gpu).getWorkspaceBytes(call);
    for (int output : bundle.manifest.getOutputs())
      plan.shapes.push_back(
          evaluate(bundle.manifest.buffers[output].shape, call.getBindings()));
    return plan;
  });
}

void Function::launch(Arrays arrays, int gpu, std::span<std::byte> workspace,
                      Stream stream) {
  auto prepare = [&] {
    Call call(bundle.manifest, arrays);
    return load(gpu).prepare(call, arrays);
  };
  calls.get(getKey(arrays, gpu), prepare)->launch(arrays, workspace, stream);
}

void Function::runFromHost(Arrays arrays) {
  Call call(bundle.manifest, arrays);
  call.checkOverlaps(tables);
  load(0).runFromHost(call);
}

void Function::saveInputs(Arrays arrays,
                          std::span<const std::string> files) const {
  Call call(bundle.manifest, arrays);
  call.checkOverlaps(tables);
  std::vector<Array> inputs = call.readInputs();
  for (size_t i = 0; i < inputs.size(); ++i)
    writeRawNpy(files[i], inputs[i]);
}

void Function::loadOutputs(Arrays arrays,
                           std::span<const std::string> files) const {
  std::vector<Array> outputs;
  for (int output : bundle.manifest.getOutputs())
    outputs.push_back(
        readNpy(files[outputs.size()], bundle.manifest.buffers[output].type));
  Call(bundle.manifest, arrays).writeOutputs(outputs);
}

} // namespace heddle::python
