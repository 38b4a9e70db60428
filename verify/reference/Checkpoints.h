// Lets the reference start afresh at each kernel of a bundle.
//
// A bound grows with every product that it passes through, and after a layer of
// a model in bf16 it allows nearly anything. But a kernel leaves a tensor of
// the payload in memory for the next. Once those elements are found to be
// within their bounds, the reference can go on from the very values, which have
// none.
//
// The compiler is not asked which tensor that is. It is one that is computed at
// the kernel's place in the source, and that the buffer agrees with.

#ifndef HEDDLE_VERIFY_REFERENCE_CHECKPOINTS_H
#define HEDDLE_VERIFY_REFERENCE_CHECKPOINTS_H

#include "runtime/bundle/Array.h"
#include "verify/reference/Trace.h"

namespace heddle::reference {

class Checkpoints {
public:
  explicit Checkpoints(mlir::func::FuncOp function);

  /// As `Reference::adopt`, with the same trace each time. With a
  /// `sampleCount`, the buffer is written in part.
  bool add(PartialTrace &trace, mlir::Location place, runtime::Array &buffer,
           llvm::ArrayRef<int64_t> written, std::optional<int64_t> sampleCount);

  /// An `Observer`, which puts in the tensors that have been added.
  void restore(mlir::Operation *op, Rebind rebind) const;

private:
  /// Whether a reduction lies between the value and the checkpoints before it.
  bool isNewlyReduced(mlir::Operation *op, mlir::Value value) const;

  llvm::DenseMap<mlir::Location, llvm::SmallVector<mlir::Operation *, 1>> ops;
  /// By the op that computes it: its result or its buffer, with the elements.
  llvm::DenseMap<mlir::Operation *,
                 llvm::SmallVector<std::pair<mlir::Value, LazyTensor>, 1>>
      known;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_CHECKPOINTS_H
