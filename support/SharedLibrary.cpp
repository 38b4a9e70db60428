// Loads libraries with the dynamic linker.

#include "support/SharedLibrary.h"

#include "support/Message.h"

#include <cstdlib>
#include <dlfcn.h>
#include <unistd.h>

namespace heddle::runtime {

static std::string getVariable(const char *name) {
  const char *value = name ? std::getenv(name) : nullptr;
  return value ? value : "";
}

/// In the order in which they are tried. A bare name is for the dynamic linker.
static std::vector<std::string> listPaths(const std::vector<std::string> &files,
                                          InstallRoot root) {
  std::vector<std::string> paths, named;
  auto add = [&](const std::string &path) {
    if (access(path.c_str(), F_OK) == 0)
      paths.push_back(path);
  };
  std::istringstream searchPath(getVariable("LD_LIBRARY_PATH"));
  for (std::string folder; std::getline(searchPath, folder, ':');)
    if (!folder.empty())
      named.push_back(folder);
  std::string namedRoot = getVariable(root.variable);
  if (!namedRoot.empty())
    named.insert(named.end(), {namedRoot + "/lib64", namedRoot + "/lib"});
  for (const std::string &folder : named)
    for (const std::string &file : files)
      add(concat(folder, "/", file));

  for (const std::string &file : files) {
    paths.push_back(file);
    if (root.usual && namedRoot.empty())
      for (const char *folder : {"/lib64/", "/lib/"})
        add(concat(root.usual, folder, file));
  }
  return paths;
}

SharedLibrary::SharedLibrary(std::string description,
                             const std::vector<std::string> &files,
                             InstallRoot root)
    : description(std::move(description)) {
  for (const std::string &file : files)
    if (!handle)
      handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  std::string reason;
  for (const std::string &path : listPaths(files, root)) {
    if (!handle)
      handle = dlopen(path.c_str(), RTLD_LAZY);
    if (!handle && reason.empty())
      reason = dlerror();
  }
  if (!handle)
    fail("cannot load ", this->description, " (", reason,
         "); install it, or add its folder to LD_LIBRARY_PATH");
}

void *SharedLibrary::find(const char *name) const {
  void *symbol = dlsym(handle, name);
  if (!symbol)
    fail(description, " has no ", name, "; install a newer one");
  return symbol;
}

} // namespace heddle::runtime
