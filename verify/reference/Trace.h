// Runs a function on lazy tensors.
//
// Scalars, loops and assertions run at once. An op on tensors only records how
// its elements follow from those of its operands, and a write to a buffer gives
// the buffer new contents, so a trace takes the same time at any size.

#ifndef HEDDLE_VERIFY_REFERENCE_TRACE_H
#define HEDDLE_VERIFY_REFERENCE_TRACE_H

#include "verify/reference/StructuredOp.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::reference {

/// Fails with a diagnostic at the first op of the module that `trace` cannot
/// run.
mlir::LogicalResult verifyTraceable(mlir::ModuleOp module);

/// Gives a tensor or a buffer other contents, from here on.
using Rebind = llvm::function_ref<void(mlir::Value, const LazyTensor &)>;

/// Is called after each op that is run.
using Observer = llvm::function_ref<void(mlir::Operation *, Lookup, Rebind)>;

/// Returns the results, and leaves in `arguments` what they hold at the end.
/// Throws `runtime::Error` if an assertion fails, or sizes disagree.
llvm::SmallVector<LazyTensor> trace(mlir::func::FuncOp function,
                                    llvm::MutableArrayRef<LazyTensor> arguments,
                                    Precision precision, Work &work,
                                    Observer observer = nullptr);

/// The same, taken up to one op at a time. Going back to an op of the
/// function's own block does not repeat those before it.
class PartialTrace {
public:
  PartialTrace(mlir::func::FuncOp function,
               llvm::ArrayRef<LazyTensor> arguments, Precision precision);
  ~PartialTrace();

  /// Makes `op` the last that has run, and then shows it to `last`. The ops
  /// after it will run again.
  void runThrough(mlir::Operation *op, Observer each, Observer last);

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_TRACE_H
