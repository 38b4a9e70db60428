// Builds the ops that bring a tile of a payload's tensor into registers.
//
// TileBuilder.cpp has the walk. It hands contractions to Products.cpp, their
// inputs to Operands.cpp, and other linalg ops to Elementwise.cpp.

#ifndef HEDDLE_GPU_BUILDER_TILEBUILDER_H
#define HEDDLE_GPU_BUILDER_TILEBUILDER_H

#include "gpu/analysis/Contraction.h"
#include "gpu/builder/Program.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace heddle {

/// Hands the choices on a loop of the payload to the op that is built from it.
void copyChoices(mlir::Operation *from, mlir::Operation *to);

class TileBuilder {
public:
  /// `b` stands in the kernel that `space` describes. It computes
  /// `reductions`, and loads any other.
  TileBuilder(Program &program, Space &space, mlir::OpBuilder &b,
              llvm::ArrayRef<mlir::linalg::LinalgOp> reductions = {})
      : program(program), space(space), b(b), reductions(reductions),
        kernel(
            llvm::cast<tile::KernelOp>(b.getInsertionBlock()->getParentOp())) {}

  /// The tile that `element` sweeps as the frame's axes go through one step. It
  /// has no layout yet. Null after a diagnostic, here and below.
  mlir::Value build(Element element, Frame frame);
  /// The same, from the op that defines the tensor and never from its storage.
  mlir::Value compute(const Element &element, Frame frame);
  /// The same, always from its storage.
  mlir::Value load(const Element &element, Frame frame);
  /// Makes a scalar from outside a linalg op's body available in the kernel.
  mlir::Value importScalar(mlir::Value scalar, Frame frame,
                           mlir::ValueRange place);

  /// For a short reduction along its input's outermost dimension, such as the
  /// sum of `split_k`, its length. Otherwise 0.
  static int64_t countStackedTiles(mlir::linalg::LinalgOp op);

private:
  struct Built {
    Element element;
    Frame frame;
    mlir::Value tile;
  };

  struct Copied {
    Built source;
    std::optional<int> minor;
    mlir::Attribute engine;
  };

  static mlir::Value refuseTiling(mlir::Location loc);

  mlir::RankedTensorType getType(mlir::Value tensor, Frame frame) const;
  mlir::Value splat(mlir::Location loc, mlir::TypedAttr value, Frame frame);
  mlir::Value buildLinalg(mlir::linalg::LinalgOp op, const Element &result,
                          Frame frame);
  mlir::FailureOr<llvm::SmallVector<mlir::Value>>
  buildLoopNest(mlir::linalg::LinalgOp op, Coordinates loops, Frame frame,
                mlir::ValueRange outs);
  mlir::FailureOr<llvm::SmallVector<mlir::Value>>
  buildBody(mlir::linalg::LinalgOp op, llvm::ArrayRef<mlir::AffineExpr> loops,
            Frame frame, mlir::ValueRange outs);
  mlir::Value gather(mlir::Value tensor, mlir::ValueRange indices);

  mlir::Value buildKLoop(mlir::scf::ForOp loop, const Element &result,
                         Frame frame);
  mlir::Value buildProduct(const Contraction &contraction,
                           const Element &result, Frame frame);
  /// A shared buffer with the operand's tile, or a window of global memory.
  mlir::Value buildOperand(const Element &operand, Frame frame, int kDim,
                           tile::MmaChoiceAttr mma);
  mlir::Value buildShared(const Element &operand, Frame frame, int kDim,
                          std::optional<int> minor, tile::CopyChoiceAttr copy);
  mlir::FailureOr<Window>
  findWindow(const Element &source, Frame frame, std::optional<int> minor,
             llvm::function_ref<bool(tile::ViewAttr)> accepts);
  mlir::FailureOr<std::optional<Window>>
  findUnpaddedWindow(const Element &element, Frame frame);
  mlir::Value zeroPastEnd(mlir::Value tile, Frame frame, int dim);

  /// Calls `body` in a new loop over an axis, which carries `inits`.
  mlir::FailureOr<mlir::scf::ForOp>
  buildLoop(mlir::Location loc, Axis axis, mlir::Value counter,
            mlir::ValueRange inits,
            llvm::function_ref<mlir::FailureOr<llvm::SmallVector<mlir::Value>>(
                unsigned axis, mlir::ValueRange carried)>
                body);

  Program &program;
  Space &space;
  mlir::OpBuilder &b;
  llvm::ArrayRef<mlir::linalg::LinalgOp> reductions;
  tile::KernelOp kernel;
  /// The tiles that are at hand where `b` stands.
  llvm::SmallVector<Built> built;
  /// The shared buffers that hold operands.
  llvm::SmallVector<Copied> copied;
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_TILEBUILDER_H
