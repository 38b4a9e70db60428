// Loads libraries with the dynamic linker.

#include "runtime/SharedLibrary.h"

#include "runtime/Message.h"

#include <cstdlib>
#include <dlfcn.h>

namespace heddle::runtime {

SharedLibrary::SharedLibrary(std::string description,
                             const std::vector<std::string> &files,
                             const std::string &root)
    : description(std::move(description)) {
  std::vector<std::string> folders = {""};
  if (!root.empty())
    folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  // One that the program has loaded already comes before any other version.
  for (const std::string &file : files)
    if (!handle)
      handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  std::string reason;
  for (const std::string &folder : folders)
    for (const std::string &file : files) {
      if (!handle)
        handle = dlopen((folder + file).c_str(), RTLD_LAZY);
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

std::string getInstallRoot(const char *variable, const char *usual) {
  const char *value = std::getenv(variable);
  return value && *value ? value : usual;
}

} // namespace heddle::runtime
