// Which targets a GPU can run.

#include "runtime/Device.h"

#include "runtime/Message.h"
#include "runtime/ParseInteger.h"

#include <ranges>

namespace heddle::runtime {

/// Each vendor's, from the oldest.
static constexpr std::string_view kTargets[] = {
    "sm_80",  "sm_86",  "sm_89",  "sm_90a",  "sm_120",
    "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201",
};

/// 86 for "sm_86". Nothing for a name of any other form, "sm_90a" included.
static std::optional<int> parseComputeCapability(std::string_view name) {
  if (!name.starts_with("sm_"))
    return std::nullopt;
  return parseInteger<int>(name.substr(3));
}

bool Device::suits(std::string_view target) const {
  // PTX runs on every later GPU, unless its target ends in "a". For Heddle,
  // sm_90 means sm_90a.
  const std::string &own = getProperties().architecture;
  std::optional<int> needed = parseComputeCapability(target);
  std::optional<int> found = parseComputeCapability(own);
  if (needed && found && *needed != 90)
    return *needed <= *found;
  return target == own || (found && target == own + "a");
}

std::string Device::getTarget() const {
  for (std::string_view target : std::views::reverse(kTargets))
    if (suits(target))
      return std::string(target);
  fail("Heddle has no target for the ", describe(), "; the targets are ",
       join(kTargets));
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
