// Builds the ops that bring a tile of a payload's tensor into registers.
//
// A value has a tile only along the axes that it changes along: a row's sum is
// one column, and is broadcast where a whole tile needs it. Each tile is built
// once, and so a row that several ops need is read once.
//
// TileBuilder.cpp has the walk. It hands the bodies of linalg ops to
// Bodies.cpp, their reduced loops to Reductions.cpp, contractions to
// Products.cpp and their inputs to Operands.cpp, packed inputs to Packed.cpp,
// indices that a whole tile shares to Lookups.cpp, paddings and concatenations
// to Pieces.cpp, loops to Loops.cpp, ragged ends to Masks.cpp, and single
// numbers to Scalars.cpp.

#ifndef HEDDLE_GPU_BUILDER_TILEBUILDER_H
#define HEDDLE_GPU_BUILDER_TILEBUILDER_H

#include "gpu/analysis/Contraction.h"
#include "gpu/analysis/Reduction.h"
#include "gpu/builder/Program.h"

namespace heddle {

/// Hands the choices on a loop of the payload to the op that is built from it.
void copyChoices(mlir::Operation *from, mlir::Operation *to);

/// An element's place in a tile, within the body of a `tile.map`.
class Point {
public:
  /// An expression's value there.
  mlir::Value get(mlir::AffineExpr expr) const;
  /// Whether it is within the extent of the axis along each of `dims`, and the
  /// bounds hold.
  mlir::Value isInside(llvm::ArrayRef<int> dims,
                       const Bounds &bounds = {}) const;

  const Space &space;
  /// In the body, and before the op.
  mlir::OpBuilder &b, &outside;
  mlir::Location loc;
  Frame frame;
  /// Its row and its column.
  mlir::ValueRange place;
  /// Its position along each axis that has a tile of indices.
  std::map<int, mlir::Value> indices;
  /// Whether to spell out that the tile starts at a multiple of its size, so
  /// that remainders fold.
  bool showsAlignment = false;
};

/// A linalg op, at the points of its loops that a tile covers.
struct Instance {
  mlir::linalg::LinalgOp op;
  /// Null for a reduced loop that has no axis yet.
  Coordinates loops;
  Bounds bounds;
  Frame frame;
};

class TileBuilder {
public:
  using Values = llvm::SmallVector<mlir::Value>;
  /// Builds one step of a walk, and returns what the next carries on with.
  using StepFn = llvm::function_ref<mlir::FailureOr<Values>(
      mlir::AffineExpr position, Frame frame, mlir::ValueRange carried)>;

  /// `b` stands in the kernel that `space` describes, after its axes' origins.
  /// `shape` is the block's tile, and it `multiplies` if that is a product's.
  /// The kernel computes `reductions` too, which it would otherwise load.
  TileBuilder(Program &program, Space &space, mlir::OpBuilder &b,
              tile::Coord shape, bool multiplies,
              llvm::ArrayRef<mlir::linalg::LinalgOp> reductions = {});

  /// The tile that `element` sweeps as the frame's axes go through one step. It
  /// has no layout yet. Null after a diagnostic, here and below.
  mlir::Value build(const Element &element, Frame frame);
  /// The same, from the op that defines the tensor and never from its storage.
  mlir::Value compute(const Element &element, Frame frame);
  /// The same, always from its storage.
  mlir::Value load(const Element &element, Frame frame);
  mlir::LogicalResult store(mlir::Value tile, const Storage &storage,
                            const Coordinates &at, Frame frame);

  /// Goes along `extent` in tiles, as the frame's dimension `dim`, or one
  /// element at a time if that is negative. The first step stands by itself, so
  /// its tiles stay at hand.
  mlir::FailureOr<Values> walk(mlir::Location loc, mlir::AffineExpr extent,
                               int64_t step, Frame frame, int dim,
                               mlir::ValueRange inits, StepFn body);
  /// The size of such tiles, for what the block's own ops walk along.
  int64_t getWidth(mlir::AffineExpr extent, Frame frame, int dim) const;

  /// If the op's reduced loops are short enough to unroll, their number of
  /// turns. Otherwise 0.
  static int64_t countUnrolledTurns(mlir::linalg::LinalgOp op);

private:
  class BodyBuilder;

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

  /// One tile's worth of a loop of a linalg op.
  struct Step {
    int axis;
    mlir::AffineExpr index;
    /// Where the axis alone does not end it.
    Bounds bounds;
  };

