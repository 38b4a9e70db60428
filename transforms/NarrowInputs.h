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

/// The type that an input has before it is widened.
mlir::Type findNarrowestType(const Contraction &contraction, unsigned input);

/// Moves constant factors from inputs that are otherwise only widened to the
/// result, so that `narrowInputs` can see that. Returns whether there were any.
bool scaleResultInstead(mlir::RewriterBase &rewriter,
                        const Contraction &contraction);

/// Whether both inputs are f32 but were widened from values that TF32 holds, as
/// when one is f16 and the other bf16.
bool isExactInTf32(const Contraction &contraction);

} // namespace heddle

#endif // HEDDLE_TRANSFORMS_NARROWINPUTS_H
