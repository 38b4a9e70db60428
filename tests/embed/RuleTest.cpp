// A `heddle_kernel` is a library, compiled as its attributes say.

#include "tests/embed/large.h"
#include "tests/embed/small.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <gtest/gtest.h>

namespace heddle::testing {

TEST(Rule, TwoSchedulesOfOneFunctionLinkTogether) {
  FakeGpu &gpu = FakeGpu::get();
  gpu.kernels["matmul_0"] = {};
  alignas(16) char buffer[1];
  small_module *small = nullptr;
  large_module *large = nullptr;
  ASSERT_EQ(small_load(&small), HEDDLE_OK) << small_error();
  ASSERT_EQ(large_load(&large), HEDDLE_OK) << large_error();
  EXPECT_EQ(small_launch(small, buffer, buffer, buffer, nullptr, 0, nullptr),
            HEDDLE_OK);
  EXPECT_EQ(large_launch(large, buffer, buffer, buffer, nullptr, 0, nullptr),
            HEDDLE_OK);
  ASSERT_EQ(gpu.launches.size(), 2);
  EXPECT_EQ(gpu.launches[0].grid[0], 256 / 32 * 512 / 64);
  EXPECT_EQ(gpu.launches[1].grid[0], 256 / 128 * 512 / 64);
  EXPECT_EQ(small_unload(small), HEDDLE_OK);
  EXPECT_EQ(large_unload(large), HEDDLE_OK);
}

} // namespace heddle::testing
