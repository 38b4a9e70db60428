// A compiled function, and the folder that stores it.

#ifndef HEDDLE_RUNTIME_BUNDLE_BUNDLE_H
#define HEDDLE_RUNTIME_BUNDLE_BUNDLE_H

#include "runtime/bundle/Manifest.h"
#include "support/File.h"

namespace heddle::runtime {

struct Bundle {
  Manifest manifest;
  /// The contents of `NAME.ptx`, `NAME.cubin` or `NAME.hsaco`, by extension.
  std::map<std::string, std::string> code;
  /// The contents of each `Constant` buffer, by its position.
  std::map<int, std::string> constants;
};

/// Throws if the folder is not a whole bundle of a known format.
Bundle readBundle(const std::filesystem::path &folder);

/// Writes the bundle whole or not at all. Replaces a bundle or an empty folder,
/// and throws rather than replace anything else. `sources` write
/// `NAME.h` and `NAME.c`, by extension, if the bundle is to hold them.
void writeBundle(const Bundle &bundle, const std::filesystem::path &folder,
                 const std::map<std::string, Writer> &sources = {});

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_BUNDLE_H
