// Reads and writes a bundle's folder.

#include "runtime/Bundle.h"

#include "runtime/File.h"
#include "runtime/Image.h"
#include "runtime/ManifestJson.h"
#include "runtime/Message.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <elf.h>
#include <fcntl.h>

namespace heddle::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestFile = "manifest.json";
constexpr std::string_view kCodeExtensions[] = {"ptx", "cubin", "hsaco"};

std::string getConstantFile(const std::string &name, int buffer) {
  return concat(name, ".constant", buffer, ".bin");
}

bool isBundleFile(const std::string &file, const std::string &name) {
  for (std::string_view extension : kCodeExtensions)
    if (file == concat(name, ".", extension))
      return true;
  return file == kManifestFile || file == name + ".h" || file == name + ".c" ||
         (file.starts_with(name + ".constant") && file.ends_with(".bin"));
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

/// Throws unless replacing the folder would lose nothing but a bundle.
void checkReplaceable(const fs::path &folder) {
  if (!fs::is_directory(folder))
    fail("it is a file, and a bundle is a folder; choose another path");
  if (fs::equivalent(folder, fs::current_path()))
    fail("it is the working directory; name a folder inside it");
  std::optional<std::string> name;
  if (fs::is_regular_file(folder / kManifestFile))
    name = peekFunctionName(readFile(folder / kManifestFile));
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    std::string file = entry.path().filename();
    if (!name || entry.is_directory() || !isBundleFile(file, *name))
      fail("it holds '", file,
           "', which is not part of a bundle; choose a new or empty folder");
  }
}

/// A new folder that is removed, with all in it, at the end of the scope.
struct TemporaryFolder {
  explicit TemporaryFolder(const fs::path &parent) {
    std::string pattern = parent / ".heddle-XXXXXX";
    if (!mkdtemp(pattern.data()))
      fail(std::strerror(errno));
    path = pattern;
  }
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

/// Puts `draft` in the place of `folder`, and leaves the old one near `draft`.
void replaceFolder(const fs::path &draft, const fs::path &folder) {
  if (renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, folder.c_str(),
                RENAME_EXCHANGE) == 0)
    return;
  // Not every file system can exchange.
  fs::path old = draft.parent_path() / "old";
  fs::rename(folder, old);
  try {
    fs::rename(draft, folder);
  } catch (const fs::filesystem_error &) {
    fs::rename(old, folder);
    throw;
  }
}

} // namespace

Bundle readBundle(const fs::path &folder) try {
  if (!fs::exists(folder))
    fail("there is no such folder");
  if (!fs::is_regular_file(folder / kManifestFile))
    fail("a bundle is a folder with a ", kManifestFile,
         "; `heddle compile` writes one");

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
                 const std::map<std::string, std::string> &sources) try {
  std::string manifest = printManifest(bundle.manifest);
  checkContents(bundle);

  fs::path place = fs::weakly_canonical(fs::absolute(folder));
  if (!place.has_filename())
    place = place.parent_path();
  bool replaces = fs::exists(place);
  if (replaces)
    checkReplaceable(place);

  fs::create_directories(place.parent_path());
  TemporaryFolder temporary(place.parent_path());
  fs::path draft = temporary.path / "new";
  fs::create_directory(draft);
  const std::string &name = bundle.manifest.name;
  writeFile(draft / kManifestFile, manifest);
  for (const auto *files : {&bundle.code, &sources})
    for (const auto &[extension, contents] : *files)
      writeFile(draft / concat(name, ".", extension), contents);
  for (const auto &[buffer, contents] : bundle.constants)
    writeFile(draft / getConstantFile(name, buffer), contents);

  if (replaces)
    replaceFolder(draft, place);
  else
    fs::rename(draft, place);
} catch (const std::runtime_error &error) {
  fail("cannot write a bundle to ", folder.string(), ": ", error.what());
}

} // namespace heddle::runtime
