#include "tools/explain/Registers.h"

namespace heddle::explain {

/// The number just before the first `unit` in the text.
static std::optional<int64_t> findCount(std::string_view text,
                                        std::string_view unit) {
  size_t end = text.find(unit);
  if (end == std::string_view::npos)
    return std::nullopt;
  size_t start = text.find_last_not_of("0123456789", end - 1) + 1;
  if (start >= end)
    return std::nullopt;
  return std::stoll(std::string(text.substr(start, end - start)));
}

std::optional<Registers> findRegisters(const std::string &report,
                                       const std::string &kernel) {
  struct Form {
    std::string heading;
    std::string_view registers, spills;
    int64_t spillBytes;
    /// It also holds the variables that never got a register.
    std::string_view frame;
  };
  std::string text = "\n" + report;
  for (const Form &form :
       {Form{"Function properties for " + kernel + "\n", " registers",
             " bytes spill stores", 1, " bytes stack frame"},
        Form{"\n" + kernel + ":", " vector registers", " vector spills", 4,
             " bytes of scratch"}}) {
    size_t start = text.find(form.heading);
    if (start == std::string::npos)
      continue;
    auto rest = std::string_view(text).substr(start + form.heading.size());
    if (std::optional<int64_t> count = findCount(rest, form.registers))
      return Registers{
          *count,
          std::max(findCount(rest, form.spills).value_or(0) * form.spillBytes,
                   findCount(rest, form.frame).value_or(0))};
  }
  return std::nullopt;
}

} // namespace heddle::explain
