// What `expandMath` and `expandFp8` leave for a platform to replace.

#ifndef HEDDLE_GPU_THREADS_FLOATINSTRUCTIONS_H
#define HEDDLE_GPU_THREADS_FLOATINSTRUCTIONS_H

#include "gpu/ir/Hardware.h"

namespace heddle::tile {

enum class Approximation { Exp2, Reciprocal, Rsqrt, Tanh };

/// A vendor's instructions. Those for fp8 convert two elements at once.
class FloatInstructions {
public:
  using Builder = mlir::ImplicitLocOpBuilder;
  using Pair = std::array<mlir::Value, 2>;

  virtual ~FloatInstructions() = default;

  void replaceOpsIn(mlir::LLVM::LLVMFuncOp function) const;

private:
  virtual mlir::Value approximate(Builder &b, Approximation function,
                                  mlir::Value x) const = 0;
  /// From a `vector<2xi8>` of codes to two f32.
  virtual Pair extend(Builder &b, mlir::FloatType fp8,
                      mlir::Value codes) const = 0;
  /// The reverse. As in `arith.truncf`, an overflow is an infinity, or a NaN if
  /// the type has none.
  virtual mlir::Value truncate(Builder &b, mlir::FloatType fp8,
                               Pair values) const = 0;

  void replaceConversions(std::array<mlir::Operation *, 2> ops) const;
};

/// Whether an f32 rounds to more than the type's largest number. A NaN does.
mlir::Value overflows(mlir::ImplicitLocOpBuilder &b, mlir::FloatType fp8,
                      mlir::Value x);

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_FLOATINSTRUCTIONS_H
