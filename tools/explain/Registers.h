// What a vendor's assembler has said about a kernel's registers.

#ifndef HEDDLE_TOOLS_EXPLAIN_REGISTERS_H
#define HEDDLE_TOOLS_EXPLAIN_REGISTERS_H

#include <cstdint>
#include <optional>
#include <string>

namespace heddle::explain {

/// For each thread.
struct Registers {
  int64_t count, spilledBytes;
};

/// From `GeneratedCode::report`, which may be empty.
std::optional<Registers> findRegisters(const std::string &report,
                                       const std::string &kernel);

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_REGISTERS_H
