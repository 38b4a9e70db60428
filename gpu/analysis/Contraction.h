// Recognizes a contraction by its indexing maps and its body, whatever its
// name.

#ifndef HEDDLE_GPU_ANALYSIS_CONTRACTION_H
#define HEDDLE_GPU_ANALYSIS_CONTRACTION_H

#include "gpu/ir/Hardware.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace heddle {

/// On a kernel with `#tile.stream`: the buffer for sums over parts of K. The
/// builder numbers it, and the pass gives it its size and its type.
inline constexpr llvm::StringLiteral kPartialSumsName = "partial_sums";

struct Contraction {
  /// The op as a contraction, or why it is none.
  static llvm::Expected<Contraction> analyze(mlir::Operation *op);
  static bool matches(mlir::Operation *op);

  /// The shape of one step, as the tiling steps around the op chose it.
  llvm::Expected<tile::MmaShape> getStepShape() const;
  /// The same if the op were given that instruction.
  llvm::Expected<tile::MmaShape> getStepShape(tile::MmaChoiceAttr mma) const;

  /// The inputs after the second, by which `factor_scales` multiplies each
  /// term.
  mlir::MutableArrayRef<mlir::OpOperand> getScales() const {
    return op->getOpOperands().drop_front(2).drop_back();
  }
  /// Whether the matrix instruction applies those.
  bool isMicroscaled() const {
    auto choice = tile::getChoice<tile::ScaledChoiceAttr>(op);
    return choice && choice.getInInstruction();
  }
  /// The type in which one step's products are added up. With scales, it need
  /// not be the result's.
  mlir::Type getSumType() const;

  mutable mlir::linalg::LinalgOp op;
  /// The loops that become a tile's rows and columns: the innermost that only
  /// the first input has, and likewise for the second. -1 if there is none, as
  /// in a matrix-vector product. Other parallel loops count as batches.
  std::array<int, 2> tileLoops = {-1, -1};
  unsigned reductionLoop = 0;
  /// Whether integer operands are widened with zeros.
  bool isUnsigned = false;
};

/// Whether a body is `acc + widen(a) * widen(b)`, with both widened alike. Any
/// arguments between `b` and `acc` must multiply the product, in their order.
bool isMultiplyAdd(mlir::Block &body, bool &isUnsigned);

/// Whether a contraction in the same block leads to this tensor.
bool followsProductInBlock(mlir::Value tensor);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_CONTRACTION_H
