// Follows one block through a kernel's tile IR, and moves no data.
//
// Loops and branches are taken as the block would take them. Index arithmetic
// is evaluated by MLIR's own folders, and `tile.coords` by the very ops that
// the lowering turns it into. So what a visitor sees is what the kernel does,
// and no rule of the lowering is written down a second time.

#ifndef HEDDLE_TOOLS_EXPLAIN_WALK_H
#define HEDDLE_TOOLS_EXPLAIN_WALK_H

#include "gpu/Target.h"
#include "gpu/ir/Tile.h"

namespace heddle::explain {

class BlockWalk {
public:
  /// How many turns of a loop to take: of one over tiles, and of any other.
  struct Limits {
    int64_t tiles, steps;
  };
  /// The role of the threads that issue copies. Teams count from 0.
  static constexpr int kProducer = -1;

  /// Adds ops to the kernel. `symbols` are the launch's: see gpu/ir/Launch.h.
  BlockWalk(tile::KernelOp kernel, const Target &target,
            llvm::ArrayRef<int64_t> symbols, int64_t blocks);

  /// Visits each op that is not arithmetic, a loop before its body. The
  /// producer runs to its end first, and then each team.
  void run(int64_t block, Limits limits,
           llvm::function_ref<void(mlir::Operation *)> visit);

  /// The present value of an index, and that of a launch expression.
  int64_t get(mlir::Value index) const;
  int64_t get(mlir::AffineExpr expr) const;
  /// Its rows and columns, at this launch.
  tile::Coord getSize(tile::ViewAttr view) const;
  int getRole() const { return role; }
  /// How many executions this one stands for, given the turns left out.
  double getWeight() const { return weight; }

  static bool isOverTiles(mlir::Operation *loop);

  tile::KernelOp kernel;
  const Target &target;
  const int64_t blocks;

private:
  void expand(tile::CoordsOp coords);
  void run(mlir::Block &body);
  void runLoop(mlir::Operation *op);
  void runRoles(tile::RolesOp roles);
  void fold(mlir::Operation *op);
  void set(mlir::Value index, int64_t value);

  llvm::SmallVector<int64_t> symbols;
  /// For each result of a `tile.coords`, what the lowering would put for it.
  llvm::DenseMap<mlir::Value, mlir::Value> expansions;
  llvm::DenseMap<mlir::Value, mlir::Attribute> values;

  int64_t block = 0;
  Limits limits = {};
  llvm::function_ref<void(mlir::Operation *)> visit;
  int role = 0;
  double weight = 1;
};

} // namespace heddle::explain

#endif // HEDDLE_TOOLS_EXPLAIN_WALK_H
