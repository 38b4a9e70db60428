// What a scheduled payload comes to, in its author's terms.

#ifndef HEDDLE_GPU_OUTLINE_H
#define HEDDLE_GPU_OUTLINE_H

#include "gpu/Target.h"

#include "mlir/IR/BuiltinOps.h"

#include <map>
#include <set>
#include <string>

namespace heddle {

struct KernelOutline {
  /// Of the payload's ops that it computes, by file.
  std::map<std::string, std::set<unsigned>> lines;
  /// By the names that a schedule knows them by.
  std::set<std::string> instructions, engines;
};

/// By the kernel's name. Consumes the payload, which must be one that lowers. A
/// script's own `gpu.launch` has no outline.
std::map<std::string, KernelOutline> outlineKernels(mlir::ModuleOp scheduled,
                                                    const Target &target);

/// Warns of each product, convolution and long reduction that the schedule has
/// left to scalar loops, and says why.
void warnOfScalarLoops(mlir::ModuleOp scheduled, const Target &target);

} // namespace heddle

#endif // HEDDLE_GPU_OUTLINE_H
