// What a contraction's input is made from, and along which of the contraction's
// loops that changes.

#ifndef HEDDLE_TRANSFORMS_QUANTIZED_INPUTS_H
#define HEDDLE_TRANSFORMS_QUANTIZED_INPUTS_H

#include "gpu/analysis/Contraction.h"
#include "transforms/online/Indices.h"

namespace heddle {

/// Follows one element of an input towards its sources.
class InputTracer {
public:
  InputTracer(const Contraction &contraction, unsigned input);

  /// The elementwise op that computes the element, or null.
  mlir::linalg::LinalgOp getProducer() const { return producer; }
  /// The uses by which its result reaches the contraction, from the last back.
  llvm::ArrayRef<mlir::OpOperand *> getPath() const { return path; }
  /// Goes on to the producer of one of this producer's operands.
  void follow(mlir::OpOperand &operand);

  /// Whether the element is an argument's or a constant's, and shares its byte
  /// with its neighbour along that loop.
  bool isPackedAlong(unsigned loop) const;

  /// The longest aligned runs along a loop of the contraction in which a scalar
  /// of the producer's body stays the same. 0 if it does along the whole loop.
  int64_t findRun(mlir::Value scalar, unsigned loop) const;

private:
  std::optional<online::Read> stepBack(const online::Read &element) const;
  void collect(mlir::linalg::LinalgOp op, const Coordinates &at,
               mlir::Value scalar, Coordinates &found, int &budget) const;

  online::Indices indices;
  online::Read source;
  mlir::linalg::LinalgOp producer;
  /// The producer's, in terms of the contraction's.
  Coordinates loops;
  llvm::SmallVector<mlir::OpOperand *> path;
};

/// Whether the input is computed, and mostly from integers or from floats of at
/// most 8 bits.
bool isPacked(mlir::Value input);

/// An input that is only looked up in a stored tensor.
struct Lookup {
  /// No default has a tile with a longer side, and most divide this.
  static constexpr int64_t kLongestTile = 256;

  mlir::Value table;
  /// How many of its rows or columns, and how many positions along K, share
  /// the loaded indices. 0 stands for all.
  int64_t side, depth;
};

std::optional<Lookup> findLookup(const Contraction &contraction,
                                 unsigned input);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_QUANTIZED_INPUTS_H
