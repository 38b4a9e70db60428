// A tensor as a rule for its elements, so that one costs no more than it needs.
//
// One element of a matmul asks for a row and a column of its operands, and if
// those are random inputs, each of their elements is a hash. Nothing else of
// the problem is ever computed, or stored.

#ifndef HEDDLE_VERIFY_REFERENCE_LAZYTENSOR_H
#define HEDDLE_VERIFY_REFERENCE_LAZYTENSOR_H

#include "verify/reference/Interval.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <functional>
#include <memory>

namespace heddle::reference {

/// Coordinates, or a shape.
using Point = llvm::SmallVector<int64_t, 6>;
using PointRef = llvm::ArrayRef<int64_t>;

int64_t getRowMajorIndex(PointRef shape, PointRef point);
Point getPoint(PointRef shape, int64_t index);
bool isInside(PointRef shape, PointRef point);

/// Immutable, and cheap to copy. A scalar has rank 0.
class LazyTensor {
public:
  using Rule = std::function<Interval(PointRef)>;

  /// `sources` are the tensors that the rule reads. Where a loop has made a
  /// long chain of them, a small tensor is computed at once, and a large one
  /// throws `runtime::Error`.
  LazyTensor(PointRef shape, Rule rule,
             llvm::ArrayRef<LazyTensor> sources = {});
  static LazyTensor splat(PointRef shape, Interval value);

  PointRef getShape() const { return node->shape; }
  /// The point is inside the shape.
  Interval at(PointRef point) const { return node->rule(point); }

private:
  struct Node {
    Point shape;
    Rule rule;
    int depth = 0;
  };
  std::shared_ptr<const Node> node;
};

/// Row-major elements in memory, which must outlive the result.
LazyTensor viewBytes(runtime::ElementType type, PointRef shape,
                     const std::byte *bytes);

/// The shape, as a tensor of rank 1.
LazyTensor getSizes(const LazyTensor &source);

LazyTensor reshape(const LazyTensor &source, PointRef shape);

/// A strided box within a tensor.
struct Slice {
  /// With strides of 1, and no dimension dropped.
  Slice(PointRef offsets, PointRef sizes);

  bool isInside(PointRef shape) const;
  /// The sizes that are not dropped.
  Point getShape() const;

  /// What lies outside `source` is `padding`.
  LazyTensor extract(const LazyTensor &source,
                     Interval padding = Interval::unknown()) const;
  /// `whole` with `part` in the box. What lies outside `whole` is left out.
  LazyTensor insert(const LazyTensor &part, const LazyTensor &whole) const;

  Point offsets, sizes, strides;
  /// Dimensions of size 1 that the part does not have.
  llvm::SmallVector<bool> dropped;
};

} // namespace heddle::reference

#endif // HEDDLE_VERIFY_REFERENCE_LAZYTENSOR_H