  /// How loads reach their tiles while `buildPacked` runs.
  struct Unpacking {
    Frame frame;
    /// Null if nothing goes through shared memory.
    tile::CopyChoiceAttr copy;
    mlir::Block *block;
    /// The sources may take as much shared memory as the operand would.
    int64_t bytesLeft;
  };

  using MapFn =
      llvm::function_ref<Values(const Point &, mlir::ValueRange elements)>;

  /// As `build`, but of size 1 along each side that the element does not change
  /// along.
  mlir::Value buildNarrow(const Element &element, Frame frame);
  /// The same for what is read at a computed place. Each such read has tiles of
  /// its own, so their nesting is limited.
  mlir::Value buildIndirect(const Element &element, Frame frame);
  bool isComputed(mlir::Value tensor) const;
  void remember(mlir::ValueRange tensors, const Element &like, Frame frame,
                mlir::ValueRange tiles);

  /// A `tile.map` in the frame, whose body may ask for the values of `exprs`.
  Values createMap(mlir::Location loc, Frame frame,
                   mlir::TypeRange elementTypes, mlir::ValueRange inputs,
                   llvm::ArrayRef<mlir::AffineExpr> exprs, MapFn body);
  mlir::Value splat(mlir::Location loc, mlir::TypedAttr value, Frame frame);

  // Masks.cpp
  /// Puts `fill` wherever the axis along `dim` has ended, or a bound fails.
  /// With `sharesInfinity` that is -inf, and later ops get this tile too.
  mlir::Value mask(mlir::Value tile, mlir::TypedAttr fill, Frame frame, int dim,
                   const Bounds &bounds, bool sharesInfinity = false);
  bool isPowerOfMasked(mlir::Value value, int axis) const;

  // Scalars.cpp
  /// Makes a scalar from outside a linalg op's body available in the kernel.
  mlir::Value importScalar(mlir::Value scalar);
  mlir::Value importOffset(mlir::Value offset, mlir::AffineExpr limit);
  mlir::Value gather(mlir::Value tensor, mlir::ValueRange indices);
  /// Past a ragged tile's end a divisor is 0, and no less a fault for being
  /// unused.
  static void guardDivisor(mlir::Operation *op);

  // Bodies.cpp
  mlir::Value buildLinalg(mlir::linalg::LinalgOp op, const Element &result,
                          Frame frame);
  /// The tiles of these values of the body, given those of the op's inits.
  /// Makes its assertions too.
  mlir::FailureOr<Values> evaluate(const Instance &instance,
                                   mlir::ValueRange wanted,
                                   mlir::ValueRange inits = {});

  // Lookups.cpp
  /// The element that a `tensor.extract` of the instance's body reads. Nothing,
  /// and no ops, unless each index follows from the loops or is the same for
  /// the whole tile.
  std::optional<Element> lookUp(const Instance &instance,
                                mlir::tensor::ExtractOp extract);
  /// If an op only looks the element up in that way, the one that it reads.
  std::optional<Element> traceThroughLookup(const Element &element,
                                            Frame frame);
  bool isCommon(const Instance &instance, mlir::Value value);
  mlir::Value buildCommon(const Instance &instance, mlir::Value value,
                          mlir::IRMapping &copies);

  // Packed.cpp
  /// As `build`, but each stored element is read once, however many of the
  /// tile's need it. Past a ragged end, the tile may hold anything.
  mlir::Value buildPacked(const Element &element, Frame frame,
                          tile::CopyChoiceAttr copy);
  bool isUnpacking(Frame frame) const;
  /// Null, with no diagnostic, if the element has no compact tile.
  mlir::Value loadPacked(const Storage &storage, const Element &element,
                         Frame frame);

  // Reductions.cpp
  mlir::FailureOr<Values> reduce(const Instance &instance,
                                 mlir::ValueRange inits);
  mlir::FailureOr<Values>
  reduceUnrolled(const Instance &instance,
                 llvm::ArrayRef<mlir::AffineExpr> extents,
                 mlir::ValueRange inits);
  mlir::FailureOr<Values>
  reduceAlongTile(const Reduction &reduction, const Instance &instance, int dim,
                  llvm::ArrayRef<mlir::AffineExpr> extents,
                  mlir::ValueRange inits);
  mlir::FailureOr<Values> buildTerms(const Reduction &reduction,
                                     const Instance &instance, int dim,
                                     const Bounds &ends);
  Values combine(const Reduction &reduction, Frame frame, mlir::ValueRange lhs,
                 mlir::ValueRange rhs);
  Values foldTerms(const Reduction &reduction, Frame frame, int dim,
                   const Bounds &ends, Values terms, mlir::ValueRange inits);

