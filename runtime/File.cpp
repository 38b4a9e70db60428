// Reads and writes whole files.

#include "runtime/File.h"

#include "runtime/Message.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <unistd.h>

namespace heddle::runtime {

namespace fs = std::filesystem;

/// Returns 0, or the reason as an `errno`.
static int writeInPlace(const fs::path &path, std::string_view contents) {
  std::FILE *file = std::fopen(path.c_str(), "wb");
  if (!file)
    return errno;
  size_t written = std::fwrite(contents.data(), 1, contents.size(), file);
  int error = written == contents.size() ? 0 : errno;
  return std::fclose(file) == 0 ? error : errno;
}

std::string readFile(const fs::path &path) {
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(
      std::fopen(path.c_str(), "rb"), std::fclose);
  std::string contents;
  char chunk[1 << 16];
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    contents.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
  if (!file || std::ferror(file.get()))
    fail("cannot read ", path.string(), ": ", std::strerror(errno));
  return contents;
}

void writeFile(const fs::path &path, std::string_view contents) {
  std::error_code ignored;
  fs::file_status status = fs::symlink_status(path, ignored);
  int error = 0;
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // A link, a pipe or a device has to stay what it is.
    error = writeInPlace(path, contents);
  } else {
    fs::path draft = path.parent_path() / concat(".heddle-draft-", getpid());
    error = writeInPlace(draft, contents);
    if (!error && std::rename(draft.c_str(), path.c_str()) != 0)
      error = errno;
    fs::remove(draft, ignored);
  }
  if (error)
    fail("cannot write ", path.string(), ": ", std::strerror(error));
}

void createFolder(const fs::path &folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create ", folder.string(), ": ", error.message());
}

} // namespace heddle::runtime
