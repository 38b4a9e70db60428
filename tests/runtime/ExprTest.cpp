// Launch-time expressions.

#include "runtime/bundle/Expr.h"
#include "tests/runtime/Fixtures.h"

namespace heddle::testing {
namespace {

int64_t compute(std::string_view text) {
  return Expr::parse(text).evaluate({{"M", 200}, {"arg0.1", -7}});
}

TEST(Expr, Evaluates) {
  EXPECT_EQ(compute("min(ceildiv(M, 128), 132)"), 2);
  EXPECT_EQ(compute("1 + M * 2 - 3 - 4"), 394);
  EXPECT_EQ(compute("mod(M * 2, 16) == 0"), 1);
  EXPECT_EQ(compute("M + 1 <= max(M, 3)"), 0);
  EXPECT_EQ(compute("floordiv(arg0.1, 2)"), -4);
  EXPECT_EQ(compute("ceildiv(arg0.1, 2)"), -3);
  EXPECT_EQ(compute("mod(arg0.1, 4)"), 1);
  EXPECT_EQ(Expr::parse("(2 + 3) * 4").getConstant(), 20);
}

TEST(Expr, NamesWhatGoesWrong) {
  EXPECT_ERROR(compute("N"), "the size 'N' has no value");
  EXPECT_ERROR(compute("mod(M, 0)"), "divides by zero");
  EXPECT_ERROR(compute("M * 9223372036854775807"), "overflows 64 bits");
  EXPECT_ERROR(compute("99999999999999999999"), "at most 64 bits");
  EXPECT_ERROR(compute("M 2"), "expected an operator at column 3");
  EXPECT_ERROR(compute("pow(M, 2)"), "calls 'pow'");
  EXPECT_ERROR(compute(std::string(100000, '(')), "at most 1000 operands");
}

Expr draw(std::mt19937 &random, int depth) {
  if (depth > 0 && random() % 4) {
    auto op = static_cast<Expr::Op>(random() % 9);
    Expr lhs = draw(random, depth - 1);
    return {op, lhs, draw(random, depth - 1)};
  }
  return random() % 2 ? Expr::name("M") : static_cast<int>(random() % 9) - 4;
}

TEST(Expr, ParsesWhatItPrints) {
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    Expr expr = draw(random, 4);
    ASSERT_EQ(Expr::parse(expr.str()), expr);
  }
}

} // namespace
} // namespace heddle::testing
