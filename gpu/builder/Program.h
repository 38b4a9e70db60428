// A function as kernels and the buffers between them.
//
// The program is built on demand, from the results backwards. Asking where a
// tensor lies adds the kernel that computes it, after the kernels that this one
// asks for in turn. A tensor that nobody asks for this way, an elementwise
// producer say, is computed inside each kernel that reads it: but see Reuse.h.

#ifndef HEDDLE_GPU_BUILDER_PROGRAM_H
#define HEDDLE_GPU_BUILDER_PROGRAM_H

#include "gpu/Target.h"
#include "gpu/builder/RaiseToTensors.h"
#include "gpu/builder/Space.h"

namespace heddle {

/// Replaces a module's one function and its variants, which are scheduled, with
/// `tile.kernel`s and `tile.buffer`s.
mlir::LogicalResult buildTiles(mlir::ModuleOp payload, const Target &target);

/// A C identifier, which every assembler takes.
std::string getKernelName(mlir::func::FuncOp function, int64_t number);

/// Whether the value is made inside a block's tile.
bool isInGrid(mlir::Value value);

/// Whether nothing has written the tensor's elements.
bool isUndefined(mlir::Value tensor);

class Program {
public:
  /// What the variants of one function share.
  struct Shared {
    int64_t buffers = 0, kernels = 0;
    llvm::DenseMap<mlir::Attribute, int64_t> constants;
  };

  Program(mlir::func::FuncOp function, const Sizes &sizes,
          mlir::AffineMap guards, Shared &shared);

  /// Adds the kernels that write the function's outputs.
  mlir::LogicalResult build(llvm::ArrayRef<Update> updates);

  const Sizes &getSizes() const { return sizes; }

  /// Whether kernels read the tensor from memory, rather than compute it where
  /// they need it.
  bool isLoaded(mlir::Value tensor) const;

  /// Where a value from outside any loop lies.
  mlir::FailureOr<Storage> getStorage(mlir::Value value);
  /// A copy of it whose runs go along `minor`, and are aligned for any engine.
  mlir::FailureOr<Storage> repack(mlir::Value tensor, unsigned minor);

  /// The number of a new, empty buffer.
  int64_t reserveScratch(mlir::Location loc);

  /// An empty kernel with that many blocks, to be filled and then added.
  mlir::OwningOpRef<tile::KernelOp> createKernel(mlir::Location loc,
                                                 mlir::AffineExpr blocks);
  void add(mlir::OwningOpRef<tile::KernelOp> kernel);

private:
  Storage allocate(mlir::Value tensor, llvm::ArrayRef<unsigned> order = {},
                   int64_t pitchMultiple = 1, mlir::ElementsAttr value = {});
  mlir::LogicalResult copy(mlir::Value tensor, const Storage &to);
  mlir::FailureOr<Storage> findStorage(mlir::Value value);
  mlir::FailureOr<Storage> insertInPlace(mlir::tensor::InsertSliceOp op);
  Storage findDestination(mlir::Value tensor);
  std::pair<mlir::Value, Storage> planResult(mlir::OpOperand &result);

  mlir::func::FuncOp function;
  const Sizes &sizes;
  mlir::AffineMap guards;
  Shared &shared;
  llvm::DenseSet<mlir::Value> worthStoring;
  /// Values that have been computed, and where outputs are to go.
  llvm::DenseMap<mlir::Value, Storage> stored, destinations;
  llvm::DenseMap<std::pair<mlir::Value, unsigned>, Storage> repacked;
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_PROGRAM_H
