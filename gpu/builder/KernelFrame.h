// A kernel under construction: its op, and the axes along which its blocks lie.

#ifndef HEDDLE_GPU_BUILDER_KERNELFRAME_H
#define HEDDLE_GPU_BUILDER_KERNELFRAME_H

#include "gpu/builder/Kernels.h"

namespace heddle {

/// One of the loops that a grid spreads over blocks.
struct BlockLoop {
  mlir::AffineExpr extent;
  int64_t step = 1;
  /// The payload's induction variable, if there is one, and the elements in
  /// each of its units.
  mlir::Value counter = {};
  int64_t scale = 1;
};

struct KernelFrame {
  /// The last two loops go along the rows and the columns of its tiles.
  KernelFrame(Program &program, mlir::Location loc,
              llvm::ArrayRef<BlockLoop> loops);

  /// Adds it to the program, once it has stored these.
  void finish(llvm::ArrayRef<Output> outputs);

  Program &program;
  mlir::OwningOpRef<tile::KernelOp> op;
  Space space;
  mlir::OpBuilder b;
  /// One for each loop.
  llvm::SmallVector<int> axes;
  Frame frame;
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_KERNELFRAME_H
