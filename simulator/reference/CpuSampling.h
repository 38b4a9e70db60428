// Lets the CPU run a large scheduled payload in part.
//
// The turns of an `scf.forall` do not depend on each other, and each says which
// tile it writes. So a turn whose tile holds no sample may be left out:
//
//     scf.forall (%i, %j) ... {
//       %tile = scf.if %holdsSample { <the turn> } else { <the old tile> }
//       scf.forall.in_parallel { tensor.parallel_insert_slice %tile ... }
//     }
//
// A wrong offset still shows: the sample is then written wrongly, or not at
// all.

#ifndef HEDDLE_SIMULATOR_REFERENCE_CPUSAMPLING_H
#define HEDDLE_SIMULATOR_REFERENCE_CPUSAMPLING_H

#include "simulator/reference/Expectation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace heddle::reference {

/// Changes `function` so that its results stay the same at the elements of
/// `samples`, and perhaps nowhere else. Returns whether that spared a part of
/// every reduction, which is where the time goes.
bool skipUnsampledTiles(mlir::func::FuncOp function,
                        const Expectation &samples);

} // namespace heddle::reference

#endif // HEDDLE_SIMULATOR_REFERENCE_CPUSAMPLING_H
