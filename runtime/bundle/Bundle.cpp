// Reads and writes a bundle's folder.

#include "runtime/bundle/Bundle.h"

#include "runtime/bundle/Image.h"
#include "runtime/bundle/ManifestJson.h"
#include "support/File.h"
#include "support/Message.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace heddle::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestFile = "manifest.json";
constexpr std::string_view kCodeExtensions[] = {"ptx", "cubin", "hsaco"};

std::string getConstantFile(const std::string &name, int buffer) {
  return concat(name, ".constant", buffer, ".bin");
}

/// The files that a manifest of any version calls for, or none if the text is
/// no manifest.
std::set<std::string> listFiles(const std::string &manifestText) {
  std::optional<ManifestOutline> manifest = peekManifest(manifestText);
  if (!manifest)
    return {};
  const std::string &name = manifest->name;
  std::set<std::string> files = {std::string(kManifestFile), name + ".h",
                                 name + ".c"};
  for (std::string_view extension : kCodeExtensions)
    if ((extension == "hsaco") == manifest->target.starts_with("gfx"))
      files.insert(concat(name, ".", extension));
  for (int buffer : manifest->constants)
    files.insert(getConstantFile(name, buffer));
  return files;
}

/// Drivers take code without its length, and would read past the end.
bool isTruncatedElf(const std::string &code) {
  Elf64_Ehdr header;
  if (!code.starts_with(ELFMAG))
    return false;
  if (code.size() < sizeof header)
    return true;
  std::memcpy(&header, code.data(), sizeof header);
  auto isCut = [&](uint64_t offset, uint64_t count, uint64_t entryBytes) {
    return offset > code.size() || count * entryBytes > code.size() - offset;
  };
  return isCut(header.e_shoff, header.e_shnum, header.e_shentsize) ||
         isCut(header.e_phoff, header.e_phnum, header.e_phentsize);
}

/// Throws unless the bundle has all that its manifest calls for.
void checkContents(const Bundle &bundle) {
  const Manifest &manifest = bundle.manifest;
  if (bundle.code.empty() &&
      std::ranges::any_of(manifest.variants, [](const Variant &variant) {
        return !variant.kernels.empty();
      }))
    fail("it has no code: there is no ", manifest.name,
         ".ptx, .cubin or .hsaco");
  for (const auto &[extension, code] : bundle.code) {
    if (!std::ranges::count(kCodeExtensions, extension))
      throw std::logic_error("unknown kind of code: " + extension);
    if (code.empty() || isTruncatedElf(code))
      fail(manifest.name, ".", extension, " is cut short");
  }
  for (int i = 0; i < std::ssize(manifest.buffers); ++i) {
    if (manifest.buffers[i].role != Buffer::Role::Constant)
      continue;
    int64_t needed = ImageLayout(manifest.buffers[i], {}).bytes;
    auto constant = bundle.constants.find(i);
    if (constant == bundle.constants.end() ||
        std::ssize(constant->second) != needed)
      fail(getConstantFile(manifest.name, i), " must hold the ", needed,
           " bytes of '", manifest.buffers[i].name, "'");
  }
}

/// What the folder holds. Throws unless that is a bundle, or nothing.
std::set<std::string> listReplaceable(const fs::path &folder) {
  std::set<std::string> named, found;
  if (fs::is_regular_file(folder / kManifestFile))
    named = listFiles(readFile(folder / kManifestFile));
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    std::string file = entry.path().filename();
    // A new file system has this folder.
    if (file == "lost+found")
      continue;
    // A draft is of a writer that was killed.
    if (entry.is_directory() ||
        (!named.contains(file) && !file.starts_with(Drafts::kPrefix)))
      fail("it holds '", file,
           "', which is not part of a bundle; choose a new or empty folder");
    found.insert(file);
  }
  return found;
}

/// Keeps others from reading or writing a bundle while it is replaced.
struct FolderLock {
  FolderLock(const fs::path &folder, int operation)
      : descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    flock(descriptor, operation);
  }
  FolderLock(const FolderLock &) = delete;
  ~FolderLock() { close(descriptor); }

  int descriptor;
};

} // namespace

Bundle readBundle(const fs::path &folder) try {
  if (!fs::exists(folder))
    fail("there is no such folder");
  if (!fs::is_regular_file(folder / kManifestFile))
    fail("a bundle is a folder with a ", kManifestFile,
         "; `heddle compile` writes one");

  FolderLock lock(folder, LOCK_SH);
  Bundle bundle;
  std::string text = readFile(folder / kManifestFile);
  try {
    bundle.manifest = parseManifest(text);
  } catch (const Error &error) {
    fail(kManifestFile, ": ", error.what());
  }
  const std::string &name = bundle.manifest.name;
  for (std::string_view extension : kCodeExtensions)
    if (fs::path file = folder / concat(name, ".", extension); fs::exists(file))
      bundle.code.emplace(extension, readFile(file));
  for (int i = 0; i < std::ssize(bundle.manifest.buffers); ++i)
    if (bundle.manifest.buffers[i].role == Buffer::Role::Constant)
      bundle.constants[i] = readFile(folder / getConstantFile(name, i));
  checkContents(bundle);
  return bundle;
} catch (const std::runtime_error &error) {
  fail("cannot read the bundle ", folder.string(), ": ", error.what());
}

void writeBundle(const Bundle &bundle, const fs::path &folder,
                 const std::map<std::string, Writer> &sources) try {
  std::string manifest = printManifest(bundle.manifest);
  checkContents(bundle);

  if (fs::exists(folder) && !fs::is_directory(folder))
    fail("it is a file, and a bundle is a folder; choose another path");

  Drafts drafts;
  drafts.addFolder(folder);
  FolderLock lock(folder, LOCK_EX);
  std::set<std::string> old = listReplaceable(folder);
  auto add = [&](const std::string &file, const auto &contents) {
    drafts.add(folder / file, contents);
    old.erase(file);
  };
  const std::string &name = bundle.manifest.name;
  for (const auto &[extension, code] : bundle.code)
    add(concat(name, ".", extension), code);
  for (const auto &[extension, write] : sources)
    add(concat(name, ".", extension), write);
  for (const auto &[buffer, contents] : bundle.constants)
    add(getConstantFile(name, buffer), contents);
  add(std::string(kManifestFile), manifest);
  drafts.commit();
  for (const std::string &file : old)
    fs::remove(folder / file);
} catch (const std::runtime_error &error) {
  fail("cannot write a bundle to ", folder.string(), ": ", error.what());
}

} // namespace heddle::runtime
