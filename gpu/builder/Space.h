// A kernel's iteration space, and which element of a tensor a point of it
// reads.
//
// Each loop of a kernel is an *axis*: a batch, the rows, the columns, K. An
// axis has a position `x`, which runs over the whole problem, and an origin
// `o`, where the present tile starts. An element is named by affine expressions
// of these. Inside a block's tile it is at `x - o`, and each slice on the way
// back to the function's argument adds its offset:
//
//     %step = extract_slice %rows[0, %k]     (x0 - o0, x2 - o2)
//     %rows = extract_slice %a[%m, 0]        (x0 - o0, x2)
//     %a    = linalg.transpose %at           (x0, x2)
//     %at                                    (x2, x0)
//
// Once the origins have cancelled, the strides of the tensor's storage turn the
// coordinates into a view. So slices, transposes, broadcasts and reshapes cost
// nothing, and the sizes of ragged tiles are never needed.

#ifndef HEDDLE_GPU_BUILDER_SPACE_H
#define HEDDLE_GPU_BUILDER_SPACE_H

#include "gpu/builder/Storage.h"
#include "gpu/ir/Tile.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace heddle {

using Coordinates = llvm::SmallVector<mlir::AffineExpr>;

struct Element {
  mlir::Value tensor;
  Coordinates at;

  bool operator==(const Element &) const = default;
};

struct Axis {
  /// A launch expression.
  mlir::AffineExpr extent;
  int64_t step;
  /// In the kernel.
  mlir::Value origin;

  bool hasOneStep() const;
  bool isRagged() const;
};

/// The axes along a tile's rows and its columns.
using Frame = std::array<unsigned, 2>;

/// The operands of an op on global memory.
struct Window {
  tile::ViewAttr view;
  llvm::SmallVector<mlir::Value> origin;
  llvm::SmallVector<bool, 2> inBounds;
};

class Space {
public:
  explicit Space(const Sizes &sizes) : sizes(sizes) {}

  /// `counter` is the payload's induction variable for the axis, if it has one.
  unsigned addAxis(Axis axis, mlir::Value counter = {});
  const Axis &operator[](unsigned axis) const { return axes[axis]; }
  std::optional<unsigned> findAxis(mlir::Value counter) const;
  tile::Coord getShape(Frame frame) const;

  /// `x`, and `x - o`.
  mlir::AffineExpr getPosition(unsigned axis) const;
  mlir::AffineExpr getPositionInTile(unsigned axis) const;
  /// A payload's index in terms of the origins, or null.
  mlir::AffineExpr translate(mlir::OpFoldResult index) const;

  /// The same element of the tensor that `element.tensor` only rearranges, if
  /// there is one.
  std::optional<Element> stepBack(const Element &element) const;
  Element traceBack(Element element) const;
  /// The same element of the tensor whose dimensions `op` joins. It takes
  /// divisions, which `getWindow` cancels if those dimensions are adjacent.
  Element splitIndices(mlir::tensor::CollapseShapeOp op,
                       llvm::ArrayRef<mlir::AffineExpr> at) const;

  /// Whether no origin is left in the coordinates.
  bool areAbsolute(llvm::ArrayRef<mlir::AffineExpr> at) const;
  /// Nothing unless the coordinates are absolute and linear.
  std::optional<Window> getWindow(mlir::OpBuilder &b, const Storage &storage,
                                  llvm::ArrayRef<mlir::AffineExpr> at,
                                  Frame frame) const;

  /// An expression's value for the element at `place` in the tile.
  mlir::Value materialize(mlir::OpBuilder &b, mlir::Location loc,
                          mlir::AffineExpr expr, Frame frame,
                          mlir::ValueRange place) const;

  /// Whether the element at `place` in the tile is part of the problem, along
  /// the frame's axes and any other that `at` names.
  mlir::Value isInside(mlir::OpBuilder &b, mlir::Location loc,
                       llvm::ArrayRef<mlir::AffineExpr> at, Frame frame,
                       mlir::ValueRange place) const;

private:
  mlir::AffineExpr getOrigin(unsigned axis) const;

  const Sizes &sizes;
  llvm::SmallVector<Axis> axes;
  llvm::DenseMap<mlir::Value, unsigned> counters;
};

/// A linalg op's loop indices at an element of one of its results. Those of the
/// loops that the result does not have are null. Nothing if the result's map is
/// no projection.
std::optional<Coordinates> getLoopIndices(const Element &result);

/// The element that an operand of a linalg op has at these loop indices.
Element getOperandElement(mlir::OpOperand &operand,
                          llvm::ArrayRef<mlir::AffineExpr> loops);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_SPACE_H
