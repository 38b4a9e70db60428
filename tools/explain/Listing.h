// The files that a report points into, and the diagnostics about them. All is
// copied at once, since a compilation that fails takes its sources with it.

#ifndef HEDDLE_TOOLS_EXPLAIN_LISTING_H
#define HEDDLE_TOOLS_EXPLAIN_LISTING_H

#include "interpreter/Sources.h"
#include "tools/explain/Text.h"

namespace heddle::explain {

class Listing {
public:
  /// A `Place`, or null. Its file is listed from here on, with its text if
  /// `sources` has that.
  llvm::json::Value getPlace(mlir::Location location,
                             interpreter::Sources &sources);

  void add(const mlir::Diagnostic &diagnostic, interpreter::Sources &sources);
  /// An error that has no place.
  void addError(llvm::StringRef message);

  /// Null if there is none, or if it has no place.
  llvm::json::Value getPlaceOfFirstError() const;

  void addTo(llvm::json::Object &report) const;

private:
  llvm::StringMap<size_t> positions;
  llvm::json::Array files, diagnostics;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_LISTING_H
