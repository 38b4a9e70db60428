// A kernel's iteration space, and which element of a tensor a point of it
// reads.
//
// Each loop of a kernel is an *axis*: a batch, the rows, the columns, K. An
// element is named by expressions of the axes' positions, which run over the
// whole problem. The payload's own loops are axes too, its *counters*, and its
// tiles start at those. So inside a block's tile an element is at `x - i`, and
// each slice on the way back to the function's argument adds its offset:
//
//     %step = extract_slice %rows[0, %k]     (x0 - m, x2 - k)
//     %rows = extract_slice %a[%m, 0]        (x0 - m, x2)
//     %a    = linalg.transpose %at           (x0, x2)
//     %at                                    (x2, x0)
//
// The strides of the tensor's storage then turn the coordinates into a view. So
// slices, transposes, broadcasts and reshapes cost nothing. Joined dimensions
// make quotients, padding makes bounds, and an offset that is loaded becomes
// one more axis.
//
// Space.cpp has the axes, Indices.cpp the indices, Tracing.cpp the way back,
// Windows.cpp the views, and Compact.cpp those of packed tensors.

#ifndef HEDDLE_GPU_BUILDER_SPACE_H
#define HEDDLE_GPU_BUILDER_SPACE_H

#include "gpu/analysis/IndexAlgebra.h"
#include "gpu/builder/Storage.h"
#include "gpu/ir/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace heddle {

/// `0 <= index < limit`.
struct Bound {
  mlir::AffineExpr index, limit;

  bool operator==(const Bound &) const = default;
};

using Bounds = llvm::SmallVector<Bound, 1>;

struct Element {
  mlir::Value tensor;
  Coordinates at;
  /// Where these fail, there may be no such element.
  Bounds bounds = {};

  bool operator==(const Element &) const = default;
};

/// The axes along a tile's rows and its columns. Along `kNoAxis`, its size
/// is 1.
using Frame = std::array<int, 2>;
inline constexpr int kNoAxis = -1;

struct Axis {
  /// A launch expression.
  mlir::AffineExpr extent;
  /// The size of a tile along it.
  int64_t step = 1;
  /// Where the present tile starts: as a value of the kernel, in terms of
  /// counters, or both.
  mlir::Value origin = {};
  mlir::AffineExpr start = {};
  /// For a counter of a loop within the block, what it is always a multiple of.
  int64_t counterDivisor = 0;
  /// Whether a tile may lie wholly past the extent, and whether that may even
  /// be 0.
  bool isOvershot = false, mayBeEmpty = false;
  /// If the position is data: the tile that holds it for each element.
  mlir::Value indices = {};
  Frame indexFrame = {kNoAxis, kNoAxis};

  bool hasOneStep() const;
  bool isRagged() const;
};

/// The operands of a `tile.window`, and the indices for a load from it.
struct Window {
  mlir::Value create(mlir::OpBuilder &b, mlir::Location loc) const;

  tile::ViewAttr view;
  tile::Coord shape;
  llvm::SmallVector<mlir::Value> origin, indices;
  llvm::SmallVector<bool, 2> inBounds;
  bool mayBeEmpty = false;
};

/// The part of a stored tensor that a tile reads, as a tile of its own.
struct Compact {
  Storage storage;
  Element element;
  Frame frame;
  /// From a row and a column of the reading tile to those of this one.
  mlir::AffineMap positions;
};

class Space : public IndexAlgebra {
public:
  /// Gives, in the kernel, an offset that no launch knows. It is below `limit`.
  using ImportFn =
      std::function<mlir::Value(mlir::Value offset, mlir::AffineExpr limit)>;
  /// The meaning of a value that only the caller knows, or null.
  using LeafFn = llvm::function_ref<mlir::AffineExpr(mlir::Value)>;

  explicit Space(const Sizes &sizes) : sizes(sizes) {}

  //===--- Axes ---===//

  int addAxis(Axis axis);
  int countAxes() const { return int(axes.size()); }
  const Axis &operator[](int axis) const { return axes[axis]; }
  /// An axis outside `taken` with those tiles. It is new only if there is none
  /// yet.
  int getAxis(mlir::AffineExpr start, mlir::AffineExpr extent, int64_t step,
              Frame taken);
  /// One outside `taken` that has all of the extent in one tile.
  std::optional<int> findWholeAxis(mlir::AffineExpr extent, Frame taken) const;
  /// Says what one of the payload's induction variables is.
  void name(mlir::Value counter, mlir::AffineExpr meaning) {
    names[counter] = meaning;
  }
  void setImporter(ImportFn import) { importOffset = std::move(import); }

  /// 0 along an axis of one element.
  mlir::AffineExpr getPosition(int axis) const;
  mlir::AffineExpr getPositionInTile(int axis) const;
  tile::Coord getShape(Frame frame) const;
  /// The axes that any of the expressions depends on, in order.
  static llvm::SmallVector<int> getAxes(llvm::ArrayRef<mlir::AffineExpr> exprs);
  /// Without the axes along which the element does not change. `keepsSingle`
  /// spares those that have one element in a larger tile, as a matrix
  /// instruction needs.
  Frame narrow(Frame frame, const Element &element,
               bool keepsSingle = false) const;

