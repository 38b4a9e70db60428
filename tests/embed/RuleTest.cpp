// A `heddle_kernel` is a library, compiled as its attributes say.

#include "tests/embed/large.h"
#include "tests/embed/small.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <bit>
#include <gtest/gtest.h>

namespace heddle::testing {

TEST(Rule, TwoSchedulesOfOneFunctionLinkTogether) {
  FakeGpu &gpu = FakeGpu::get();
  gpu.kernels["matmul_0"] = {};
  // No kernel runs, so the operands may be one, and need no memory.
  auto *operand = std::bit_cast<void *>(uintptr_t{1} << 40);
  auto *result = std::bit_cast<void *>(uintptr_t{2} << 40);
  small_module *small = nullptr;
  large_module *large = nullptr;
  ASSERT_EQ(small_load(&small), HEDDLE_OK) << small_error();
  ASSERT_EQ(large_load(&large), HEDDLE_OK) << large_error();
  EXPECT_EQ(small_launch(small, operand, operand, result, nullptr, 0, nullptr),
            HEDDLE_OK);
  EXPECT_EQ(large_launch(large, operand, operand, result, nullptr, 0, nullptr),
            HEDDLE_OK);
  ASSERT_EQ(gpu.launches.size(), 2);
  EXPECT_EQ(gpu.launches[0].grid[0], 256 / 32 * 512 / 64);
  EXPECT_EQ(gpu.launches[1].grid[0], 256 / 128 * 512 / 64);
  EXPECT_EQ(small_unload(small), HEDDLE_OK);
  EXPECT_EQ(large_unload(large), HEDDLE_OK);
}

} // namespace heddle::testing
