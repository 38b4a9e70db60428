// Scalar code that says what is sure of all the elements of some tiles.
//
// An integer that is computed from an element's place gets a lowest and a
// highest value, by interval arithmetic that the kernel itself carries out. So
// for the causal mask `column <= row`, over the steps from `first` to `last`:
//
//     surely true:   last + 127 <= top
//     surely false:  first > top + 127
//
// Whatever is the same for all the elements, such as a length that is loaded,
// is computed as the tiles compute it.

#ifndef HEDDLE_GPU_BLOCKS_RANGES_H
#define HEDDLE_GPU_BLOCKS_RANGES_H

#include "gpu/ir/Tile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace heddle::tile {

class Ranges {
public:
  /// What is the same in every step is built at `outside`, with the values that
  /// `given` has in place of the kernel's.
  Ranges(mlir::scf::ForOp loop, mlir::OpBuilder outside,
         mlir::IRMapping given = {})
      : loop(loop), outside(loop.getLoc(), outside), b(this->outside),
        copies(std::move(given)) {}

  /// The questions that follow are about the steps whose counter is from
  /// `first` to `last`, which are i32, and are answered at `inside`.
  void cover(mlir::OpBuilder inside, mlir::Value first, mlir::Value last);

  /// Whether an `i1` of a map's body surely has that value. Like all answers,
  /// it is a constant `false` if nothing can be said, and counts only where
  /// `areSmall` holds.
  mlir::Value isSurely(mlir::Value condition, bool value);
  /// Whether the integers that the answers rest on are too small to overflow.
  mlir::Value areSmall();

  /// The scalar that an element of a tile, or an argument of a map's body, is.
  /// It stays a tile if no map computes it.
  static mlir::Value findScalar(mlir::Value value);

  mlir::Value both(mlir::Value lhs, mlir::Value rhs);
  mlir::Value either(mlir::Value lhs, mlir::Value rhs);
  mlir::Value getBoolean(bool value);
  /// An index or another integer that is the same in every step, as an i32.
  mlir::Value getSmall(mlir::Value value);

private:
  /// Of i32. Neither end is further from 0 than `bound`.
  struct Range {
    mlir::Value low, high;
    double bound;
  };
  using Result = std::optional<Range>;

  bool isUniform(mlir::Value value);
  mlir::Value copy(mlir::Value value);
  Range getConstant(int64_t value);
  Result getRange(mlir::Value value);
  Result getRange(mlir::Operation *op);
  Result getRange(mlir::AffineExpr expr, mlir::affine::AffineApplyOp op);
  Result add(Result lhs, Result rhs);
  Result scale(Result range, int64_t factor);
  template <typename Op>
  Result combine(Result lhs, Result rhs);
  mlir::Value isSurely(mlir::arith::CmpIPredicate predicate, Range lhs,
                       Range rhs);

  mlir::scf::ForOp loop;
  mlir::ImplicitLocOpBuilder outside, b;
  mlir::IRMapping copies;
  mlir::Value small;
  llvm::DenseMap<mlir::Value, bool> uniform;
  llvm::DenseMap<mlir::Value, Result> ranges;
  llvm::DenseMap<std::pair<mlir::Value, int>, mlir::Value> answers;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_BLOCKS_RANGES_H
