// Runs kernels on the CPU.

#ifndef HEDDLE_VERIFY_SIMULATOR_SIMULATOR_H
#define HEDDLE_VERIFY_SIMULATOR_SIMULATOR_H

#include "runtime/bundle/Executor.h"
#include "verify/simulator/Touch.h"

#include "mlir/IR/BuiltinOps.h"

namespace heddle::simulator {

struct Options {
  /// Few, so that persistent blocks take several tiles even in small tests.
  int64_t multiprocessors = 4;
};

/// What a few blocks of a large launch have done.
struct Sample {
  /// An output's element, by their position and row-major index.
  std::function<double(int, int64_t)> read;
  /// For each output, the row-major indices of the elements that are final.
  std::vector<std::vector<int64_t>> written;
  /// How many were checked, and how many the launches have.
  int64_t blocks = 0, allBlocks = 0;
};

/// What a kernel has written to a buffer that a later kernel names.
struct Handover {
  const runtime::Kernel &kernel;
  /// The buffer's memory, as one row.
  runtime::Array elements;
  /// The indices of those that this kernel wrote.
  std::vector<int64_t> written;
  /// Whether only a few of its blocks have run.
  bool isPartial;
};

/// Hears of each handover. It may fill in the `elements` of a partial one and
/// return true, and then the kernel's other blocks need not run.
using Relay = llvm::function_ref<bool(Handover &)>;

/// How a launch went that was only watched.
struct Glimpse {
  /// In its whole grid.
  int64_t blocks = 0;
  /// Why it stopped early, if it did.
  std::string interruption = {};
};

/// A launch throws `runtime::Error` on a race, an access out of bounds or a
/// deadlock, and names the block, the thread and the place.
class Simulator : public runtime::Executor {
public:
  /// Runs every block, as `runtime::execute` does, and returns the outputs.
  virtual std::vector<runtime::Array>
  run(std::span<const runtime::Array> inputs, Relay relay) = 0;

  /// Runs the first cluster of each kernel, the last, and one between them. If
  /// a later kernel may need them, and `relay` does not stand in for them, the
  /// others run too, unchecked for races in global memory. If the grid depends
  /// on the number of multiprocessors, there are so many that the first cluster
  /// takes two turns, and the others one.
  virtual Sample sample(std::span<const runtime::Array> inputs,
                        Relay relay) = 0;

  /// Runs the kernel's first clusters, on zeros, unchecked for races, and for a
  /// few million accesses at most. A persistent kernel gets so many
  /// multiprocessors that each cluster takes one turn.
  virtual Glimpse watch(const runtime::Kernel &kernel,
                        runtime::Bindings bindings, int64_t clusters,
                        const Watcher &watcher) = 0;
};

/// Compiles per-thread IR for the CPU, and leaves `threads` as it was. The
/// module has an `llvm.func` for each kernel of the bundle's manifest. Returns
/// null after a diagnostic if it holds an op that the simulator has no model
/// of.
std::unique_ptr<Simulator> load(mlir::ModuleOp threads, runtime::Bundle bundle,
                                const Options &options = {});

} // namespace heddle::simulator

#endif // HEDDLE_VERIFY_SIMULATOR_SIMULATOR_H
