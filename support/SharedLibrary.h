// Calling a library that is found at run time, with the types of its own
// header:
//
//     HEDDLE_SYMBOL(driver, cuMemAlloc)(&address, bytes);
//
// The name is looked up after macro expansion, so a header that redirects
// `cuMemAlloc` to `cuMemAlloc_v2` gets the function that it describes.

#ifndef HEDDLE_SUPPORT_SHAREDLIBRARY_H
#define HEDDLE_SUPPORT_SHAREDLIBRARY_H

#include <string>
#include <vector>

namespace heddle::runtime {

/// Where a toolkit lies: in the folder that the environment variable names, or
/// in the usual one.
struct InstallRoot {
  const char *variable = nullptr, *usual = nullptr;
};

/// It is never unloaded: GPU drivers do not survive that.
class SharedLibrary {
public:
  /// `files` are its versions, from the newest. One that is loaded already
  /// comes first. Next is one in a folder that the user names, by
  /// LD_LIBRARY_PATH or the root's variable. Last is the newest of the system's
  /// and the usual root's. Throws if there is none.
  SharedLibrary(std::string description, const std::vector<std::string> &files,
                InstallRoot root = {});

  /// Throws if the library is too old to have it.
  template <typename Function>
  Function *get(const char *name) const {
    return reinterpret_cast<Function *>(find(name));
  }

private:
  void *find(const char *name) const;

  std::string description;
  void *handle = nullptr;
};

} // namespace heddle::runtime

#define HEDDLE_SYMBOL_NAME(name) #name
#define HEDDLE_SYMBOL(library, name)                                           \
  (library).get<decltype(name)>(HEDDLE_SYMBOL_NAME(name))

#endif // HEDDLE_SUPPORT_SHAREDLIBRARY_H
