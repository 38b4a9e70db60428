// Lazy tensors, and the views that only move their elements.

#include "verify/reference/LazyTensor.h"

#include "runtime/bundle/Array.h"
#include "support/Message.h"

#include <cstring>

namespace heddle::reference {

int64_t getRowMajorIndex(PointRef shape, PointRef point) {
  int64_t index = 0;
  for (size_t d = 0; d < shape.size(); ++d)
    index = index * shape[d] + point[d];
  return index;
}

Point getPoint(PointRef shape, int64_t index) {
  Point point(shape.size());
  for (size_t d = shape.size(); d-- > 0;) {
    point[d] = index % shape[d];
    index /= shape[d];
  }
  return point;
}

bool isInside(PointRef shape, PointRef point) {
  for (size_t d = 0; d < shape.size(); ++d)
    if (point[d] < 0 || point[d] >= shape[d])
      return false;
  return true;
}

LazyTensor::LazyTensor(PointRef shape, Rule rule,
                       llvm::ArrayRef<LazyTensor> sources) {
  // Each link of a chain takes stack, and time for every element read.
  constexpr int kLongChain = 256, kLongestChain = 4096;
  constexpr int64_t kSmallTensor = 1 << 16;
  int64_t size = runtime::countElements(shape.vec());
  int depth = 0;
  for (const LazyTensor &source : sources)
    depth = std::max(depth, source.node->depth + 1);
  if (depth > kLongChain && size <= kSmallTensor) {
    std::vector<Interval> elements(size);
    for (int64_t index = 0; index < size; ++index)
      elements[index] = rule(getPoint(shape, index));
    rule = [elements = std::move(elements), shape = Point(shape)](PointRef at) {
      return elements[getRowMajorIndex(shape, at)];
    };
    depth = 0;
  }
  if (depth > kLongestChain)
    runtime::fail("the reference cannot follow a chain of more than ",
                  kLongestChain, " ops on tensors of over ", kSmallTensor,
                  " elements; check a smaller problem");
  node = std::make_shared<Node>(Point(shape), std::move(rule), depth);
}

LazyTensor LazyTensor::splat(PointRef shape, Interval value) {
  return {shape, [value](PointRef) { return value; }};
}

LazyTensor viewBytes(runtime::ElementType type, PointRef shape,
                     const std::byte *bytes) {
  int width = runtime::getByteWidth(type);
  return {shape, [=, shape = Point(shape)](PointRef point) -> Interval {
            const std::byte *from =
                bytes + getRowMajorIndex(shape, point) * width;
            if (type != runtime::ElementType::I64)
              return runtime::loadElement(type, from);
            int64_t value;
            std::memcpy(&value, from, sizeof value);
            return wrapInteger(value, 64);
          }};
}

LazyTensor getSizes(const LazyTensor &source) {
  Point shape(source.getShape());
  return {int64_t(shape.size()),
          [shape](PointRef point) { return double(shape[point[0]]); }};
}

LazyTensor reshape(const LazyTensor &source, PointRef shape) {
  return {shape,
          [source, shape = Point(shape)](PointRef point) {
            return source.at(
                getPoint(source.getShape(), getRowMajorIndex(shape, point)));
          },
          source};
}

Slice::Slice(PointRef offsets, PointRef sizes)
    : offsets(offsets), sizes(sizes), strides(sizes.size(), 1),
      dropped(sizes.size()) {}

bool Slice::isInside(PointRef shape) const {
  if (llvm::is_contained(sizes, 0))
    return true;
  Point last = offsets;
  for (size_t d = 0; d < last.size(); ++d)
    last[d] += (sizes[d] - 1) * strides[d];
  return reference::isInside(shape, offsets) &&
         reference::isInside(shape, last);
}

Point Slice::getShape() const {
  Point shape;
  for (size_t d = 0; d < sizes.size(); ++d)
    if (!dropped[d])
      shape.push_back(sizes[d]);
  return shape;
}

LazyTensor Slice::extract(const LazyTensor &source, Interval padding) const {
  auto rule = [*this, source, padding](PointRef point) {
    Point from = offsets;
    for (size_t d = 0; d < from.size(); ++d)
      if (!dropped[d])
        from[d] += point.consume_front() * strides[d];
    return reference::isInside(source.getShape(), from) ? source.at(from)
                                                        : padding;
  };
  return {getShape(), rule, source};
}

LazyTensor Slice::insert(const LazyTensor &part,
                         const LazyTensor &whole) const {
  auto rule = [*this, part, whole](PointRef point) {
    Point within;
    for (size_t d = 0; d < point.size(); ++d) {
      int64_t distance = point[d] - offsets[d];
      int64_t step = strides[d] ? distance / strides[d] : 0;
      if (step < 0 || step >= sizes[d] || step * strides[d] != distance)
        return whole.at(point);
      if (!dropped[d])
        within.push_back(step);
    }
    return part.at(within);
  };
  return {whole.getShape(), rule, {part, whole}};
}

} // namespace heddle::reference
