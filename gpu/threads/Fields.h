// Finds where a small integer's bits lie, from the arithmetic that a thread
// does to get them.
//
//     %b = trunci (shrui %word, %s) : i8
//     %n = andi (shrui %b, 4), 15
//     %x = subi (extui %n), 8          4 bits at %s + 4 of %word, less 8
//
// Shifts may differ between threads. It is enough to know which of their bits
// can be set.

#ifndef HEDDLE_GPU_THREADS_FIELDS_H
#define HEDDLE_GPU_THREADS_FIELDS_H

#include "gpu/threads/ThreadBuilder.h"

#include "llvm/Support/KnownBits.h"

namespace heddle::tile {

/// An integer that is the low bits of another, less a number that is small too.
struct Field {
  /// A larger constant is no zero point.
  static constexpr int64_t kLargestBias = 256;

  mlir::Value holder;
  unsigned width;
  bool isSigned;
  int64_t bias = 0;
  /// If not null, a further number to subtract, such as a zero point.
  std::shared_ptr<const Field> zero = nullptr;

  /// The least and the greatest value.
  std::pair<int64_t, int64_t> getRange() const;
};

/// The place of a field's lowest bit in an i32. Both are i32.
struct BitPlace {
  mlir::Value word, shift;
  llvm::KnownBits knownShift;
};

class FieldFinder {
public:
  explicit FieldFinder(int64_t threads) : threads(threads) {}

  /// The integer as a field of at most 8 bits, when it is read as signed or as
  /// unsigned.
  static std::optional<Field> match(mlir::Value value, bool isSigned);
  /// The earliest word that holds the low `width` bits of the value.
  BitPlace locate(ThreadBuilder &b, mlir::Value value, unsigned width);

private:
  /// Of the value's low 32 bits. What it lacks of those counts as zeros.
  llvm::KnownBits getKnownBits(mlir::Value value);
  llvm::KnownBits findKnownBits(mlir::Operation *op);
  llvm::KnownBits tryEachThread(mlir::affine::AffineApplyOp op);

  int64_t threads;
  llvm::DenseMap<mlir::Value, llvm::KnownBits> known;
  /// The first function of the thread's number that gave these values.
  std::map<llvm::SmallVector<int64_t>, mlir::AffineExpr> functions;
};

} // namespace heddle::tile

#endif // HEDDLE_GPU_THREADS_FIELDS_H
