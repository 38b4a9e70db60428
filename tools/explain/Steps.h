// A record of each step that runs, with the payload and the handles around it.
//
// A matcher runs on every op of the payload, so its steps get no records of
// their own. They are tallied on the step that called the matcher: how often
// each was tried, and how often it passed.

#ifndef HEDDLE_TOOLS_EXPLAIN_STEPS_H
#define HEDDLE_TOOLS_EXPLAIN_STEPS_H

#include "tools/explain/Handles.h"
#include "tools/explain/Listing.h"

namespace heddle::explain {

/// It may outlive the compilation, which must be there only while steps run.
class StepRecorder : public interpreter::StepObserver {
public:
  StepRecorder(mlir::ModuleOp payload, interpreter::Sources &sources,
               Listing &listing);

  mlir::LogicalResult beforeStep(const interpreter::Step &step) override;
  mlir::LogicalResult afterStep(const interpreter::Step &step) override;

  /// The schedule has ended with an error at this place. A step that a guard
  /// refused has not begun, and gets its record here.
  void noteFailure(llvm::json::Value place);

  void addTo(llvm::json::Object &report) const;

private:
  struct Tally {
    llvm::json::Object entry;
    int64_t tried = 0, passed = 0;
  };
  struct Record {
    mlir::Operation *op;
    llvm::json::Object entry;
    /// By the steps that lead to the matcher's, and that step.
    std::map<std::vector<mlir::Operation *>, size_t> positions = {};
    std::vector<Tally> tallies = {};
  };

  llvm::json::Object describe(const interpreter::Step &step);
  Tally &getTally(const interpreter::Step &step);
  /// Forgets the running steps that are not among these.
  void unwindTo(llvm::ArrayRef<mlir::Operation *> callers);

  mlir::ModuleOp payload;
  interpreter::Sources &sources;
  Listing &listing;
  Payloads payloads;
  Handles handles;
  std::vector<Record> records;
  /// Positions in `records`, outermost first.
  std::vector<size_t> running;
  /// As the last step to begin or end found or left them.
  llvm::json::Value lastPayload = nullptr;
  llvm::json::Array lastHandles;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_STEPS_H
