// Calls on arrays that somebody else laid out.

#include "runtime/launch/Call.h"
#include "tests/runtime/Fixtures.h"

namespace heddle::testing {
namespace {

/// From a matrix of any strides to a dense one.
struct Calls : ::testing::Test {
  Calls() {
    manifest.buffers[0].strides = {Expr::name("down"), Expr::name("across")};
  }

  Bindings bind(const std::vector<ArrayView> &arrays) const {
    return Call(manifest, arrays).getBindings();
  }

  void checkOverlaps(const std::vector<ArrayView> &arrays) const {
    Bundle bundle = {manifest};
    Call(manifest, arrays).checkOverlaps(LaunchTables(bundle));
  }

  Manifest manifest =
      makeBundle("f", "sm_90a",
                 {makeBuffer("a", Role::Input, F32, {Expr::name("M"), 4}),
                  makeBuffer("d", Role::Output, F32, {Expr::name("M"), 4})})
          .manifest;
  alignas(16) std::byte memory[256] = {};
};

TEST_F(Calls, ADynamicStrideIsPositive) {
  EXPECT_EQ(bind({{memory, {4, 4}, {8, 1}}}).at("down"), 8);
  for (int64_t stride : {0, -8}) {
    EXPECT_ERROR(bind({{memory, {4, 4}, {stride, 1}}}),
                 "none may be zero or negative");
    EXPECT_ERROR(bind({{memory, {4, 4}, {1, stride}}}),
                 "none may be zero or negative");
    // The stride of a single row means nothing, and reaches no kernel.
    EXPECT_EQ(bind({{memory, {1, 4}, {stride, 1}}}).at("down"), 4);
  }
}

TEST_F(Calls, ATypeMayRepeatARow) {
  manifest.buffers[0].strides[0] = 0;
  EXPECT_EQ(bind({{memory, {4, 4}, {0, 2}}}).at("across"), 2);
  EXPECT_ERROR(bind({{memory, {4, 4}, {0, 0}}}), "none may be zero");
}

TEST_F(Calls, AResultTakesAnInputsPlaceOnlyElementForElement) {
  ArrayView rows = {memory, {4, 4}, {4, 1}}, columns = {memory, {4, 4}, {1, 4}};
  EXPECT_NO_THROW(checkOverlaps({rows, rows}));
  EXPECT_NO_THROW(
      checkOverlaps({{memory, {1, 4}, {9, 1}}, {memory, {1, 4}, {4, 1}}}));
  EXPECT_ERROR(checkOverlaps({columns, rows}),
               "output 0 ('d') shares memory with input 0 ('a')");
  manifest.problem = {.m = 1, .n = 1, .k = 1, .a = 0, .b = 0, .d = 1};
  EXPECT_ERROR(checkOverlaps({rows, rows}), "shares memory");
}

/// Two views of any strides into one array, of which the second is written.
struct Views : Calls {
  Views() {
    for (Buffer &buffer : manifest.buffers) {
      auto name = [&](const char *part) {
        return Expr::name(buffer.name + part);
      };
      buffer.shape = {name("Rows"), name("Columns")};
      buffer.strides = {name("Down"), name("Across")};
      buffer.type = I16;
      buffer.alignment = 2;
    }
    manifest.buffers[1].role = Role::InOut;
  }

  ArrayView view(int64_t start, std::vector<int64_t> shape,
                 std::vector<int64_t> strides) {
    return {memory + 2 * start, std::move(shape), std::move(strides)};
  }

  bool accepts(const ArrayView &read, const ArrayView &written) const try {
    checkOverlaps({read, written});
    return true;
  } catch (const ArgumentError &) {
    return false;
  }
};

TEST_F(Views, TheBlocksOfAMatrixAreApart) {
  // Each pair of blocks of 2x3 in a matrix of 5x7.
  for (int64_t a = 0; a < 4 * 5; ++a)
    for (int64_t b = 0; b < 4 * 5; ++b) {
      bool areApart =
          std::abs(a / 5 - b / 5) >= 2 || std::abs(a % 5 - b % 5) >= 3;
      ASSERT_EQ(accepts(view(a / 5 * 7 + a % 5, {2, 3}, {7, 1}),
                        view(b / 5 * 7 + b % 5, {2, 3}, {7, 1})),
                areApart || a == b)
          << a << " and " << b;
    }
  // Even and odd columns, and then a block with no rows.
  EXPECT_TRUE(accepts(view(0, {4, 4}, {8, 2}), view(1, {4, 4}, {8, 2})));
  EXPECT_TRUE(accepts(view(0, {4, 4}, {4, 1}), view(1, {0, 4}, {4, 1})));
}

TEST_F(Views, NoTwoThatShareAnElementAreAccepted) {
  std::mt19937 random(1);
  auto draw = [&](int64_t least, int64_t most) -> int64_t {
    return least + random() % (most - least + 1);
  };
  auto list = [](const ArrayView &view) {
    std::vector<std::byte *> elements;
    for (int64_t i = 0; i < view.shape[0]; ++i)
      for (int64_t j = 0; j < view.shape[1]; ++j)
        elements.push_back(view.address +
                           2 * (i * view.strides[0] + j * view.strides[1]));
    return elements;
  };
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    ArrayView views[2];
    for (ArrayView &each : views)
      each =
          view(draw(0, 12), {draw(1, 3), draw(1, 3)}, {draw(1, 8), draw(1, 4)});
    if (!accepts(views[0], views[1]))
      continue;
    ++accepted;
    std::vector read = list(views[0]), written = list(views[1]);
    for (std::byte *element : written) {
      ASSERT_EQ(std::ranges::count(written, element), 1);
      ASSERT_TRUE(read == written || !std::ranges::count(read, element));
    }
  }
  EXPECT_GT(accepted, 500);
}

} // namespace
} // namespace heddle::testing
