// How a vendor's ops find their models.

#ifndef HEDDLE_VERIFY_SIMULATOR_DECODER_H
#define HEDDLE_VERIFY_SIMULATOR_DECODER_H

#include "verify/simulator/Instruction.h"

#include "mlir/IR/Operation.h"

namespace heddle::simulator {

struct Decoded {
  /// Empty if there is none for this op, or for this form of it.
  Model model = {};
  /// In the order that the model takes them. If the op has a result, the model
  /// gives it.
  llvm::SmallVector<mlir::Value> operands = {};
  /// If there is one, an `i1` without which the op does nothing.
  mlir::Value predicate = {};
};

/// The model of an op that only hints, or that orders what the simulator never
/// reorders.
inline void doNothing(Thread &) {}

struct Architecture {
  int warpSize;
  /// Sees every op of a vendor's dialect, every `llvm.inline_asm` and every
  /// `llvm.call_intrinsic`. It may insert constants before the op.
  std::function<Decoded(mlir::Operation *)> decode;
};

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_DECODER_H
