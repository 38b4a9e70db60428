// What the generated C refuses, and how it behaves among threads and GPUs.

#include "tests/embed/Embedded.h"
#include "tests/runtime/Fixtures.h"

#include <thread>

#define EXPECT_STATUS(call, status, text)                                      \
  do {                                                                         \
    EXPECT_EQ(call, status);                                                   \
    EXPECT_THAT(c.getError(), HasSubstr(text));                                \
  } while (false)

namespace heddle::testing {
namespace {

/// Two kernels, over a view `a` of M x 8, an output, a constant and scratch.
Bundle makeStrided(const std::string &target) {
  Expr m = Expr::name("M");
  Bundle bundle = makeBundle("f", target,
                             {makeBuffer("a", Role::Input, F32, {m, 8}),
                              makeBuffer("d", Role::Output, F32, {m}),
                              makeBuffer("w", Role::Constant, I8, {3}),
                              makeBuffer("t", Role::Scratch, I8, {m})});
  bundle.constants[2] = "abc";
  bundle.manifest.buffers[0].strides[0] = Expr::name("pitch");
  bundle.manifest.buffers[0].offset = Expr::name("start");
  Variant &variant = bundle.manifest.variants[0];
  variant.guards = {Expr::parse("mod(M, 2) == 0")};
  Kernel second = variant.kernels[0];
  second.name = "second";
  second.grid[0] = m;
  second.parameters.emplace_back(ScalarParameter{Expr::parse("start * start")});
  variant.kernels.push_back(second);
  return bundle;
}

struct Calls : ::testing::TestWithParam<std::string> {
  /// Compiled once for each target.
  static Embedded &getEmbedded() {
    static auto &made = *new std::map<std::string, Embedded>;
    return made.try_emplace(GetParam(), makeStrided(GetParam())).first->second;
  }

  Calls() {
    prepareGpu(c.bundle.manifest);
    FakeGpu::getCurrentDevice() = -1;
    EXPECT_EQ(c.load(), kOk);
  }

  void TearDown() override {
    EXPECT_EQ(c.unload(), kOk);
    EXPECT_THAT(gpu.allocations, IsEmpty());
    EXPECT_EQ(gpu.liveHandles, 0);
  }

  int launchWith(const std::string &size, int64_t value) {
    Request changed = request;
    changed.sizes[size] = value;
    return c.launch(changed);
  }

