#include "runtime/launch/LauncherCall.h"

namespace heddle::runtime {

void callLauncher(const std::function<void(launcher::Outcome *)> &steps) {
  char message[launcher::kMessageBytes];
  launcher::Outcome outcome = {launcher::kOk, message};
  steps(&outcome);
  if (outcome.status == launcher::kInvalidArgument)
    throw ArgumentError(message);
  if (outcome.status != launcher::kOk)
    throw Error(message);
}

LauncherCall::LauncherCall(const LaunchTables &tables,
                           const launcher::Module *module,
                           const Bindings &bindings)
    : tables(tables), module(module) {
  const launcher::Function &function = tables.function;
  for (const char *name : std::span(function.sizeNames, function.sizeCount))
    sizes.push_back(Expr::name(name).evaluate(bindings));
}

void LauncherCall::run(const std::function<void(launcher::Call *)> &steps) {
  const launcher::Function &function = tables.function;
  std::vector<int64_t> slots(1 + function.sizeCount + function.termCount);
  std::vector<launcher::Place> places(function.bufferCount + 1);
  std::vector<launcher::Argument> arguments(tables.mostParameters);
  std::vector<void *> argumentAddresses(tables.mostParameters);
  callLauncher([&](launcher::Outcome *outcome) {
    launcher::Call call = {.function = &function,
                           .module = module,
                           .sizes = sizes.data(),
                           .outcome = *outcome,
                           .slots = slots.data(),
                           .places = places.data(),
                           .arguments = arguments.data(),
                           .argumentAddresses = argumentAddresses.data()};
    steps(&call);
    *outcome = call.outcome;
  });
}

void LauncherCall::checkOverlaps(std::span<std::byte *const> addresses) {
  run([&](launcher::Call *call) {
    if (!launcherMeasureBuffers(call))
      return;
    for (int i = 0; i < tables.argumentCount; ++i)
      call->places[i].address =
          reinterpret_cast<uintptr_t>(addresses[tables.positions[i]]);
    launcherCheckOverlaps(call, tables.argumentCount);
  });
}

int64_t LauncherCall::getWorkspaceBytes() {
  int64_t bytes = 0;
  run([&](launcher::Call *call) {
    if (const launcher::Variant *variant = launcherPlan(call))
      bytes = getValue(call->slots, variant->workspaceBytes);
  });
  return bytes;
}

void LauncherCall::launch(std::span<std::byte *const> addresses,
                          std::span<std::byte> workspace, void *stream) {
  std::vector<const void *> pointers;
  for (int position : tables.positions)
    pointers.push_back(addresses[position]);
  while (std::ssize(pointers) > tables.argumentCount && !pointers.back())
    pointers.pop_back();
  run([&](launcher::Call *call) {
    call->pointers = pointers.data();
    call->pointerCount = pointers.size();
    launcherLaunch(call, workspace.data(), workspace.size(), stream);
  });
}

} // namespace heddle::runtime
