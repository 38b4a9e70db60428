// The text of `manifest.json`. docs/bundles.md describes it.

#ifndef HEDDLE_RUNTIME_MANIFESTJSON_H
#define HEDDLE_RUNTIME_MANIFESTJSON_H

#include "runtime/Manifest.h"

namespace heddle::runtime {

/// The same manifest gives the same bytes. Throws if it is not valid.
std::string printManifest(const Manifest &manifest);

/// Throws on a damaged manifest, and on a format that is not this one.
Manifest parseManifest(std::string_view text);

/// The function's name, if `text` is a manifest of any version, valid or not.
std::optional<std::string> peekFunctionName(std::string_view text);

} // namespace heddle::runtime

#endif // HEDDLE_RUNTIME_MANIFESTJSON_H
