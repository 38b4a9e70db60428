// Element conversions, and random inputs.

#include "runtime/bundle/Array.h"
#include "tests/runtime/Fixtures.h"

#include <bit>
#include <cmath>
#include <set>

namespace heddle::testing {
namespace {

double roundTo(ElementType type, double value) {
  return makeArray(type, {}, {value}).get(0);
}

double decode(ElementType type, uint16_t bits) {
  return loadElement(type, reinterpret_cast<std::byte *>(&bits));
}

TEST(ElementType, SixteenBitFloatsDecodeAsTheCompilersDo) {
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    double half = std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
    ASSERT_THAT(decode(F16, bits), ::testing::NanSensitiveDoubleEq(half));
    ASSERT_THAT(decode(BF16, bits), ::testing::NanSensitiveDoubleEq(
                                        std::bit_cast<float>(bits << 16)));
  }
}

TEST(ElementType, EverySmallFloatRoundsToNearestEven) {
  for (ElementType type :
       {F16, BF16, F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ}) {
    SCOPED_TRACE(getName(type));
    for (uint16_t bits = 0; std::isfinite(decode(type, bits + 1)); ++bits) {
      double low = decode(type, bits), high = decode(type, bits + 1);
      double middle = (low + high) / 2;
      ASSERT_EQ(roundTo(type, -high), -high);
      ASSERT_EQ(roundTo(type, std::nextafter(middle, low)), low);
      ASSERT_EQ(roundTo(type, std::nextafter(middle, high)), high);
      ASSERT_EQ(roundTo(type, middle), bits % 2 ? high : low);
    }
    EXPECT_TRUE(std::isnan(roundTo(type, NAN)));
  }
}

TEST(ElementType, RangesEndWhereTheFormatsSay) {
  EXPECT_EQ(decode(F8E4M3FN, 0x7e), 448);
  EXPECT_EQ(decode(F8E5M2, 0x7b), 57344);
  EXPECT_EQ(decode(F8E4M3FNUZ, 0x7f), 240);
  EXPECT_EQ(decode(F8E5M2FNUZ, 0x7f), 57344);
  EXPECT_EQ(roundTo(F16, 65519), 65504);
  EXPECT_EQ(roundTo(F16, 65520), INFINITY);
  EXPECT_TRUE(std::isnan(roundTo(F8E4M3FN, 480)));
  EXPECT_EQ(roundTo(F8E4M3FNUZ, -1e-9), 0);
  EXPECT_EQ(roundTo(I8, 300), 127);
  EXPECT_EQ(roundTo(I8, -300), -128);
}

TEST(ElementType, MicroscalingFloatsHaveTheValuesOfTheirSpecification) {
  constexpr double kValues[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (uint16_t code = 0; code < 16; ++code)
    EXPECT_EQ(decode(F4E2M1FN, code), kValues[code % 8] * (code < 8 ? 1 : -1));
  EXPECT_EQ(roundTo(F4E2M1FN, 2.5), 2);
  EXPECT_EQ(roundTo(F4E2M1FN, 3.5), 4);
  EXPECT_EQ(roundTo(F4E2M1FN, -INFINITY), -6);
  EXPECT_EQ(roundTo(F4E2M1FN, -NAN), 6);

  for (uint16_t code = 0; code < 255; ++code) {
    double scale = std::ldexp(1, code - 127);
    EXPECT_EQ(decode(F8E8M0FNU, code), scale);
    EXPECT_EQ(roundTo(F8E8M0FNU, 0.75 * scale), scale);
    EXPECT_EQ(roundTo(F8E8M0FNU, -std::nextafter(1.5 * scale, 0)), scale);
  }
  EXPECT_EQ(roundTo(F8E8M0FNU, 0), 0x1p-127);
  EXPECT_TRUE(std::isnan(roundTo(F8E8M0FNU, 0x1.8p127)));
}

TEST(ElementType, NamesReadBackAndPoisonIsNan) {
  for (int i = 0; i <= static_cast<int>(I64); ++i) {
    auto type = static_cast<ElementType>(i);
    EXPECT_EQ(parseElementType(getName(type)), type);
    std::vector<std::byte> poison(8, getPoisonByte(type));
    EXPECT_EQ(std::isnan(loadElement(type, poison.data())),
              isFloat(type) && type != F4E2M1FN);
  }
  EXPECT_FALSE(parseElementType("f17"));
}

TEST(Array, RefusesImpossibleShapes) {
  EXPECT_ERROR(Array(F32, {2, -1}), "negative size");
  EXPECT_ERROR(Array(F32, {1LL << 40, 1LL << 40}), "too large");
  EXPECT_EQ(Array(F32, {1LL << 60, 0}).size(), 0);
}

TEST(RandomInputs, AnElementIsTheSameAloneAndInAnArrayOfAnySize) {
  RandomInputs random = {3};
  for (ElementType type : {F4E2M1FN, F8E8M0FNU, F8E5M2, F16, F32, I2, I64})
    for (int64_t size : {1001, 70003}) {
      Array array = random.getArray(1, type, {size});
      for (int64_t index = size - 1; index >= 0; index -= 97)
        ASSERT_EQ(array.get(index), random.getElement(1, type, index));
    }
}

TEST(RandomInputs, HaveTheStatedDistributions) {
  double sum = 0, squares = 0, count = 100000;
  for (double value : getValues(RandomInputs().getArray(0, F32, {100000}))) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / count, 0, 0.02);
  EXPECT_NEAR(squares / count, 1, 0.03);
  RandomInputs small = {0, Distribution::SmallIntegers};
  std::vector<double> values = getValues(small.getArray(0, F16, {100}));
  EXPECT_THAT(std::set(values.begin(), values.end()),
              ElementsAre(-2, -1, 0, 1, 2));
}

// The checks of stored bundles were computed from these very numbers.
TEST(RandomInputs, TakeEveryNarrowValueAndKeepScalesNearOne) {
  auto draw = [](ElementType type, Distribution distribution) {
    std::vector<double> values =
        getValues(RandomInputs{1, distribution}.getArray(0, type, {1000}));
    return std::set(values.begin(), values.end());
  };
  using enum Distribution;
  EXPECT_EQ(draw(I4, Normal).size(), 16);
  // The two zeros are equal.
  EXPECT_EQ(draw(F4E2M1FN, Normal).size(), 15);
  EXPECT_THAT(draw(I2, SmallIntegers), ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(draw(F8E8M0FNU, Normal), ElementsAre(0.25, 0.5, 1, 2, 4));
  EXPECT_THAT(draw(F8E8M0FNU, SmallIntegers), ElementsAre(1, 2));
}

TEST(RandomInputs, FollowTheirAdjustments) {
  constexpr int64_t kSize = 100000, kHighest = 1000000;
  RandomInputs plain = {5}, adjusted = plain;
  adjusted.adjustments = {{0, {{1, kHighest}}, 0}, {1, std::nullopt, -3}};
  std::vector<double> ids = getValues(adjusted.getArray(0, I64, {kSize}));
  EXPECT_THAT(std::ranges::min(ids), ::testing::DoubleNear(100, 99));
  EXPECT_THAT(std::ranges::max(ids),
              ::testing::DoubleNear(kHighest - 100, 100));
  EXPECT_EQ(ids[77], adjusted.getElement(0, I64, 77));
  EXPECT_EQ(adjusted.getArray(1, F32, {kSize}).get(77),
            plain.getElement(1, F32, 77) / 8);
  EXPECT_EQ(adjusted.getElement(1, F32, 77), plain.getElement(1, F32, 77) / 8);
  EXPECT_EQ(adjusted.getElement(2, F32, 77), plain.getElement(2, F32, 77));
}

TEST(RandomInputs, ArePartOfFormat1) {
  RandomInputs normal = {7}, small = {7, Distribution::SmallIntegers};
  EXPECT_THAT(
      getValues(normal.getArray(1, F16, {4})),
      ElementsAre(-0.505859375, 0.27392578125, -0.71630859375, 1.1689453125));
  EXPECT_THAT(getValues(small.getArray(0, I8, {8})),
              ElementsAre(-2, 0, -2, 2, 2, 1, 1, 2));
}

} // namespace
} // namespace heddle::testing
