// The file of `heddle run --save`: a function as the simulator needs it, so
// that another run neither schedules, lowers nor generates code.

#ifndef HEDDLE_TOOLS_DRIVER_SAVEDSIMULATION_H
#define HEDDLE_TOOLS_DRIVER_SAVEDSIMULATION_H

#include "verify/simulator/HostCode.h"

namespace heddle::driver {

struct SavedSimulation {
  /// Whether the file starts as one does.
  static bool isAt(const std::string &path);
  /// Throws if the file is damaged, or another build of Heddle wrote it.
  static SavedSimulation read(const std::string &path,
                              mlir::MLIRContext &context);
  void write(const std::string &path) const;

  /// Per-thread IR. The simulator's models of the GPU's ops are made from it.
  mlir::OwningOpRef<mlir::ModuleOp> threads;
  /// With no code.
  runtime::Bundle bundle;
  simulator::HostCode code;
};

} // namespace heddle::driver

#endif // HEDDLE_TOOLS_DRIVER_SAVEDSIMULATION_H
