// Joins a caller's arrays and workspace for a launch.

#include "runtime/launch/ResidentBundle.h"

#include "runtime/bundle/Workspace.h"

namespace heddle::runtime {

void PreparedCall::launch(std::span<const ArrayView> arrays,
                          std::span<std::byte> workspace, Stream stream) const {
  std::vector<std::byte *> addresses(bufferCount);
  for (auto [array, buffer, offsetBytes] : bindings)
    addresses[buffer] = arrays[array].address - offsetBytes;
  size_t skew =
      -reinterpret_cast<uintptr_t>(workspace.data()) % Workspace::kAlignment;
  LauncherCall(call).launch(
      addresses, workspace.subspan(std::min(skew, workspace.size())), stream);
}

ResidentBundle::ResidentBundle(std::shared_ptr<Device> gpu, Bundle bundle)
    : device(std::move(gpu)) {
  DeviceScope scope = device->enter();
  executor = std::make_unique<DeviceExecutor>(device, std::move(bundle));
}

int64_t ResidentBundle::getWorkspaceBytes(const Call &call) const {
  int64_t bytes = executor->prepareCall(call.getBindings()).getWorkspaceBytes();
  return bytes ? bytes + Workspace::kAlignment - 1 : 0;
}

PreparedCall ResidentBundle::prepare(const Call &call,
                                     std::span<const ArrayView> arrays) const {
  std::vector<std::byte *> addresses = call.getAddresses();
  PreparedCall prepared(executor->prepareCall(call.getBindings()),
                        addresses.size());
  std::vector<int> buffers = listCallersBuffers(executor->getBundle().manifest);
  for (size_t i = 0; i < arrays.size(); ++i)
    if (countElements(arrays[i].shape) > 0)
      prepared.bindings.push_back(
          {i, buffers[i], arrays[i].address - addresses[buffers[i]]});
  return prepared;
}

void ResidentBundle::runFromHost(const Call &call) {
  DeviceScope scope = device->enter();
  call.writeOutputs(execute(*executor, call.readInputs()));
}

} // namespace heddle::runtime
