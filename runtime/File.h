// Whole files. Each function throws an `Error` with the path and the reason.

#ifndef HEDDLE_RUNTIME_FILE_H
#define HEDDLE_RUNTIME_FILE_H

#include <filesystem>
#include <string>

namespace heddle::runtime {

std::string readFile(const std::filesystem::path &path);

/// A regular file is replaced whole or not at all.
void writeFile(const std::filesystem::path &path, std::string_view contents);

/// Also creates those above it. One that exists is left as it is.
void createFolder(const std::filesystem::path &folder);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_FILE_H
