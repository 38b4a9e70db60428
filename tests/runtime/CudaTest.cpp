// What the CUDA driver is asked to do.

#include "runtime/bundle/ManifestJson.h"
#include "runtime/launch/DeviceExecutor.h"
#include "runtime/launch/Platform.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/fake/FakeGpu.h"

#include <cmath>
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
  EXPECT_ERROR(run(), "not even one cluster of 2 blocks fits");
  kernel.cluster = {1, 1, 1};
  run(40000);
  EXPECT_EQ(gpu.launches.at(0).grid[0], 113);
}

TEST_F(Cuda, RefusesWhatTheGpuCannotLaunch) {
  kernel.grid[0] = 3;
  EXPECT_ERROR(run(), "3 blocks along x, which must be whole clusters of 2");
  kernel.grid[0] = (1LL << 32) + 2;
  EXPECT_ERROR(run(), "under 2^31");
  kernel.sharedBytes = 245760;
  EXPECT_ERROR(run(), "245760 bytes of shared memory, but the Fake GPU "
                      "(sm_90) has 232448");
}

/// Each limit of cuda.h, from both sides.
TEST_F(Cuda, TheStandInRefusesWhatTheDriverDoes) {
  auto accepts = [&](const std::function<void()> &change) {
    Kernel original = kernel;
    change();
    bool isAccepted = true;
    try {
      run();
    } catch (const Error &error) {
      EXPECT_THAT(error.what(), HasSubstr("CUDA error"));
      isAccepted = false;
    }
    kernel = original;
    return isAccepted;
  };
  auto withBox = [&](int64_t columns, int64_t swizzleBytes) {
    return accepts([&] {
      map.box[0] = columns;
      map.swizzleBytes = swizzleBytes;
    });
  };
  for (int64_t swizzleBytes : {32, 64, 128}) {
    EXPECT_TRUE(withBox(swizzleBytes / 2, swizzleBytes));
    EXPECT_FALSE(withBox(swizzleBytes / 2 + 8, swizzleBytes));
  }
  EXPECT_TRUE(withBox(256, 0));
  EXPECT_FALSE(withBox(12, 0));
  EXPECT_TRUE(accepts([&] { map.sizes[1] = 1LL << 32; }));
  EXPECT_FALSE(accepts([&] { map.sizes[1] = (1LL << 32) + 1; }));
  EXPECT_TRUE(accepts([&] { map.strides = {(1LL << 40) - 16}; }));
  EXPECT_FALSE(accepts([&] { map.strides = {1LL << 40}; }));
  EXPECT_FALSE(accepts([&] { map.offset = 4; }));
  EXPECT_TRUE(accepts([&] { kernel.block = {8, 2, 64}; }));
  EXPECT_FALSE(accepts([&] { kernel.block = {1, 1, 65}; }));
  EXPECT_FALSE(accepts([&] { kernel.block = {33, 32, 1}; }));
  EXPECT_TRUE(accepts([&] { kernel.grid[1] = 65535; }));
  EXPECT_FALSE(accepts([&] { kernel.grid[1] = 65536; }));
  auto withCluster = [&](int64_t blocks) {
    return accepts([&] { kernel.grid[0] = kernel.cluster[0] = blocks; });
  };
  EXPECT_TRUE(withCluster(16));
  EXPECT_FALSE(withCluster(17));
}

TEST_F(Cuda, ScratchLiesInOneWorkspace) {
  bundle.manifest.buffers.push_back(makeBuffer("more", Role::Scratch, I8, {1}));
  kernel.parameters.emplace_back(PointerParameter{4});
  gpu.kernels["matmul"] = {{128, 8, 8, 8, 8}, [&](const FakeLaunch &launch) {
                             auto *first = launch.get<std::byte *>(3);
                             EXPECT_EQ(launch.get<std::byte *>(4), first + 512);
                             EXPECT_EQ(gpu.allocations.at(first), 768);
                             EXPECT_TRUE(std::isnan(loadElement(F32, first)));
                           }};
  run();
  EXPECT_EQ(gpu.launches.size(), 1);
}

TEST_F(Cuda, FallsBackOnThePtxIfTheCubinIsRefused) {
  bundle.code["cubin"] = "\177ELF";
  run();
  EXPECT_EQ(gpu.loadedCode, "\177ELF");
  for (const char *when : {"load cubin", "load cubin lazily"}) {
    gpu.failures = {{when, CUDA_ERROR_INVALID_IMAGE}};
    run();
    EXPECT_EQ(gpu.loadedCode, bundle.code["ptx"]);
    EXPECT_EQ(gpu.launches.size(), 1);
  }
  bundle.code.erase("ptx");
  EXPECT_ERROR(run(), "refuses the cubin: CUDA error 200; the Fake GPU (sm_90) "
                      "needs the PTX");
}

TEST_F(Cuda, LoadsTheCubinOnlyOnItsOwnGeneration) {
  kernel = {.name = "matmul"};
  gpu.kernels["matmul"] = {};
  run();
  EXPECT_EQ(gpu.loadedCode, bundle.code["ptx"]);
  bundle.code["cubin"] = "the cubin";
  run();
  EXPECT_EQ(gpu.loadedCode, "the cubin");
  bundle.manifest.target = "sm_80";
  run();
  EXPECT_EQ(gpu.loadedCode, bundle.code["ptx"]);
  bundle.code.erase("ptx");
  EXPECT_ERROR(run(), "needs the PTX, which the bundle lacks");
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
                                    {100, "sm_100a"},
                                    {103, "sm_103a"},
                                    {110, "sm_89"},
                                    {120, "sm_120a"},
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
  EXPECT_ERROR(run(), "refuses the PTX: CUDA error 218\nline 1: bad PTX");
  gpu.failures = {{"allocate", CUDA_ERROR_OUT_OF_MEMORY}};
  EXPECT_ERROR(run(),
               "cuMemAlloc failed: its meaning (CUDA_ERROR_OUT_OF_MEMORY)");
  gpu.failures = {};
  gpu.kernels["matmul"].body = [&](const FakeLaunch &) {
    gpu.failures["synchronize"] = CUDA_ERROR_ILLEGAL_ADDRESS;
  };
  EXPECT_ERROR(run(), "a kernel failed on the Fake GPU (sm_90): its meaning "
                      "(CUDA_ERROR_ILLEGAL_ADDRESS)");
  kernel.name = "other";
  EXPECT_ERROR(run(), "(loading the kernel 'other')");
}

} // namespace
} // namespace heddle::testing
