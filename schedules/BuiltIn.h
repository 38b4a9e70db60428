// The scripts that are built into the compiler.

#ifndef HEDDLE_SCHEDULES_BUILTIN_H
#define HEDDLE_SCHEDULES_BUILTIN_H

#include <optional>
#include <string_view>
#include <vector>

namespace heddle::schedules {

struct File {
  /// From the top of the repository.
  std::string_view path;
  /// A zero byte follows it.
  std::string_view text;
};

std::vector<File> getFiles();

/// `library/*.mlir`, in the order of their names.
std::vector<File> getLibrary();

/// `defaults/<target>.mlir`, if there is one.
std::optional<File> getDefault(std::string_view target);

/// `tunable/<target>.mlir`, if there is one.
std::optional<File> getTunable(std::string_view target);

} // namespace heddle::schedules

#endif // HEDDLE_SCHEDULES_BUILTIN_H
