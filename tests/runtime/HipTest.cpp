// What the HIP runtime is asked to do.

#include "runtime/launch/DeviceExecutor.h"
#include "runtime/launch/Platform.h"
#include "support/SharedLibrary.h"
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

TEST_F(Hip, CountsComputeUnitsOnRdnaToo) {
  kernel.grid[0] = Expr::name(kMultiprocessors);
  gpu.multiprocessors = 48;
  for (auto [target, units] :
       {std::pair{"gfx90a", 48}, {"gfx1100", 96}, {"gfx1201", 96}}) {
    bundle.manifest.target = gpu.amdArchitecture = target;
    run();
    EXPECT_EQ(gpu.launches.back().grid[0], units);
    EXPECT_EQ(findDevice(target)->getProperties().multiprocessors, units);
  }
}

TEST_F(Hip, RefusesARuntimeThatCannotLoadTheCode) {
  gpu.hipVersion = 50'221'153;
  EXPECT_ERROR(run(), "this is HIP 5.2, which cannot load Heddle's code; use "
                      "that of ROCm 5.3 or later");
  gpu.hipVersion = 50'300'000;
  EXPECT_NO_THROW(run());
}

/// Libraries that come with glibc play the distribution's old HIP.
TEST_F(Hip, ALibraryThatTheUserNamesComesFirst) {
  std::filesystem::path root = makeFolder();
  std::filesystem::create_directory(root / "lib");
  for (const char *file : {"libanl.so.1", "libnewer.so.2"})
    std::filesystem::create_symlink(
        std::filesystem::absolute("tests/runtime/fake/libamdhip64.so.5"),
        root / "lib" / file);
  auto find = [](const std::vector<std::string> &files, InstallRoot where) {
    SharedLibrary("it", files, where).get<void>("hipMalloc");
  };
  setenv("HEDDLE_TEST_ROOT", root.c_str(), 1);
  EXPECT_NO_THROW(find({"libanl.so.1"}, {"HEDDLE_TEST_ROOT", "/nowhere"}));
  // The usual root wins only with a newer version.
  EXPECT_NO_THROW(
      find({"libnewer.so.2", "libanl.so.1"}, {"UNSET", root.c_str()}));
  EXPECT_ERROR(find({"libanl.so.1"}, {"UNSET", root.c_str()}),
               "it has no hipMalloc");
}

TEST_F(Hip, RefusesWhatOnlyNvidiaHas) {
  kernel.parameters[0] = TensorMapParameter{0, 0, {1}, {}, {1}};
  EXPECT_ERROR(run(), "no tensor maps");
  kernel.grid[0] = 2;
  kernel.cluster = {2, 1, 1};
  EXPECT_ERROR(run(), "no clusters");
}

TEST_F(Hip, ReportsEachFailureOfTheRuntime) {
  gpu.failures = {{"hipGetDeviceCount", hipErrorNoDevice}};
  EXPECT_ERROR(run(), "no AMD GPU to run on: the HIP runtime finds no device");
  gpu.failures = {{"load", hipErrorNoBinaryForGpu}};
  EXPECT_ERROR(run(), "hipModuleLoadData failed");
  gpu.failures = {{"allocate", hipErrorOutOfMemory}};
  EXPECT_ERROR(run(), "hipMalloc failed: hipErrorOutOfMemory");
  gpu.failures = {{"synchronize", hipErrorIllegalAddress}};
  EXPECT_ERROR(run(), "hipErrorIllegalAddress");
}

} // namespace
} // namespace heddle::testing