  FakeGpu &gpu = FakeGpu::install();
  Embedded &c = getEmbedded();
  Request request = c.makeRequest({{"M", 300}, {"pitch", 8}, {"start", 0}});
};

TEST_P(Calls, WrongSizesLaunchNothing) {
  EXPECT_STATUS(launchWith("M", -2), kInvalidArgument,
                "dimension 0 of input 0 ('a') has the negative size -2");
  EXPECT_STATUS(launchWith("M", 3), kInvalidArgument,
                "M = 3, pitch = 8, start = 0; it needs mod(M, 2) == 0");
  EXPECT_STATUS(launchWith("pitch", 0), kInvalidArgument,
                "needs a positive stride, but has 0");
  EXPECT_STATUS(launchWith("start", -1), kInvalidArgument,
                "('a') has elements before its address");
  // These two are wrong only for the second kernel.
  EXPECT_STATUS(launchWith("M", 1LL << 31), kInvalidArgument,
                "give second a grid of 2147483648 blocks along x");
  EXPECT_STATUS(launchWith("start", 1LL << 32), kInvalidArgument, "overflows");
  for (const char *size : {"M", "pitch", "start"})
    for (int64_t value : {INT64_MIN, INT64_MAX / 2 + 1, INT64_MAX})
      EXPECT_STATUS(launchWith(size, value), kInvalidArgument, "overflows");
  EXPECT_THAT(gpu.launches, IsEmpty());

  size_t bytes = 1;
  request.sizes["M"] = 3;
  EXPECT_EQ(c.getWorkspaceSize(request.sizes, &bytes), kInvalidArgument);
  EXPECT_EQ(bytes, 0);
}

TEST_P(Calls, AStrideOfZeroInTheTypeExcusesNoOther) {
  Buffer repeated = makeBuffer("a", Role::Input, F32, {2, 4, 8});
  repeated.strides = {0, Expr::name("pitch"), 1};
  Embedded other(makeBundle("g", GetParam(), {repeated}));
  ASSERT_EQ(other.load(), kOk);
  EXPECT_EQ(other.launch(other.makeRequest({{"pitch", 8}})), kOk);
  EXPECT_EQ(other.launch(other.makeRequest({{"pitch", 0}})), kInvalidArgument);
  EXPECT_THAT(
      other.getError(),
      HasSubstr("dimension 1 of input 0 ('a') needs a positive stride"));
}

TEST_P(Calls, PackedBuffersEndWithTheirLastByte) {
  Expr m = Expr::name("M");
  Embedded packed(makeBundle("g", GetParam(),
                             {makeBuffer("a", Role::Input, I4, {m, 3}),
                              makeBuffer("d", Role::Output, I2, {m, 3})}));
  ASSERT_EQ(packed.load(), kOk);
  // The 63 elements of `a` have 32 bytes, and 66 would have 33.
  Request adjacent = packed.makeRequest({{"M", 21}});
  adjacent.pointers[1] = adjacent.pointers[0] + 32;
  EXPECT_EQ(packed.launch(adjacent), kOk) << packed.getError();
  adjacent.sizes["M"] = 22;
  EXPECT_EQ(packed.launch(adjacent), kInvalidArgument);
  adjacent.pointers[1] = adjacent.pointers[0];
  EXPECT_EQ(packed.launch(adjacent), kInvalidArgument);
  EXPECT_THAT(packed.getError(), HasSubstr("shares memory with input 0"));
  adjacent.pointers[1] = 0;
  EXPECT_EQ(packed.launch(adjacent), kInvalidArgument);
  EXPECT_THAT(packed.getError(), HasSubstr("must hold 17 bytes"));
}

TEST_P(Calls, WrongPointersLaunchNothing) {
  request.pointers[1] += 8;
  EXPECT_STATUS(c.launch(request), kInvalidArgument,
                "('d') must be aligned to 16 bytes, but is at 0x20000000008");
  request.pointers[1] = 0;
  EXPECT_STATUS(c.launch(request), kInvalidArgument,
                "('d') is null, but must hold 1200 bytes");
  request = c.makeRequest(request.sizes);
  request.workspaceBytes = 511;
  EXPECT_STATUS(c.launch(request), kInvalidArgument,
                "must have 512 bytes, but has 511");
  request.workspaceBytes = 512;
  request.workspace += 128;
  EXPECT_STATUS(c.launch(request), kInvalidArgument, "aligned to 256 bytes");
  request.workspace = 0;
  EXPECT_STATUS(c.launch(request), kInvalidArgument, "but has 0");
  EXPECT_STATUS(c.getWorkspaceSize(request.sizes, nullptr), kInvalidArgument,
                "'bytes' is null");
  EXPECT_STATUS(c.loadInto(nullptr), kInvalidArgument, "'module' is null");
  c.unload();
  EXPECT_STATUS(c.launch(request), kInvalidArgument, "f_load gives one");
  EXPECT_THAT(gpu.launches, IsEmpty());
}

TEST_P(Calls, WhatIsWrittenSharesMemoryWithNothing) {
  // `a` has 9600 bytes, `d` 1200, and the workspace 512.
  const uintptr_t a = request.pointers[0], d = request.pointers[1];
  for (auto [address, status] : {std::pair{a - 1200, kOk},
                                 {a - 1184, kInvalidArgument},
                                 {a + 9584, kInvalidArgument},
                                 {a + 9600, kOk}}) {
    request.pointers[1] = address;
    EXPECT_EQ(c.launch(request), status);
  }
  EXPECT_THAT(c.getError(),
              HasSubstr("output 0 ('d') shares memory with input 0"));
  // The bytes before an offset are not the buffer's.
  request.pointers[1] = a;
  EXPECT_EQ(launchWith("start", 300), kOk);
  EXPECT_EQ(launchWith("start", 299), kInvalidArgument);

  // Nor are those of the workspace that this launch does not need.
  request.pointers[1] = d;
  for (auto [address, status] : {std::pair{d - 512, kOk},
                                 {d - 256, kInvalidArgument},
                                 {d + 1024, kInvalidArgument},
                                 {d + 1280, kOk},
                                 {a, kInvalidArgument}}) {
    request.workspace = address;
    EXPECT_EQ(c.launch(request), status);
  }
  EXPECT_THAT(c.getError(),
              HasSubstr("the workspace shares memory with input 0"));
  EXPECT_EQ(gpu.launches.size(), 5 * 2);
}

TEST_P(Calls, EmptyBuffersMayBeNull) {
  request = {{{"M", 0}, {"pitch", 0}, {"start", 0}}, {0, 0}, 0, 0, 0};
  EXPECT_EQ(c.launch(request), kOk) << c.getError();
  ASSERT_EQ(gpu.launches.size(), 1);
  EXPECT_TRUE(gpu.owns(gpu.launches[0].get<void *>(0), 1));
}

TEST_P(Calls, AFailedLoadLeavesNothing) {
  c.unload();
  constexpr int kNoMemory = 2;
  for (auto [call, status] : {std::pair{"load", kDriverError},
                              {"allocate", kOutOfMemory},
                              {"synchronize", kDriverError}}) {
    gpu.failures = {{call, status == kOutOfMemory ? kNoMemory : 999}};
    EXPECT_EQ(c.load(), status) << call;
    EXPECT_EQ(c.module, nullptr);
  }
  gpu.failures = {};
  gpu.kernels.erase("second");
  EXPECT_STATUS(c.load(), kDriverError, "ModuleGetFunction failed");
  gpu.major = 12;
  gpu.amdArchitecture = "gfx9420";
  EXPECT_STATUS(c.load(), kUnsupportedGpu,
                "code for " + GetParam() + " does not run on the Fake GPU");
}

TEST_P(Calls, ALaunchCanBeCaptured) {
  // The stand-ins refuse to wait during a capture.
  gpu.failures["allocate"] = 999;
  gpu.recording.emplace();
  int handles = gpu.liveHandles;
  EXPECT_EQ(c.launch(request), kOk) << c.getError();
  EXPECT_EQ(gpu.recording->size(), 2);
  EXPECT_THAT(gpu.launches, IsEmpty());
  EXPECT_EQ(gpu.liveHandles, handles);
}

TEST_P(Calls, ThreadsShareAModuleOnItsOwnGpu) {
  c.unload();
  gpu.devices = 2;
  FakeGpu::getCurrentDevice() = 1;
  ASSERT_EQ(c.load(), kOk);
  constexpr int kThreads = 8, kRounds = 500;
  std::vector<std::jthread> threads;
  for (int t = 1; t <= kThreads; ++t)
    threads.emplace_back([&, t] {
      Request own = request;
      own.stream = t;
      own.sizes["start"] = t;
      Request wrong = own;
      wrong.sizes["M"] = -t;
      FakeGpu::getCurrentDevice() = 0;
      for (int round = 0; round < kRounds; ++round) {
        EXPECT_EQ(c.launch(wrong), kInvalidArgument);
        EXPECT_EQ(c.launch(own), kOk);
        std::this_thread::yield();
        EXPECT_THAT(c.getError(), HasSubstr("size " + std::to_string(-t)));
      }
      EXPECT_EQ(FakeGpu::getCurrentDevice(), 0);
    });
  threads.clear();
  EXPECT_EQ(gpu.launches.size(), kThreads * kRounds * 2);
  for (const FakeLaunch &launch : gpu.launches) {
    ASSERT_EQ(launch.device, 1);
    auto t = std::bit_cast<int64_t>(launch.stream);
    if (launch.kernel == "second")
      ASSERT_EQ(launch.get<int64_t>(4), t * t);
  }
}

INSTANTIATE_TEST_SUITE_P(Calls, Calls,
                         ::testing::Values(
#if HEDDLE_HAS_CUDA
                             "sm_90a",
#endif
                             "gfx942"),
                         [](const auto &info) { return info.param; });

#if HEDDLE_HAS_CUDA
TEST(CudaCalls, FallsBackOnThePtx) {
  FakeGpu &gpu = FakeGpu::install();
  Bundle bundle = makeBundle("f", "sm_86", {});
  bundle.code["cubin"] = "\177ELF" + std::string(60, '\0');
  Embedded c(bundle);
  auto loadOn = [&](int capability) {
    c.unload();
    gpu.major = capability / 10;
    gpu.minor = capability % 10;
    return c.load() == kOk ? gpu.loadedCode : c.getError();
  };
  EXPECT_EQ(loadOn(89), "\177ELF");
  EXPECT_EQ(loadOn(90), "the PTX");
  EXPECT_THAT(loadOn(80), HasSubstr("does not run on the Fake GPU (sm_80)"));
  gpu.failures["load cubin"] = 200;
  EXPECT_EQ(loadOn(86), "the PTX");
  gpu.failures["load"] = 218;
  EXPECT_THAT(loadOn(86), HasSubstr("CUDA error 218\nline 1: bad PTX"));
  EXPECT_EQ(gpu.liveHandles, 0);
}

TEST(CudaCalls, RefusesKernelsThatDoNotFit) {
  FakeGpu &gpu = FakeGpu::install();
  Bundle bundle = readBundle(kStoredBundle);
  gpu.residentClusters = 0;
  {
    Embedded c(bundle);
    EXPECT_STATUS(c.load(), kUnsupportedGpu, "not even one cluster of 2");
  }
  bundle.manifest.variants[0].kernels[0].sharedBytes = 245760;
  Embedded c(bundle);
  EXPECT_STATUS(c.load(), kUnsupportedGpu,
                "245760 bytes of shared memory, but the Fake GPU (sm_90) has");
}
#endif

} // namespace
} // namespace heddle::testing
