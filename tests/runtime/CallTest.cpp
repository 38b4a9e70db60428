// Calls on arrays that somebody else laid out.

#include "runtime/Call.h"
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
  EXPECT_NO_THROW(bind({rows, rows}));
  EXPECT_NO_THROW(bind({{memory, {1, 4}, {9, 1}}, {memory, {1, 4}, {4, 1}}}));
  EXPECT_ERROR(bind({columns, rows}), "shares memory with input 0");
}

} // namespace
} // namespace heddle::testing
