// Fits random inputs to what a payload does with them, so that its outputs are
// numbers that a check can tell from wrong ones.
//
//  - An integer that indexes something, such as a token id, takes the values at
//    which every access is in bounds and every assertion holds.
//  - A float that goes under a root or a logarithm, or divides, is positive, if
//    a reduction could spread the NaN.
//  - Where one sum feeds another, weights shrink by a power of two, so that
//  each
//    layer's outputs are about as large as its inputs.

#ifndef HEDDLE_VERIFY_REFERENCE_ADJUSTMENTS_H
#define HEDDLE_VERIFY_REFERENCE_ADJUSTMENTS_H

#include "verify/reference/Signature.h"
#include "verify/reference/Trace.h"

#include <map>

namespace heddle::reference {

/// `given` are the first inputs, which are not random. `types` are those of
/// all.
std::vector<runtime::Adjustment>
findAdjustments(mlir::func::FuncOp function, llvm::ArrayRef<ArrayType> types,
                llvm::ArrayRef<LazyTensor> given);

/// For some of the other inputs, the share of their elements to keep if the
/// rest become zeros. A product's sums then have a few terms each, which makes
/// their bounds narrow and the CPU fast.
std::map<int, double> findDensities(mlir::func::FuncOp function,
                                    llvm::ArrayRef<ArrayType> types,
                                    llvm::ArrayRef<LazyTensor> given);

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_ADJUSTMENTS_H
