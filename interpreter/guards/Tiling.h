// When upstream can compute a part of an op from slices of its operands.

#ifndef HEDDLE_INTERPRETER_GUARDS_TILING_H
#define HEDDLE_INTERPRETER_GUARDS_TILING_H

#include "interpreter/Interpreter.h"

#include "mlir/Interfaces/TilingInterface.h"

namespace heddle::interpreter {

/// Whether `op` may be cut along each loop whose size is not 0. Upstream slices
/// an operand at `index(start)` and keeps the index as it is, which is right
/// only if the index is a sum of loops with positive factors.
mlir::LogicalResult checkCanCut(const Step &step, mlir::Operation *op,
                                llvm::ArrayRef<int64_t> sizes);

/// The first loop that is cut although its iterations share their output.
std::optional<size_t> findCutReduction(mlir::TilingInterface op,
                                       llvm::ArrayRef<int64_t> sizes);

/// A mapping, if there is one, has an id for each size that is not 0.
mlir::LogicalResult checkMapping(const Step &step, mlir::ArrayAttr mapping,
                                 llvm::ArrayRef<int64_t> sizes);

} // namespace heddle::interpreter

#endif // HEDDLE_INTERPRETER_GUARDS_TILING_H
