// Calling a library that is found at run time, with the types of its own
// header:
//
//     HEDDLE_SYMBOL(driver, cuMemAlloc)(&address, bytes);
//
// The name is looked up after macro expansion, so a header that redirects
// `cuMemAlloc` to `cuMemAlloc_v2` gets the function that it describes.

#ifndef HEDDLE_RUNTIME_SHAREDLIBRARY_H
#define HEDDLE_RUNTIME_SHAREDLIBRARY_H

#include <string>
#include <vector>

namespace heddle::runtime {

/// It is never unloaded: GPU drivers do not survive that.
class SharedLibrary {
public:
  /// Loads the first of `files` that the dynamic linker finds, or else that
  /// lies in the `lib64` or `lib` of `root`. Throws if there is none.
  SharedLibrary(std::string description, const std::vector<std::string> &files,
                const std::string &root = "");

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

/// The folder that the environment variable names, or else the usual one.
std::string getInstallRoot(const char *variable, const char *usual);

} // namespace heddle::runtime

#define HEDDLE_SYMBOL_NAME(name) #name
#define HEDDLE_SYMBOL(library, name)                                           \
  (library).get<decltype(name)>(HEDDLE_SYMBOL_NAME(name))

#endif // HEDDLE_RUNTIME_SHAREDLIBRARY_H
