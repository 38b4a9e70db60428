// What the HIP runtime is asked to do.

#include "runtime/DeviceExecutor.h"
#include "runtime/Platform.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <hip/hip_runtime_api.h>

namespace heddle::testing {
namespace {

struct Hip : ::testing::Test {
  Hip() { gpu.kernels["fill"] = {{8, 8}}; }

  void TearDown() override {
    EXPECT_THAT(gpu.allocations, IsEmpty());
    EXPECT_EQ(gpu.liveHandles, 0);
  }

  Array run() {
    DeviceExecutor executor(openDevice("hip", std::nullopt), bundle);
    return execute(executor, {}).at(0);
  }

  static Bundle makeFill() {
    Bundle fill =
        makeBundle("fill", "gfx942", {makeBuffer("d", Role::Output, I64, {1})});
    fill.manifest.variants[0].kernels[0].parameters.emplace_back(
        ScalarParameter{1LL << 40});
    return fill;
  }

  FakeGpu &gpu = FakeGpu::install();
  Bundle bundle = makeFill();
  Kernel &kernel = bundle.manifest.variants[0].kernels[0];
};

TEST_F(Hip, LaunchesAsTheManifestSays) {
  kernel.grid = {Expr::name(kMultiprocessors), 2, 3};
  kernel.block = {64, 4, 1};
  kernel.sharedBytes = 65536;
  bundle.manifest.buffers[0].alignment = 4096;
  gpu.kernels["fill"].body = [](const FakeLaunch &launch) {
    *launch.get<int64_t *>(0) = launch.get<int64_t>(1);
  };
  EXPECT_EQ(run().get(0), 0x1p40);
  EXPECT_EQ(gpu.loadedCode, "the HSACO");
  const FakeLaunch &launch = gpu.launches.at(0);
  EXPECT_THAT(launch.grid, ElementsAre(132, 2, 3));
  EXPECT_THAT(launch.block, ElementsAre(64, 4, 1));
  EXPECT_EQ(launch.sharedBytes, 65536);
  EXPECT_NE(launch.stream, nullptr);
  EXPECT_EQ(launch.get<uintptr_t>(0) % 4096, 0);
}

TEST_F(Hip, RunsOnlyItsOwnTarget) {
  EXPECT_EQ(findDevice("gfx942")->getTarget(), "gfx942");
  gpu.amdArchitecture = "gfx950";
  EXPECT_ERROR(run(), "code for gfx942 does not run on the Fake GPU (gfx950)");
}

TEST_F(Hip, RefusesWhatOnlyNvidiaHas) {
  kernel.parameters[0] = TensorMapParameter{0, 0, {1}, {}, {1}};
  EXPECT_ERROR(run(), "no tensor maps");
  kernel.cluster = {2, 1, 1};
  EXPECT_ERROR(run(), "no clusters");
}

TEST_F(Hip, ReportsEachFailureOfTheRuntime) {
  gpu.failures = {{"hipGetDeviceCount", hipErrorNoDevice}};
  EXPECT_ERROR(run(), "no AMD GPU to run on: the HIP runtime finds no device");
  gpu.failures = {{"load", hipErrorNoBinaryForGpu}};
  EXPECT_ERROR(run(), "refuses fill.hsaco");
  gpu.failures = {{"allocate", hipErrorOutOfMemory}};
  EXPECT_ERROR(run(), "8 bytes on the Fake GPU (gfx942): hipErrorOutOfMemory");
  gpu.failures = {{"synchronize", hipErrorIllegalAddress}};
  EXPECT_ERROR(run(), "hipErrorIllegalAddress");
}

} // namespace
} // namespace heddle::testing
