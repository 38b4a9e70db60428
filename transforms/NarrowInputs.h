// Gives a contraction inputs of a type that the matrix unit takes, where that
// changes no value.
//
// An input that is only widened on its way is read in its own type. Of two
// inputs that then differ, one is converted to a type that holds it exactly, as
// i8 is to f16.

#ifndef HEDDLE_TRANSFORMS_NARROWINPUTS_H
#define HEDDLE_TRANSFORMS_NARROWINPUTS_H

#include "gpu/analysis/Contraction.h"

namespace heddle {

/// Returns whether it has replaced the op. What widened the inputs stays.
bool narrowInputs(mlir::RewriterBase &rewriter, const Contraction &contraction);

struct NarrowInputs {
  std::array<mlir::Value, 2> inputs;
  bool isUnsigned;
};

/// Builds such inputs, and leaves the op alone. Nothing if there are none. With
/// `isScaled`, bytes may stay bytes in a sum of floats, and TF32 does not
/// count.
std::optional<NarrowInputs> buildNarrowInputs(mlir::ImplicitLocOpBuilder &b,
                                              const Contraction &contraction,
                                              bool isScaled);

/// A product with the loops and the initial value of `like`. Inputs after the
/// second are scales.
mlir::linalg::LinalgOp createProduct(mlir::ImplicitLocOpBuilder &b,
                                     mlir::linalg::LinalgOp like,
                                     mlir::ValueRange inputs,
                                     llvm::ArrayRef<mlir::AffineMap> maps,
                                     bool isUnsigned);

/// Moves a tensor as the ops along `path` move another of its shape, whatever
/// their casts. The path has their uses, from the contraction's own backwards.
mlir::Value repeatMoves(mlir::ImplicitLocOpBuilder &b,
                        llvm::ArrayRef<mlir::OpOperand *> path,
                        mlir::Value tensor);

/// The type that an input has before it is widened.
mlir::Type findNarrowestType(const Contraction &contraction, unsigned input);
/// The input in that type.
mlir::Value buildNarrowest(mlir::ImplicitLocOpBuilder &b,
                           const Contraction &contraction, unsigned input);

/// Moves constant factors from inputs that are otherwise only widened to the
/// result, so that `narrowInputs` can see that. Returns whether there were any.
bool scaleResultInstead(mlir::RewriterBase &rewriter,
                        const Contraction &contraction);

/// Whether both inputs are f32 but were widened from values that TF32 holds, as
/// when one is f16 and the other bf16.
bool isExactInTf32(const Contraction &contraction);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_NARROWINPUTS_H