  // Pieces.cpp
  mlir::Value buildPadding(mlir::tensor::PadOp op, const Element &result,
                           Frame frame);
  mlir::Value buildConcatenation(mlir::tensor::ConcatOp op,
                                 const Element &result, Frame frame);
  mlir::Value layOver(const Element &piece, const Element &read,
                      size_t sharedBounds, mlir::Value under, Frame frame);

  // Loops.cpp
  mlir::Value buildPayloadLoop(mlir::scf::ForOp loop, const Element &result,
                               Frame frame);
  /// Where the loop's other values are, if one is at `result`. It has no tiles
  /// yet.
  mlir::FailureOr<llvm::SmallVector<Built>>
  placeCarried(mlir::scf::ForOp loop, Element result, Frame frame);
  /// Calls `body` with the counter of a new loop, up to the least of `limits`.
  mlir::FailureOr<mlir::scf::ForOp> buildLoop(
      mlir::Location loc, mlir::AffineExpr first,
      llvm::ArrayRef<mlir::AffineExpr> limits, int64_t step,
      mlir::ValueRange inits,
      llvm::function_ref<mlir::FailureOr<Values>(mlir::AffineExpr counter,
                                                 mlir::ValueRange carried)>
          body);
  /// Nothing unless the loop is sure to be no longer than `size`.
  std::optional<Step> findStep(const Instance &instance, unsigned loop,
                               int64_t size);

  // Products.cpp and Operands.cpp
  mlir::Value buildProduct(const Contraction &contraction,
                           const Element &result, Frame frame);
  /// The product of the contraction's scales at these loop indices, for the
  /// step along the axis `k`.
  mlir::Value buildScale(const Contraction &contraction,
                         const Instance &instance, const Step &k);
  /// One step of a contraction whose instruction applies its scales.
  mlir::Value buildMicroscaledStep(const Contraction &contraction,
                                   const Instance &instance, const Step &k,
                                   const tile::MmaShape &shape,
                                   mlir::Value accumulator);
  /// The same step, with a position for each `factor` of its own.
  Step coarsen(const Step &k, int64_t factor, mlir::Location loc);
  /// The byte that an element is the low half of.
  std::optional<Element> findByte(const Element &element);
  /// `vector` in place of an engine that cannot read the operand, and wants no
  /// copy of it.
  tile::CopyChoiceAttr settleEngine(const Element &operand, Frame frame,
                                    std::optional<int> minor,
                                    tile::CopyChoiceAttr copy);
  /// A slot with the operand's tile, a window of global memory, or the tile
  /// itself.
  mlir::Value buildOperand(const Element &operand, Frame frame, int kDim,
                           tile::MmaChoiceAttr mma);
  mlir::Value buildShared(const Element &operand, Frame frame, int kDim,
                          std::optional<int> minor, tile::CopyChoiceAttr copy);
  mlir::FailureOr<Window> findWindow(const Element &operand, Frame frame,
                                     int kDim, std::optional<int> minor,
                                     tile::CopyChoiceAttr copy);
  std::optional<Window> findLookedUpWindow(const Element &operand, Frame frame,
                                           int kDim, std::optional<int> minor,
                                           tile::CopyChoiceAttr copy);

  Program &program;
  Space &space;
  mlir::OpBuilder &b;
  tile::Coord shape;
  bool multiplies;
  llvm::ArrayRef<mlir::linalg::LinalgOp> reductions;
  /// What the whole kernel needs goes before this op.
  mlir::Operation *top;
  /// The tiles that are at hand where `b` stands, and the shared buffers that
  /// hold operands.
  llvm::SmallVector<Built> built;
  llvm::SmallVector<Copied> copied;
  /// What the loops around `b` have left to go. Each is positive.
  Coordinates remainders;
  /// The tiles that are -inf past the end of that axis.
  llvm::DenseMap<mlir::Value, int> infinitePastEnd;
  std::optional<Unpacking> unpacking;
  int indirections = 0;
  bool hasFailedImport = false;
};

} // namespace heddle

#endif // HEDDLE_GPU_BUILDER_TILEBUILDER_H
