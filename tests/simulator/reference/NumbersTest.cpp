#include "runtime/bundle/Array.h"
#include "verify/reference/Samples.h"
#include "verify/reference/Sum.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

namespace heddle::reference {
namespace {

using enum runtime::ElementType;

auto spans(double low, double high) { return testing::FieldsAre(low, high); }

Sum sumOf(const std::vector<Interval> &terms) {
  Sum sum(0);
  sum.addProducts(Factors(terms),
                  Factors(std::vector<Interval>(terms.size(), 1)));
  return sum;
}

/// Adds in f32 and in order, as a matrix unit that truncates would.
double addTruncating(const std::vector<Interval> &terms) {
  float sum = 0;
  for (Interval term : terms) {
    double exact = sum + term.low;
    sum = exact;
    if (std::fabs(sum) > std::fabs(exact))
      sum = std::nextafter(sum, 0.0F);
  }
  return sum;
}

TEST(IntervalTest, RoundingCanMakeARangeExact) {
  EXPECT_THAT(roundTo(F16, {2049.9, 2050.1}), spans(2050, 2050));
  EXPECT_THAT(roundTo(F16, {2048.9, 2049.1}), spans(2048, 2050));
  EXPECT_TRUE(roundTo(F8E4M3FN, {400, 500}).isUnknown());
  EXPECT_TRUE(roundTo(F8E4M3FN, {-500, 500}).isUnknown());
}

TEST(IntervalTest, HoldsTheTrueResult) {
  EXPECT_THAT(Interval(1) + 0x1p-60, spans(1, 1 + 0x1p-52));
  EXPECT_THAT(Interval(-2, 3) * Interval(-5, 4), spans(-15, 12));
  EXPECT_THAT(abs(Interval(-2, 1)), spans(0, 2));
  EXPECT_TRUE((Interval(-1, 1) * HUGE_VAL).isUnknown());
  EXPECT_TRUE((Interval::unknown() * 0).isUnknown());
  EXPECT_THAT(widenToTf32(-2049), spans(-2050, -2048));
}

TEST(SumTest, IsExactUntilTheAccumulatorRunsOutOfBits) {
  EXPECT_THAT(sumOf({0x1p24 - 2, 1}).getFloat(F32),
              spans(0x1p24 - 1, 0x1p24 - 1));
  EXPECT_THAT(sumOf({0x1p30, 0x1p10, -0x1p30}).getFloat(F32),
              spans(1024, 1024));
  // In this order an f32 gives 0, and in another 1.
  Interval cancelled = sumOf({0x1p24, 1, -0x1p24}).getFloat(F32);
  EXPECT_TRUE(cancelled.contains(0) && cancelled.contains(1));
}

TEST(SumTest, HoldsEveryOrder) {
  std::vector<Interval> terms;
  terms.reserve(1000);
  for (int index = 0; index < 1000; ++index)
    terms.emplace_back(runtime::RandomInputs().getElement(0, F32, index));
  Interval bound = sumOf(terms).getFloat(F32);
  for (int trial = 0; trial < 20; ++trial) {
    std::ranges::shuffle(terms, std::mt19937(trial));
    EXPECT_TRUE(bound.contains(addTruncating(terms)));
  }
  std::ranges::sort(terms, {}, &Interval::low);
  EXPECT_TRUE(bound.contains(addTruncating(terms)));
}

TEST(SumTest, SomeOrderNearlyReachesTheBound) {
  std::vector<Interval> terms(1000, 0x1.fep-24);
  terms[0] = 1;
  Interval bound = sumOf(terms).getFloat(F32);
  double found = addTruncating(terms);
  EXPECT_TRUE(bound.contains(found));
  EXPECT_GT(bound.getMiddle() - found, 0.99 * bound.getRadius());
}

TEST(SumTest, CarriesTheDoubtOfItsFactors) {
  Sum sum(0);
  sum.addProducts(Factors({{Interval(1, 3)}}), Factors({{Interval(9, 11)}}));
  Interval bound = sum.getFloat(F32);
  EXPECT_TRUE(bound.contains(9) && bound.contains(33));
  EXPECT_LT(bound.high, 33.001);
}

TEST(SumTest, AllowsForFp8InThirteenBits) {
  auto bound = [](double first, double rest, Precision precision) {
    std::vector<Interval> lhs(128, rest), rhs(128, 1);
    lhs[0] = first;
    Sum sum(0, precision);
    sum.addProducts(Factors(lhs, precision), Factors(rhs, precision));
    return sum.getFloat(F32);
  };
  // The instruction drops every term but the first.
  EXPECT_FALSE(bound(256, 0x1.ep-6, {}).contains(256));
  Interval lenient = bound(256, 0x1.ep-6, {.fp8Step = 128});
  EXPECT_TRUE(lenient.contains(256));
  EXPECT_LT(lenient.getRadius(), 1.25 * 127 * 0x1.ep-6);
  // Small integers lose nothing, and other types do not go to it.
  EXPECT_TRUE(bound(2, 1, {.fp8Step = 128}).isExact());
  EXPECT_FALSE(bound(257, 0x1.ep-6, {.fp8Step = 128}).contains(257));
}

TEST(SumTest, HasNoBoundWhereSomeOrderOverflows) {
  EXPECT_TRUE(sumOf({40000, -40000, 40000}).getFloat(F16).isUnknown());
}

TEST(SumTest, WrapsIntegers) {
  EXPECT_THAT(sumOf({100, 100}).getInteger(8), spans(-56, -56));
  EXPECT_THAT(sumOf({100, {1, 2}}).getInteger(8), spans(101, 102));
  EXPECT_TRUE(sumOf({126, {1, 2}}).getInteger(8).isUnknown());
}

TEST(SamplesTest, CoverCornersEdgesAndTheInterior) {
  std::vector<int64_t> samples = chooseSamples({1000, 1, 1000}, 100);
  EXPECT_EQ(std::set(samples.begin(), samples.end()).size(), 100U);
  EXPECT_THAT(std::span(samples).first(4),
              testing::UnorderedElementsAre(0, 999, 999000, 999999));
  int top = 0, bottom = 0, left = 0, right = 0;
  for (int64_t index : std::span(samples).subspan(4)) {
    top += index / 1000 == 0;
    bottom += index / 1000 == 999;
    left += index % 1000 == 0;
    right += index % 1000 == 999;
  }
  EXPECT_GE(std::min({top, bottom, left, right}), 5);
  EXPECT_LT(top + bottom + left + right, 33);
}

TEST(SamplesTest, TakeAllOfASmallOutput) {
  EXPECT_THAT(chooseSamples({2, 3}, 100),
              testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(chooseSamples({}, 100), testing::ElementsAre(0));
  EXPECT_THAT(chooseSamples({4, 0}, 100), testing::IsEmpty());
}

} // namespace
} // namespace heddle::reference
