// Reads the formulas of the ops that lie between some producers and a sum.
//
// Those ops are its *members*. Each must be elementwise, a reshape, or a
// reduction along the sum's own loop, and only a producer may be a contraction.
// What else they read stays a tensor, except a mask that is computed from
// indices: whoever skips masked tiles has to see its arithmetic.

#ifndef HEDDLE_TRANSFORMS_ONLINE_TRACER_H
#define HEDDLE_TRANSFORMS_ONLINE_TRACER_H

#include "gpu/Refusal.h"
#include "transforms/online/Indices.h"

namespace heddle::online {

class Tracer {
public:
  /// `rows` is the loop along the rows of a contraction's tile, or -1. All that
  /// the formulas read is at hand before `top`.
  Tracer(Formulas &formulas, const Indices &indices, int rows,
         llvm::ArrayRef<mlir::Operation *> producers, mlir::Operation *top);

  /// After a refusal, the builder of the formulas has the culprit's location.
  llvm::Expected<mlir::Value> trace(const Read &element);
  /// A value of a linalg op's body. `getOperand` gives the operands' elements.
  llvm::Expected<mlir::Value>
  traceBody(mlir::linalg::LinalgOp op, mlir::Value value,
            const Coordinates &loops,
            llvm::function_ref<Read(mlir::OpOperand &)> getOperand);
  /// Takes in the members' other users as far as it can, such as the sum of a
  /// second result.
  void traceUsers();

  bool isMember(mlir::Operation *op);

  /// The members and the masks, from the last to the first.
  llvm::SmallVector<mlir::Operation *> getOps() const;

  struct Member {
    Coordinates at;
    mlir::Value formula;
  };
  llvm::MapVector<mlir::Value, Member> members;

private:
  bool isMask(const Read &element) const;
  llvm::Error reject(mlir::Operation *op, llvm::StringRef reason);
  llvm::Expected<mlir::Value> read(const Read &element);
  llvm::Expected<mlir::Value> traceOp(const Read &element);
  llvm::Expected<mlir::Value>
  traceProduct(mlir::linalg::LinalgOp op, Coordinates loops, mlir::Value start);
  llvm::Expected<mlir::Value> traceFold(mlir::linalg::LinalgOp op,
                                        unsigned result, Coordinates loops,
                                        mlir::Value start);
  llvm::Expected<mlir::Value> traceSoftmax(mlir::linalg::SoftmaxOp op,
                                           const Coordinates &at);
  std::optional<Read> findUser(mlir::OpOperand &use, const Coordinates &at);

  Formulas &formulas;
  const Indices &indices;
  int rows;
  mlir::Operation *top, *earliest;
  llvm::DenseMap<mlir::Operation *, bool> membership;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Member, 1>> traced;
  int depth = 0;
};

} // namespace heddle::online

#endif // HEDDLE_TRANSFORMS_ONLINE_TRACER_H
