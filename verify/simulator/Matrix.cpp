#include "verify/simulator/Matrix.h"

#include "support/Message.h"
#include "verify/simulator/Collective.h"

#include <algorithm>
#include <bit>
#include <cmath>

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
  case Format::E2M1:
    return ElementType::F4E2M1FN;
  case Format::UE8M0:
    return ElementType::F8E8M0FNU;
  case Format::UE4M3:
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

/// The power of two that a float's exponent field stands for, or 0 for zero.
double getPower(double x, Format format) {
  constexpr uint64_t kExponentField = uint64_t{0x7ff} << 52;
  double smallestNormal = format == Format::E4M3   ? 0x1p-6
                          : format == Format::E5M2 ? 0x1p-14
                                                   : 0x1p-126;
  auto power =
      std::bit_cast<double>(std::bit_cast<uint64_t>(x) & kExponentField);
  return x == 0 ? 0 : std::max(power, smallestNormal);
}

Matrix gather(std::span<Thread> warp, const Fragment &fragment, int rows,
              int columns) {
  Matrix matrix(rows, columns);
  auto forEachElement = [&](auto visit) {
    for (Thread &thread : warp)
      for (int slot = 0; slot < fragment.size; ++slot)
        visit(fragment.locate(thread.lane, slot),
              decode(fragment.format, thread.getOperandBytes(fragment.operand),
                     slot));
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

double decode(Format format, const std::byte *from, int position) {
  if (format == Format::E2M1) {
    constexpr double kMagnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    int code = std::to_integer<int>(from[position / 2]) >> position % 2 * 4;
    return code & 8 ? -kMagnitudes[code & 7] : kMagnitudes[code & 7];
  }
  if (position > 0)
    from += position * getByteWidth(format);
  if (format == Format::UE4M3 && std::to_integer<uint8_t>(*from) & 0x80)
    runtime::fail("a ue4m3 scale must have its top bit clear");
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

double getLargestFp8(Format format) {
  return format == Format::E4M3       ? 448
         : format == Format::E4M3FNUZ ? 240
                                      : 57344;
}

void Matrix::scale(int side, int length,
                   llvm::function_ref<double(int, int)> getScale) {
  auto [lines, depth] =
      side == 0 ? std::pair(rows, columns) : std::pair(columns, rows);
  for (int line = 0; line < lines; ++line)
    for (int block = 0; block < depth / length; ++block) {
      double factor = getScale(line, block);
      for (int k = block * length; k < (block + 1) * length; ++k)
        (*this)[side == 0 ? Coordinate{line, k} : Coordinate{k, line}] *=
            factor;
    }
}

void Matrix::addProduct(const Matrix &a, const Matrix &b, double scale) {
  for (int i = 0; i < rows; ++i)
    for (int k = 0; k < a.columns; ++k) {
      double factor = scale * a.elements[i * a.columns + k];
      for (int j = 0; j < columns; ++j)
        elements[i * columns + j] += factor * b.elements[k * columns + j];
    }
}

void Matrix::addProduct(const Matrix &a, const Matrix &b, ShortSum how,
                        double scale) {
  constexpr double kSteps = 1 << ShortSum::kFractionBits;
  // Infinities and NaNs are taken from this.
  Matrix plain = *this;
  plain.addProduct(a, b, scale);

  std::vector<double> right(a.columns), rightPowers(a.columns);
  std::vector<double> leftPowers = a.elements;
  for (double &x : leftPowers)
    x = getPower(x, how.a);
  for (int j = 0; j < columns; ++j) {
    for (int k = 0; k < a.columns; ++k) {
      right[k] = scale * b.elements[k * columns + j];
      rightPowers[k] = getPower(right[k], how.b);
    }
    for (int i = 0; i < rows; ++i) {
      double &sum = elements[i * columns + j];
      if (!std::isfinite(plain[{i, j}])) {
        sum = plain[{i, j}];
        continue;
      }
      const double *left = &a.elements[i * a.columns];
      const double *powers = &leftPowers[i * a.columns];
      for (int first = 0; first < a.columns; first += how.group) {
        double largest = getPower(sum, Format::F32);
        for (int k = first; k < first + how.group; ++k)
          largest = std::max(largest, powers[k] * rightPowers[k]);
        if (largest == 0)
          continue;
        // In units of the last bit that is kept.
        double toUnits = kSteps / largest;
        auto units = int32_t(sum * toUnits);
        for (int k = first; k < first + how.group; ++k)
          units += int32_t(left[k] * right[k] * toUnits);
        int excess = std::bit_width(unsigned(std::abs(units)) >>
                                    (ShortSum::kFractionBits + 1));
        units -= units % (1 << excess);
        sum = units / toUnits;
      }
    }
  }
}

Model modelWarpMultiply(const WarpMultiply &multiply) {
  return [multiply](Thread &thread) {
    const auto &[m, n, k, a, b, c, shortSum, scales] = multiply;
    int warpSize = thread.cluster.launch.code.warpSize;
    converge(thread, warpSize, [&](std::span<Thread> warp) {
      Matrix sum = gather(warp, c, m, n);
      Matrix lhs = gather(warp, a, m, k), rhs = gather(warp, b, k, n);
      for (int side = 0; scales && side < 2; ++side)
        (side == 0 ? lhs : rhs)
            .scale(side, scales->length, [&](int line, int block) {
              return decode(scales->format,
                            scales->locate(warp, side, line, block));
            });
      if (shortSum)
        sum.addProduct(lhs, rhs, *shortSum);
      else
        sum.addProduct(lhs, rhs);
      int width = getByteWidth(c.format);
      for (Thread &member : warp)
        for (int slot = 0; slot < c.size; ++slot)
          encode(c.format, member.getResultBytes() + slot * width,
                 sum[c.locate(member.lane, slot)]);
    });
  };
}

} // namespace heddle::simulator