  /// Where the present tile starts.
  mlir::Value getOrigin(mlir::OpBuilder &b, mlir::Location loc, int axis) const;
  /// An expression's value at the tile's start, but where `positions` says
  /// otherwise.
  mlir::Value
  materialize(mlir::OpBuilder &b, mlir::Location loc, mlir::AffineExpr expr,
              const std::map<int, mlir::Value> &positions = {}) const;

  //===--- Indices ---===//

  /// What the expression is sure to be a multiple of.
  int64_t getDivisor(mlir::AffineExpr expr) const;
  bool isAtMost(mlir::AffineExpr expr, int64_t limit) const;

  /// A payload's index in terms of the axes, or null.
  mlir::AffineExpr translate(mlir::OpFoldResult index,
                             LeafFn leaf = nullptr) const;
  /// A payload's size is the least of these, as a ragged tile's is. Empty if it
  /// is unknown.
  Coordinates getLimits(mlir::OpFoldResult size) const;
  Coordinates getLimits(mlir::Value tensor, unsigned dim) const;
  Coordinates getLimits(mlir::linalg::LinalgOp op, unsigned loop) const;

  //===--- Tracing ---===//

  /// The same element of the tensor that `element.tensor` only rearranges, if
  /// there is one.
  std::optional<Element> stepBack(const Element &element);
  Element traceBack(Element element);
  /// The element of a piece of the tensor, where it has one. A start is null
  /// along a dimension that the piece fills.
  std::optional<Element>
  enterPiece(const Element &element, mlir::Value piece,
             llvm::ArrayRef<mlir::AffineExpr> starts) const;
  std::optional<Element> enterPadding(const Element &element) const;
  /// Goes through paddings of zeros too. The bounds then say where the element
  /// is zero.
  Element traceThroughZeros(Element element);
  /// Where an element of a slice is in the whole tensor.
  std::optional<Coordinates>
  leaveSlice(mlir::OffsetSizeAndStrideOpInterface slice, mlir::Value whole,
             const llvm::SmallBitVector &dropped,
             llvm::ArrayRef<mlir::AffineExpr> at);
  /// Where an element of the source of a reshape or a transpose goes.
  Coordinates stepForward(mlir::Operation *op,
                          llvm::ArrayRef<mlir::AffineExpr> at) const;
  /// The element that an operand of a linalg op has at these loop indices.
  Element getOperandElement(mlir::OpOperand &operand,
                            llvm::ArrayRef<mlir::AffineExpr> loops,
                            const Bounds &bounds) const;
  /// Without the bounds on axes that the element does not depend on.
  Element dropIdleBounds(Element element) const;

  //===--- Windows ---===//

  /// The tile that the element sweeps in its storage. For a copy engine, a
  /// bound at the end of a side becomes the view's own size. The runs go along
  /// `minor` if the storage leaves that open.
  Window getWindow(mlir::OpBuilder &b, const Storage &storage,
                   const Element &element, Frame frame,
                   bool isForEngine = false, int minor = tile::kColumns);

  //===--- Packed tensors ---===//

  /// The expression in a form that has none of the frame's axes. Null unless it
  /// is the same for a whole tile.
  mlir::AffineExpr getCommon(mlir::AffineExpr expr, Frame frame);
  /// Where quotients make neighbours in the tile read the same stored element,
  /// a smaller tile that has strides. Along such a side, it holds any values
  /// past the end and where a bound fails. Nothing if there is no such tile.
  std::optional<Compact> compact(mlir::OpBuilder &b, Storage storage,
                                 const Element &element, Frame frame);

private:
  /// An index, as what a whole tile has in common, and what a position along
  /// each side adds to that.
  struct Parts {
    mlir::AffineExpr common;
    std::array<mlir::AffineExpr, 2> own;
  };

  std::optional<Parts> separate(mlir::AffineExpr index, Frame frame);
  void joinSharedDims(Storage &storage, Coordinates &place, Frame frame);
  int addClampedAxis(mlir::OpBuilder &b, mlir::AffineExpr start,
                     mlir::AffineExpr extent, int64_t step);
  mlir::AffineExpr getDim(int axis) const;
  mlir::AffineExpr getExtent(unsigned axis) const override;
  bool absorb(const Bound &bound, Coordinates &place, Frame &frame);
  Window getStridedWindow(mlir::OpBuilder &b, const Storage &storage,
                          mlir::AffineExpr distance, Frame frame,
                          int minor) const;
  Window getGeneralWindow(mlir::OpBuilder &b, const Storage &storage,
                          mlir::AffineExpr distance, const Bounds &bounds,
                          Frame frame) const;
  void addSides(mlir::OpBuilder &b, Frame frame, Window &window,
                Coordinates &extents) const;

  const Sizes &sizes;
  llvm::SmallVector<Axis> axes;
  llvm::DenseMap<mlir::Value, mlir::AffineExpr> names;
  llvm::DenseMap<std::pair<mlir::Value, mlir::AffineExpr>, int> offsets;
  ImportFn importOffset;
};

/// All the expressions in an element's coordinates and bounds.
Coordinates listIndices(const Element &element);

/// A linalg op's loop indices at an element of one of its results. Those of the
/// loops that the result does not have are null. Nothing if the result's map is
/// no projection.
std::optional<Coordinates> getLoopIndices(const Element &result);

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_SPACE_H
