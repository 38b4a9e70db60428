// Which targets a GPU can run.

#include "runtime/launch/Device.h"

#include "runtime/launch/LauncherCall.h"
#include "support/Message.h"
#include "support/Targets.h"

#include <ranges>

namespace heddle::runtime {

Device::Properties Device::identify(const launcher::Driver &driver,
                                    int device) {
  launcher::Gpu gpu = {.device = device};
  callLauncher(
      [&](launcher::Outcome *outcome) { driver.identify(outcome, &gpu); });
  return {gpu.name, gpu.architecture, gpu.multiprocessors, gpu.l2Bytes};
}

bool Device::suits(std::string_view target) const {
  return launcher::launcherSuits(std::string(target).c_str(),
                                 getProperties().architecture.c_str());
}

std::string Device::getTarget() const {
  auto names = std::views::transform(kTargets, &TargetFacts::name);
  for (std::string_view target : std::views::reverse(names))
    if (suits(target))
      return std::string(target);
  fail("Heddle has no target for the ", describe(), "; the targets are ",
       join(names));
}

void Device::checkSuits(std::string_view target) const {
  if (!suits(target)) {
    std::string best = getTarget();
    fail("code for ", target, " does not run on the ", describe(),
         "; compile with --target ", best);
  }
}

std::string Device::describe() const {
  return concat(getProperties().name, " (", getProperties().architecture, ")");
}

} // namespace heddle::runtime
