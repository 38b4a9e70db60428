// The launcher's tables, as static data in C.

#ifndef HEDDLE_RUNTIME_EMBED_TABLES_H
#define HEDDLE_RUNTIME_EMBED_TABLES_H

#include "runtime/launch/LaunchTables.h"

namespace heddle::embed {

/// One of the bundle's files, as an array.
struct File {
  /// A declarator, with no semicolon.
  std::string declare() const;

  std::string variable;
  std::string_view contents;
  bool isText = false;
};

/// Defines the `Function` that parts/Source.c.in calls `compiled`. Declares the
/// files that it points to, and adds them to `files`.
std::string printTables(const runtime::LaunchTables &tables,
                        const runtime::Bundle &bundle,
                        std::vector<File> &files);

} // namespace heddle::embed

#endif // HEDDLE_RUNTIME_EMBED_TABLES_H
