// How a manifest's buffers and sizes look to a caller in C.

#ifndef HEDDLE_RUNTIME_EMBED_INTERFACE_H
#define HEDDLE_RUNTIME_EMBED_INTERFACE_H

#include "runtime/bundle/Manifest.h"

namespace heddle::embed {

struct Interface {
  explicit Interface(const runtime::Manifest &manifest);

  /// The struct of the sizes, after an empty line; nothing if there are none.
  std::string printSizesType() const;
  /// A table of the arguments, as a comment.
  std::string describeArguments() const;
  /// Declarators, with no semicolon.
  std::string declareWorkspaceSize() const;
  std::string declareLaunch() const;

  const runtime::Manifest &manifest;
  /// What each exported name starts with.
  std::string prefix;
  bool isAmd;
  /// The tag of the struct that the platform's streams point to.
  std::string stream;
  /// The buffers that a caller passes: the function's arguments, then its
  /// results.
  std::vector<int> arguments;

  /// A name that the caller gives a value, and where it is first used.
  struct Size {
    std::string name, meaning;
  };
  std::vector<Size> sizes;
};

} // namespace heddle::embed

#endif // HEDDLE_RUNTIME_EMBED_INTERFACE_H
