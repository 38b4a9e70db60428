// Joins a caller's arrays, the workspace and the constants for a launch.

#include "runtime/ResidentBundle.h"

#include "runtime/Message.h"

namespace heddle::runtime {

ResidentBundle::ResidentBundle(std::shared_ptr<Device> gpu, Bundle bundle)
    : device(std::move(gpu)) {
  DeviceScope scope = device->enter();
  // Locals, so that a failure frees them while the device is still entered.
  auto loaded = std::make_unique<DeviceExecutor>(device, std::move(bundle));
  std::map<int, DeviceMemory> uploaded;
  for (const auto &[buffer, contents] : loaded->getBundle().constants) {
    if (contents.empty())
      continue;
    uploaded[buffer] = device->allocate(contents.size());
    device->upload(uploaded[buffer].get(), std::as_bytes(std::span(contents)));
  }
  executor = std::move(loaded);
  const Manifest &manifest = executor->getBundle().manifest;
  for (const Variant &variant : manifest.variants)
    layouts.try_emplace(&variant, manifest, variant);
  constants = std::move(uploaded);
}

Bindings ResidentBundle::bindAll(const Call &call) const {
  Bindings bindings = call.getBindings();
  bindings.emplace(kMultiprocessors, executor->getMultiprocessorCount());
  return bindings;
}

int64_t ResidentBundle::getWorkspaceBytes(const Call &call) const {
  Bindings bindings = bindAll(call);
  const Variant &variant =
      executor->getBundle().manifest.selectVariant(bindings);
  int64_t bytes = layouts.at(&variant).bytes.evaluate(bindings);
  return bytes ? bytes + Workspace::kAlignment - 1 : 0;
}

void ResidentBundle::launch(const Call &call, std::span<std::byte> workspace,
                            Stream stream) const {
  if (int64_t needed = getWorkspaceBytes(call); std::ssize(workspace) < needed)
    fail("the ", device->describe(), " needs a workspace of ", needed,
         " bytes, but was given ", workspace.size());
  Bindings bindings = bindAll(call);
  const Variant &variant =
      executor->getBundle().manifest.selectVariant(bindings);

  std::vector<std::byte *> addresses = call.getAddresses();
  for (const auto &[buffer, memory] : constants)
    addresses[buffer] = memory.get();
  std::byte *start =
      workspace.data() +
      -reinterpret_cast<uintptr_t>(workspace.data()) % Workspace::kAlignment;
  for (const auto &[buffer, offset] : layouts.at(&variant).offsets)
    addresses[buffer] = start + offset.evaluate(bindings);

  DeviceScope scope = device->enter();
  executor->enqueue(variant, bindings, addresses, stream);
}

void ResidentBundle::runFromHost(const Call &call) {
  DeviceScope scope = device->enter();
  call.writeOutputs(execute(*executor, call.readInputs()));
}

} // namespace heddle::runtime
