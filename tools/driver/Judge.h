// Runs a scheduled function on the CPU, and compares it with the unscheduled
// one.
//
// A small problem has a bound for each element. A large one has bounds only for
// samples, and a wrong tile could lie between them. So there the unscheduled
// function runs on the CPU too, and the samples include the elements at which
// the two differ most. Both are fast, since their products are sparse.
//
// A function with no reduction also runs on extreme values. One with no
// reference must give just what the unscheduled function gives on the CPU.

#ifndef HEDDLE_TOOLS_DRIVER_JUDGE_H
#define HEDDLE_TOOLS_DRIVER_JUDGE_H

#include "gpu/Compiler.h"
#include "tools/driver/Problems.h"

namespace heddle::driver {

struct Verdict {
  enum class Kind {
    Right,
    Wrong,
    /// The bounds say little, or the problem is too large to run.
    Unknown,
    /// A diagnostic has said why.
    CannotRun,
  };

  Kind kind;
  /// What the comparison found.
  std::string text = {};
};

class Judge {
public:
  /// The reference is that of `unscheduled`, which must outlive the judge.
  Judge(mlir::func::FuncOp unscheduled,
        std::unique_ptr<reference::Reference> reference,
        std::vector<Problem> problems);

  /// For a function whose inputs nobody has given. Null, and no diagnostic, if
  /// it takes no inputs that could be found.
  static std::unique_ptr<Judge> create(mlir::func::FuncOp unscheduled);

  Verdict examine(mlir::func::FuncOp scheduled);

  bool hasReference() const { return reference != nullptr; }
  /// Without the extreme one.
  std::span<const Problem> getProblems() const {
    return std::span(problems).first(ordinaryCount);
  }
  /// For a problem, by its position. Throws as `Reference::expect` does.
  const reference::Expectation &getExpectation(size_t position);
  /// Whether `examine` takes a second or more.
  bool isSlow() const;

private:
  bool isAffordable(const Problem &problem, mlir::func::FuncOp scheduled) const;
  /// Null if the unscheduled function cannot run.
  const std::vector<runtime::Array> *getBaseline(size_t position);
  Verdict compare(size_t position, std::span<const runtime::Array> found);
  Verdict compareExactly(size_t position,
                         std::span<const runtime::Array> found);
  /// Whether the unscheduled function is within its own bounds. Extreme values
  /// may make it undefined.
  bool isDefined(size_t position);

  mlir::func::FuncOp unscheduled;
  std::unique_ptr<reference::Reference> reference;
  std::vector<Problem> problems;
  size_t ordinaryCount;
  /// What the reference allows: see `reference::Options`.
  Losses losses;
  std::map<size_t, reference::Expectation> expectations;
  std::map<size_t, std::optional<std::vector<runtime::Array>>> baselines;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_JUDGE_H
