#include "schedules/BuiltIn.h"

#include <string>

namespace heddle::schedules {

static std::vector<File> getFiles() {
  return {
#include "schedules/BuiltIn.inc"
  };
}

std::vector<File> getLibrary() {
  std::vector<File> files = getFiles();
  std::erase_if(files, [](const File &file) {
    return !file.path.starts_with("schedules/library/");
  });
  return files;
}

std::optional<File> getDefault(std::string_view target) {
  for (const File &file : getFiles())
    if (file.path == "schedules/defaults/" + std::string(target) + ".mlir")
      return file;
  return std::nullopt;
}

} // namespace heddle::schedules
