// The payload's text, as it was between steps. Most steps change few lines, so
// each line is kept once, and a version is a list of their numbers.

#ifndef HEDDLE_TOOLS_EXPLAIN_PAYLOADS_H
#define HEDDLE_TOOLS_EXPLAIN_PAYLOADS_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace heddle::explain {

class Payloads {
public:
  /// The number of the present version, which is new if the payload has
  /// changed. Null once the versions would make the page too large.
  llvm::json::Value update(mlir::ModuleOp payload);

  /// As of the last update. What a dead handle points to is not there.
  bool contains(mlir::Operation *op) const { return ops.contains(op); }
  bool contains(mlir::Value value) const { return values.contains(value); }
  /// From 1, or 0 if it is not known.
  unsigned getLine(mlir::Operation *op) const {
    return places.lookup(op).first;
  }

  void addTo(llvm::json::Object &report) const;

private:
  void print(mlir::ModuleOp payload);

  std::optional<mlir::OperationFingerPrint> fingerprint;
  llvm::DenseSet<mlir::Operation *> ops;
  llvm::DenseSet<mlir::Value> values;
  mlir::AsmState::LocationMap places;

  llvm::StringMap<int64_t> numbers;
  llvm::json::Array lines;
  std::vector<std::vector<int64_t>> versions;
  int64_t linesLeft = 1'000'000;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_PAYLOADS_H
