#include "simulator/Matrix.h"

#include "runtime/Message.h"
#include "simulator/Collective.h"

#include <bit>

namespace heddle::simulator {
namespace {

using runtime::ElementType;

/// The type that has the format's bits.
ElementType getStorageType(Format format) {
  switch (format) {
  case Format::F32:
  case Format::TF32:
    return ElementType::F32;
  case Format::F16:
    return ElementType::F16;
  case Format::BF16:
    return ElementType::BF16;
  case Format::E4M3:
    return ElementType::F8E4M3FN;
  case Format::E5M2:
    return ElementType::F8E5M2;
  case Format::E4M3FNUZ:
    return ElementType::F8E4M3FNUZ;
  case Format::E5M2FNUZ:
    return ElementType::F8E5M2FNUZ;
  case Format::S8:
  case Format::U8:
    return ElementType::I8;
  case Format::S32:
  case Format::SaturatingS32:
    return ElementType::I32;
  }
  __builtin_unreachable();
}

Matrix gather(std::span<Thread> warp, const Fragment &fragment, int rows,
              int columns) {
  Matrix matrix(rows, columns);
  int width = getByteWidth(fragment.format);
  auto forEachElement = [&](auto visit) {
    for (Thread &thread : warp)
      for (int slot = 0; slot < fragment.size; ++slot)
        visit(fragment.locate(thread.lane, slot),
              decode(fragment.format,
                     thread.getOperandBytes(fragment.operand) + slot * width));
  };

  forEachElement([&](Coordinate at, double value) { matrix[at] = value; });
  if (fragment.size * std::ssize(warp) > rows * columns)
    forEachElement([&](Coordinate at, double value) {
      if (std::bit_cast<uint64_t>(value) != std::bit_cast<uint64_t>(matrix[at]))
        runtime::fail("the lanes that hold element [", at.row, ", ", at.column,
                      "] of operand ", fragment.operand,
                      " must agree, but have ", value, " and ", matrix[at]);
    });
  return matrix;
}

} // namespace

int getByteWidth(Format format) {
  return runtime::getByteWidth(getStorageType(format));
}

double decode(Format format, const std::byte *from) {
  if (format == Format::U8)
    return std::to_integer<uint8_t>(*from);
  if (format == Format::TF32) {
    uint32_t bits;
    std::memcpy(&bits, from, sizeof bits);
    return std::bit_cast<float>(bits >> 13 << 13);
  }
  return runtime::loadElement(getStorageType(format), from);
}

void encode(Format format, std::byte *to, double value) {
  if (format == Format::S32)
    value = static_cast<int32_t>(static_cast<int64_t>(value));
  runtime::storeElement(getStorageType(format), to, value);
}

void Matrix::addProduct(const Matrix &a, const Matrix &b, double scale) {
  for (int i = 0; i < rows; ++i)
    for (int k = 0; k < a.columns; ++k) {
      double factor = scale * a.elements[i * a.columns + k];
      for (int j = 0; j < columns; ++j)
        elements[i * columns + j] += factor * b.elements[k * columns + j];
    }
}

Model modelWarpMultiply(const WarpMultiply &multiply) {
  return [multiply](Thread &thread) {
    const auto &[m, n, k, a, b, c] = multiply;
    int warpSize = thread.cluster.launch.code.warpSize;
    converge(thread, warpSize, [&](std::span<Thread> warp) {
      Matrix sum = gather(warp, c, m, n);
      sum.addProduct(gather(warp, a, m, k), gather(warp, b, k, n));
      int width = getByteWidth(c.format);
      for (Thread &member : warp)
        for (int slot = 0; slot < c.size; ++slot)
          encode(c.format, member.getResultBytes() + slot * width,
                 sum[c.locate(member.lane, slot)]);
    });
  };
}

} // namespace heddle::simulator
