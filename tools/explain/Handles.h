// What each handle in a step's scope holds, or which step has consumed it.
//
// Upstream keeps its list of dead handles to itself, and must not be asked what
// one holds. So the same rule is followed here: consuming a handle also kills
// those that point to the same ops, or into them.

#ifndef HEDDLE_TOOLS_EXPLAIN_HANDLES_H
#define HEDDLE_TOOLS_EXPLAIN_HANDLES_H

#include "interpreter/Interpreter.h"
#include "interpreter/Sources.h"
#include "tools/explain/Payloads.h"

namespace heddle::explain {

class Handles {
public:
  Handles(const interpreter::Sources &sources, const Payloads &payloads)
      : sources(sources), payloads(payloads) {}

  /// The step is about to run. Returns a `Handle` for each in its scope.
  llvm::json::Array enter(const interpreter::Step &step, int64_t number);
  /// The same once it has run, with its results.
  llvm::json::Array leave(const interpreter::Step &step);

  /// The `Handle`s of a matcher's step, which are all alive.
  llvm::json::Array describeOperands(const interpreter::Step &step) const;

private:
  struct Death {
    int64_t step;
    /// The handle that was consumed, which may be this one.
    mlir::Value cause;
  };

  llvm::json::Value describe(const interpreter::Step &step,
                             mlir::Value handle) const;
  std::string getName(mlir::Value handle) const;
  /// The ops that it holds, or that hold its values.
  llvm::SmallVector<mlir::Operation *> getOps(const interpreter::Step &step,
                                              mlir::Value handle) const;

  const interpreter::Sources &sources;
  const Payloads &payloads;
  llvm::DenseMap<mlir::Value, Death> deaths;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_HANDLES_H
