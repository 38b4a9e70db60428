// Reads and writes whole files.

#include "support/File.h"

#include "support/Message.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <memory>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle::runtime {

namespace fs = std::filesystem;

std::string readFile(const fs::path &path) {
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(
      std::fopen(path.c_str(), "rb"), std::fclose);
  std::string contents;
  // Only a regular file has a size. A large one is then not copied as it grows.
  std::error_code hasNoSize;
  if (uintmax_t size = fs::file_size(path, hasNoSize); !hasNoSize)
    contents.reserve(size);
  char chunk[1 << 16];
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    contents.append(chunk, std::fread(chunk, 1, sizeof chunk, file.get()));
  if (!file || std::ferror(file.get()))
    fail("cannot read ", path.string(), ": ", std::strerror(errno));
  return contents;
}

namespace {

constexpr std::array kInterrupts = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// A process has one set of handlers, so one `Drafts` lives at a time.
std::mutex handlersInUse;
std::array<struct sigaction, kInterrupts.size()> oldHandlers;
volatile std::sig_atomic_t deferred;

[[noreturn]] void failToWrite(const fs::path &path) {
  fail("cannot write ", path.string(), ": ", std::strerror(errno));
}

void stopIfInterrupted() {
  if (deferred)
    fail("interrupted");
}

void writeThrough(const fs::path &file, const fs::path &name,
                  const Writer &write) {
  // A draft is empty, and the shell has emptied its own file if it was to.
  std::ofstream out(file, std::ios::binary | std::ios::app);
  if (out)
    write(out);
  out.close();
  if (!out)
    failToWrite(name);
}

/// What a link leads to, even if nothing is there yet.
fs::path followLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, error); ++i)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

} // namespace

Drafts::Drafts() {
  handlersInUse.lock();
  deferred = 0;
  struct sigaction defer = {};
  defer.sa_handler = [](int signal) { deferred = signal; };
  for (size_t i = 0; i < kInterrupts.size(); ++i)
    if (sigaction(kInterrupts[i], nullptr, &oldHandlers[i]) == 0 &&
        oldHandlers[i].sa_handler != SIG_IGN)
      sigaction(kInterrupts[i], &defer, nullptr);
}

Drafts::~Drafts() {
  std::error_code ignored;
  for (const Draft &draft : drafts)
    fs::remove(draft.path, ignored);
  for (const fs::path &folder : newFolders)
    fs::remove(folder, ignored);
  for (size_t i = 0; i < kInterrupts.size(); ++i)
    sigaction(kInterrupts[i], &oldHandlers[i], nullptr);
  int signal = deferred;
  handlersInUse.unlock();
  if (signal)
    std::raise(signal);
}

void Drafts::addFolder(const fs::path &folder) {
  std::error_code ignored;
  for (fs::path each = fs::absolute(folder, ignored);
       each.has_relative_path() &&
       !fs::exists(fs::symlink_status(each, ignored));
       each = each.parent_path())
    newFolders.push_back(each);
  createFolder(folder);
}

void Drafts::add(const fs::path &path, const Writer &write) {
  stopIfInterrupted();
  struct stat old = {};
  bool replaces = stat(path.c_str(), &old) == 0;
  fs::path place = followLinks(path);
  // /dev/stdout leads to the name of a file that the shell holds open.
  if (replaces &&
      (!S_ISREG(old.st_mode) || path.string().starts_with("/dev/std") ||
       path.string().starts_with("/dev/fd/")))
    return writeThrough(path, path, write);
  if (replaces && access(path.c_str(), W_OK) != 0)
    failToWrite(path);

  fs::path draft =
      place.parent_path() / concat(kPrefix, getpid(), "-", drafts.size());
  unlink(draft.c_str());
  int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  replaces ? 0600 : 0666);
  if (file < 0)
    failToWrite(path);
  close(file);
  drafts.push_back({draft, place});
  writeThrough(draft, path, write);
  if (!replaces)
    return;
  // Only root may give a file away, and anyone may keep their own.
  std::ignore = chown(draft.c_str(), old.st_uid, old.st_gid);
  if (chmod(draft.c_str(), old.st_mode & ALLPERMS) != 0)
    failToWrite(path);
}

void Drafts::add(const fs::path &path, std::string_view contents) {
  add(path, [&](std::ostream &out) { out << contents; });
}

void Drafts::commit() {
  stopIfInterrupted();
  for (const Draft &draft : drafts)
    if (std::rename(draft.path.c_str(), draft.place.c_str()) != 0)
      failToWrite(draft.place);
  drafts.clear();
  newFolders.clear();
}

void writeFile(const fs::path &path, std::string_view contents) {
  Drafts drafts;
  drafts.add(path, contents);
  drafts.commit();
}

void createFolder(const fs::path &folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create ", folder.string(), ": ", error.message());
}

} // namespace heddle::runtime
