#include "schedules/BuiltIn.h"

#include <string>

namespace heddle::schedules {

std::vector<File> getFiles() {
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

static std::optional<File> find(const std::string &folder,
                                std::string_view target) {
  for (const File &file : getFiles())
    if (file.path == folder + std::string(target) + ".mlir")
      return file;
  return std::nullopt;
}

std::optional<File> getDefault(std::string_view target) {
  return find("schedules/defaults/", target);
}

std::optional<File> getTunable(std::string_view target) {
  return find("schedules/tunable/", target);
}

} // namespace heddle::schedules
