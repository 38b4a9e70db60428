// Joins a caller's arrays and workspace for a launch.

#include "runtime/launch/ResidentBundle.h"

#include "runtime/bundle/Workspace.h"

namespace heddle::runtime {

ResidentBundle::ResidentBundle(std::shared_ptr<Device> gpu, Bundle bundle)
    : device(std::move(gpu)) {
  DeviceScope scope = device->enter();
  executor = std::make_unique<DeviceExecutor>(device, std::move(bundle));
}

int64_t ResidentBundle::getWorkspaceBytes(const Call &call) const {
  int64_t bytes = executor->prepareCall(call.getBindings()).getWorkspaceBytes();
  return bytes ? bytes + Workspace::kAlignment - 1 : 0;
}

void ResidentBundle::launch(const Call &call, std::span<std::byte> workspace,
                            Stream stream) const {
  size_t skew =
      -reinterpret_cast<uintptr_t>(workspace.data()) % Workspace::kAlignment;
  executor->prepareCall(call.getBindings())
      .launch(call.getAddresses(),
              workspace.subspan(std::min(skew, workspace.size())), stream);
}

void ResidentBundle::runFromHost(const Call &call) {
  DeviceScope scope = device->enter();
  call.writeOutputs(execute(*executor, call.readInputs()));
}

} // namespace heddle::runtime
