// What the CUDA driver is asked to do.

#include "runtime/DeviceExecutor.h"
#include "runtime/ManifestJson.h"
#include "runtime/Platform.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <cuda.h>

namespace heddle::testing {
namespace {

/// The stored bundle has a clustered, persistent kernel with a tensor map.
struct Cuda : ::testing::Test {
  Cuda() { gpu.kernels["matmul"] = {{128, 8, 8}}; }

  void TearDown() override {
    EXPECT_THAT(gpu.allocations, IsEmpty());
    EXPECT_EQ(gpu.liveHandles, 0);
  }

  void run(int64_t m = 200) {
    gpu.launches.clear();
    DeviceExecutor executor(openDevice("cuda", std::nullopt), bundle);
    execute(executor, drawInputs(bundle.manifest, {}, {{"M", m}}));
  }

  FakeGpu &gpu = FakeGpu::install();
  Bundle bundle = readBundle(kStoredBundle);
  Kernel &kernel = bundle.manifest.variants[0].kernels[0];
  TensorMapParameter &map = std::get<TensorMapParameter>(kernel.parameters[0]);
};

TEST_F(Cuda, LaunchesAsTheManifestSays) {
  run(600);
  ASSERT_EQ(gpu.launches.size(), 1);
  const FakeLaunch &launch = gpu.launches[0];
  EXPECT_THAT(launch.grid, ElementsAre(6, 1, 1));
  EXPECT_THAT(launch.block, ElementsAre(384, 1, 1));
  EXPECT_THAT(launch.cluster, ElementsAre(2, 1, 1));
  EXPECT_EQ(launch.sharedBytes, 196608);
  EXPECT_NE(launch.stream, nullptr);
  EXPECT_EQ(launch.device, 0);
  EXPECT_EQ(launch.get<int64_t>(2), 600);
}

TEST_F(Cuda, PassesATensorMapByValue) {
  map.offset = 8;
  double element = 0;
  gpu.kernels["matmul"].body = [&](const FakeLaunch &launch) {
    element = loadElement(F16, launch.get<FakeTensorMap>(0).address);
  };
  run();
  auto passed = gpu.launches.at(0).get<FakeTensorMap>(0);
  EXPECT_EQ(element, RandomInputs().getElement(0, F16, 8));
  EXPECT_EQ(passed.type, CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
  EXPECT_EQ(passed.swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_EQ(passed.promotion, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  EXPECT_EQ(passed.rank, 2);
  EXPECT_THAT(passed.sizes, ElementsAre(64, 200, 0, 0, 0));
  EXPECT_THAT(passed.strides, ElementsAre(128, 0, 0, 0));
  EXPECT_THAT(passed.box, ElementsAre(64, 128, 0, 0, 0));
}

TEST_F(Cuda, ATensorMapOfF32MayRoundToTf32) {
  map.tf32 = true;
  EXPECT_ERROR(run(), "rounds f16 to TF32, which only f32 can be");
  bundle.manifest.buffers[0].type = F32;
  map.box[0] = 32;
  for (auto [rounds, type] : {std::pair{true, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32},
                              {false, CU_TENSOR_MAP_DATA_TYPE_FLOAT32}}) {
    map.tf32 = rounds;
    Bundle stored = bundle;
    stored.manifest = parseManifest(printManifest(bundle.manifest));
    DeviceExecutor executor(openDevice("cuda", std::nullopt), stored);
    execute(executor, drawInputs(stored.manifest, {}, {{"M", 200}}));
    EXPECT_EQ(gpu.launches.back().get<FakeTensorMap>(0).type, type);
  }
}

TEST_F(Cuda, NamesATensorMapThatIsRefused) {
  map.strides = {130};
  EXPECT_ERROR(run(), "the sizes [64, 200], the strides [130]");
  EXPECT_THAT(gpu.launches, IsEmpty());
}

TEST_F(Cuda, LaunchesWithAnEmptyTensorButNotWithAnEmptyGrid) {
  map.sizes[0] = 0;
  run();
  EXPECT_EQ(gpu.launches.size(), 1);
  bundle.manifest.variants[0].guards.clear();
  run(0);
  EXPECT_THAT(gpu.launches, IsEmpty());
}

TEST_F(Cuda, APersistentGridOfClustersIsOneWave) {
  kernel.parameters[2] = ScalarParameter{Expr::name(kMultiprocessors)};
  for (auto [clusters, blocks] : {std::pair{60, 120}, {200, 132}}) {
    gpu.residentClusters = clusters;
    run(40000);
    EXPECT_EQ(gpu.launches.at(0).grid[0], blocks);
    EXPECT_EQ(gpu.launches.at(0).get<int64_t>(2), blocks);
  }
  gpu.multiprocessors = 113;
  run(40000);
  EXPECT_EQ(gpu.launches.at(0).grid[0], 112);

  gpu.residentClusters = 0;
  EXPECT_ERROR(run(), "not even one cluster of [2, 1, 1] blocks fits");
  kernel.cluster = {1, 1, 1};
  run(40000);
  EXPECT_EQ(gpu.launches.at(0).grid[0], 113);
}

TEST_F(Cuda, RefusesWhatTheGpuCannotLaunch) {
  kernel.grid[0] = 3;
  EXPECT_ERROR(run(), "does not divide into clusters of [2, 1, 1]");
  kernel.grid[0] = (1LL << 32) + 2;
  EXPECT_ERROR(run(), "is out of range");
  kernel.sharedBytes = 245760;
  EXPECT_ERROR(run(), "245760 bytes of shared memory, but the Fake GPU "
                      "(sm_90) has 232448");
}

TEST_F(Cuda, LoadsTheCubinOnlyOnItsOwnGeneration) {
  run();
  EXPECT_EQ(gpu.loadedCode, bundle.code["ptx"]);
  bundle.code["cubin"] = "the cubin";
  run();
  EXPECT_EQ(gpu.loadedCode, "the cubin");
  bundle.manifest.target = "sm_80";
  run();
  EXPECT_EQ(gpu.loadedCode, bundle.code["ptx"]);
  bundle.code.erase("ptx");
  EXPECT_ERROR(run(), "needs matmul.ptx, which the bundle lacks");
  gpu.major = 8;
  gpu.minor = 6;
  run();
  EXPECT_EQ(gpu.loadedCode, "the cubin");
}

TEST_F(Cuda, KnowsWhichTargetsRunWhere) {
  auto open = [&](int capability) {
    gpu.major = capability / 10;
    gpu.minor = capability % 10;
    return openDevice("cuda", std::nullopt);
  };
  for (auto [capability, target] : {std::pair{80, "sm_80"},
                                    {87, "sm_86"},
                                    {90, "sm_90a"},
                                    {100, "sm_89"},
                                    {121, "sm_120"}})
    EXPECT_EQ(open(capability)->getTarget(), target);
  EXPECT_ERROR(open(75)->getTarget(), "no target for the Fake GPU (sm_75)");
  EXPECT_FALSE(open(120)->suits("sm_90"));
  EXPECT_TRUE(open(90)->suits("sm_90"));
  EXPECT_FALSE(open(90)->suits("gfx942"));
  EXPECT_TRUE(findDevice("sm_80"));
  EXPECT_FALSE(findDevice("sm_120"));
  EXPECT_ERROR(openDevice(std::nullopt, "sm_120"),
               "does not run on the Fake GPU (sm_90); compile with --target "
               "sm_90a");
  EXPECT_ERROR(openDevice("cuda", "gfx942"), "--device cuda, which is for");
}

TEST_F(Cuda, ReportsEachFailureOfTheDriver) {
  gpu.failures = {{"cuInit", CUDA_ERROR_NO_DEVICE}};
  EXPECT_ERROR(run(), "no NVIDIA GPU to run on: cuInit failed: its meaning "
                      "(CUDA_ERROR_NO_DEVICE)");
  gpu.failures = {{"load", CUDA_ERROR_INVALID_PTX}};
  EXPECT_ERROR(run(), "refuses matmul.ptx: CUDA error 218\nline 1: bad PTX");
  gpu.failures = {{"allocate", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_ERROR(run(), "cannot allocate 25600 bytes");
  gpu.failures = {};
  gpu.kernels["matmul"].body = [&](const FakeLaunch &) {
    gpu.failures["synchronize"] = CUDA_ERROR_ILLEGAL_ADDRESS;
  };
  EXPECT_ERROR(run(), "a kernel failed on the Fake GPU (sm_90): its meaning "
                      "(CUDA_ERROR_ILLEGAL_ADDRESS)");
  kernel.name = "other";
  EXPECT_ERROR(run(), "cannot load the kernel 'other'");
}

} // namespace
} // namespace heddle::testing
