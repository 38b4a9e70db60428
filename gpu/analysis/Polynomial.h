// A normal form for launch expressions, so that equal ones look the same.
//
// MLIR leaves a product of symbols as it was written. Here `s1 * 4 * (s2 + 1)`
// and `(s2 * s1 + s1) * 4` are both `4·s1·s2 + 4·s1`. The factors are *atoms*:
// symbols, and `floordiv`s. A `ceildiv` or a `mod` is said with a `floordiv`.

#ifndef HEDDLE_GPU_ANALYSIS_POLYNOMIAL_H
#define HEDDLE_GPU_ANALYSIS_POLYNOMIAL_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/MapVector.h"

#include <map>

namespace heddle {

class Polynomial {
public:
  /// Whether one expression comes before another. An expression comes after
  /// those whose symbols are all lower than its highest, and after its parts.
  static bool precedes(mlir::AffineExpr lhs, mlir::AffineExpr rhs);

  /// Atoms, in order.
  using Product = llvm::SmallVector<mlir::AffineExpr, 2>;
  struct ProductOrder {
    bool operator()(const Product &lhs, const Product &rhs) const;
  };
  /// The coefficient of each product. None is 0.
  using Terms = std::map<Product, int64_t, ProductOrder>;

  /// Nothing if a coefficient overflows, or the terms are very many.
  static std::optional<Polynomial> of(mlir::AffineExpr expr);
  /// The normal form, or `expr` itself if it has none.
  static mlir::AffineExpr normalize(mlir::AffineExpr expr);

  const Terms &getTerms() const { return terms; }
  /// With `value` in place of each factor that is `atom`.
  mlir::AffineExpr getExpr(mlir::AffineExpr atom = {},
                           mlir::AffineExpr value = {}) const;
  /// The quotient, if the division leaves nothing over.
  std::optional<Polynomial> divideExactly(const Polynomial &divisor) const;

private:
  explicit Polynomial(mlir::MLIRContext *context) : context(context) {}

  /// Each adds the product of its arguments, or fails as `of` does.
  bool add(const Product &product, int64_t coefficient, int64_t factor);
  bool add(const Polynomial &lhs, const Polynomial &rhs, int64_t factor);
  bool add(mlir::AffineExpr expr, int64_t factor);

  mlir::MLIRContext *context;
  Terms terms;
};

/// An expression as a sum of atoms that depend on dimensions, each with a
/// coefficient that does not. The atom of the constant term is 1.
using Terms = llvm::MapVector<mlir::AffineExpr, mlir::AffineExpr>;
Terms splitTerms(mlir::AffineExpr expr);

} // namespace heddle

#endif // HEDDLE_GPU_ANALYSIS_POLYNOMIAL_H
