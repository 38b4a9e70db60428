// The text of `manifest.json`. docs/bundles.md describes it.

#ifndef HEDDLE_RUNTIME_BUNDLE_MANIFESTJSON_H
#define HEDDLE_RUNTIME_BUNDLE_MANIFESTJSON_H

#include "runtime/bundle/Manifest.h"

namespace heddle::runtime {

/// The same manifest gives the same bytes. Throws if it is not valid.
std::string printManifest(const Manifest &manifest);

/// Throws on a damaged manifest, and on a format that is not this one.
Manifest parseManifest(std::string_view text);

/// What it takes to name a bundle's files.
struct ManifestOutline {
  std::string name, target;
  /// Positions among the buffers.
  std::vector<int> constants;
};

/// Of a manifest of any version, even one that `parseManifest` refuses.
std::optional<ManifestOutline> peekManifest(std::string_view text);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_BUNDLE_MANIFESTJSON_H
