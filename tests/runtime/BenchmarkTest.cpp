// Verifying and timing, on each platform that the build has.

#include "tools/bench/Benchmark.h"
#include "runtime/bundle/Image.h"
#include "tests/runtime/Fixtures.h"
#include "tests/runtime/fake/FakeGpu.h"
#include "tools/bench/Verification.h"
#include "tools/cli/Commands.h"

#include <nlohmann/json.hpp>

namespace heddle::testing {
namespace {

constexpr int64_t kM = 5, kN = 7, kK = 11;

struct Matmul {
  ElementType in = F16, out = F16;
  std::string layout = "nn";
  /// With a batch, `b` may be one matrix for all.
  int64_t batch = 1;
  bool sharesB = false;
  std::optional<Role> c = {};
  /// The gap after each row, and before the first.
  int64_t padding = 0;
  /// What the kernel adds to its last element.
  double error = 0;
};

/// A row-major product, written with no thought of BLAS.
void multiply(const Manifest &manifest, const Matmul &matmul,
              const FakeLaunch &launch) {
  const Problem &problem = *manifest.problem;
  auto at = [&](int buffer, int64_t z, int64_t row, int64_t column) {
    ImageLayout layout(manifest.buffers[buffer], {});
    int64_t position = layout.offset + row * layout.strides.end()[-2] + column +
                       (layout.shape.size() == 3 ? z * layout.strides[0] : 0);
    return launch.get<std::byte *>(buffer) +
           position * getByteWidth(layout.type);
  };
  bool tA = matmul.layout[0] == 't', tB = matmul.layout[1] == 't';
  for (int64_t index = 0; index < matmul.batch * kM * kN; ++index) {
    int64_t z = index / kN / kM, i = index / kN % kM, j = index % kN;
    double sum = problem.c ? loadElement(matmul.out, at(2, z, i, j)) : 0;
    for (int64_t k = 0; k < kK; ++k)
      sum += loadElement(matmul.in, at(0, z, tA ? k : i, tA ? i : k)) *
             loadElement(matmul.in, at(1, z, tB ? j : k, tB ? k : j));
    bool isLast = index + 1 == matmul.batch * kM * kN;
    storeElement(matmul.out, at(problem.d, z, i, j),
                 sum + (isLast ? matmul.error : 0));
  }
}

struct Bench : ::testing::TestWithParam<std::string> {
  /// Each target stands for a library: cuBLASLt, rocBLAS or hipBLASLt.
  Bench() {
    if (GetParam().starts_with("gfx"))
      gpu.amdArchitecture = GetParam();
    if (GetParam() == "gfx1201")
      gpu.hipblasLtVersion = 100'200;
  }

  void TearDown() override {
    EXPECT_THAT(gpu.allocations, IsEmpty());
    EXPECT_EQ(gpu.liveHandles, 0);
  }

  bool isCuda() const { return GetParam() == "sm_90a"; }
  bool isRocblas() const { return GetParam() == "gfx90a"; }

  /// Also gives the fake GPU its kernel.
  Bundle make(const Matmul &matmul, const std::string &name = "matmul") {
    std::vector<Buffer> buffers;
    auto add = [&](Role role, ElementType type, int64_t rows, int64_t columns,
                   char layout, bool isBatched) {
      if (layout == 't')
        std::swap(rows, columns);
      std::vector<Expr> shape = {rows, columns + matmul.padding};
      if (isBatched)
        shape.insert(shape.begin(), matmul.batch);
      Buffer &buffer = buffers.emplace_back(makeBuffer("x", role, type, shape));
      buffer.shape.back() = columns;
      buffer.offset = matmul.padding;
    };
    bool isBatched = matmul.batch > 1;
    add(Role::Input, matmul.in, kM, kK, matmul.layout[0], isBatched);
    add(Role::Input, matmul.in, kK, kN, matmul.layout[1],
        isBatched && !matmul.sharesB);
    if (matmul.c)
      add(*matmul.c, matmul.out, kM, kN, 'n', isBatched);
    if (matmul.c != Role::InOut)
      add(Role::Output, matmul.out, kM, kN, 'n', isBatched);

    Bundle bundle = makeBundle(name, GetParam(), buffers);
    bundle.manifest.problem = {matmul.batch,
                               kM,
                               kN,
                               kK,
                               0,
                               1,
                               static_cast<int>(buffers.size()) - 1,
                               matmul.c ? std::optional(2) : std::nullopt,
                               matmul.layout,
                               matmul.in == I8    ? I32
                               : matmul.in == F64 ? F64
                                                  : F32};
    gpu.kernels[name] = {
        std::vector<size_t>(buffers.size(), 8),
        [matmul, manifest = bundle.manifest](const FakeLaunch &launch) {
          multiply(manifest, matmul, launch);
        }};
    return bundle;
  }

  /// With a check of the first element of a plain `Matmul`.
  static Bundle addCheck(Bundle bundle, double error = 0) {
    RandomInputs random = {5};
    double sum = error;
    for (int64_t k = 0; k < kK; ++k)
      sum += random.getElement(0, F16, k) * random.getElement(1, F16, k * kN);
    bundle.manifest.checks = {{random, {}, {{0, 0, sum, 0.01}}}};
    return bundle;
  }

  std::vector<std::string> verifyBundle(const Bundle &bundle) {
    DeviceExecutor executor(openDevice(std::nullopt, GetParam()), bundle);
    return verify(executor, {}, 0);
  }

  Measurement measureBundle(const Bundle &bundle) {
    DeviceExecutor executor(openDevice(std::nullopt, GetParam()), bundle);
    return measure(executor, {}, 0);
  }

  static std::string store(const Bundle &bundle) {
    std::string folder = makeFolder();
    writeBundle(bundle, folder);
    return folder;
  }

  int runTool(const std::vector<std::string> &words) {
    return runProgram(getBundleRunner(out, errors), words, out, errors);
  }

  FakeGpu &gpu = FakeGpu::install();
  std::ostringstream out, errors;
};

TEST_P(Bench, TheVendorComputesEveryLayout) {
  for (const char *layout : {"nn", "nt", "tn", "tt"})
    for (std::optional<Role> c :
         {std::optional<Role>(), {Role::Input}, {Role::InOut}})
      for (int64_t padding : {0, 3})
        for (auto [batch, sharesB] :
             {std::pair{1, false}, {3, false}, {3, true}})
          EXPECT_THAT(verifyBundle(
                          make({F16, F32, layout, batch, sharesB, c, padding})),
                      ElementsAre(HasSubstr("elements equal to")))
              << layout << ", batch " << batch << ", padding " << padding;
}

TEST_P(Bench, TheVendorComputesEveryType) {
  std::vector<Matmul> types = {
      {F16, F16}, {BF16, BF16}, {F32, F32}, {F64, F64}, {I8, I32}};
  if (!isRocblas())
    types.insert(types.end(), {{F8E4M3FN, BF16}, {F8E5M2, F32}});
  for (const Matmul &matmul : types)
    EXPECT_THAT(verifyBundle(make(matmul)),
                ElementsAre(HasSubstr("all 35 elements equal to")));
  if (isCuda() || isRocblas()) {
    EXPECT_ERROR(verifyBundle(make({F8E4M3FNUZ})), "has no f8E4M3FNUZ");
    return;
  }
  EXPECT_THAT(verifyBundle(make({F8E4M3FNUZ})),
              ElementsAre(HasSubstr("equal to hipBLASLt 1.2.0's")));
  EXPECT_THAT(verifyBundle(make({F64, F64})),
              ElementsAre(HasSubstr("equal to rocBLAS")));
}

TEST_P(Bench, OneWrongElementIsNotTimed) {
  EXPECT_ERROR(measureBundle(addCheck(make({.error = 1}))),
               "output 0 at [4, 6]");
  EXPECT_ERROR(measureBundle(addCheck(make({}), 1)),
               "wrong result on normal inputs: output 0 at [0, 0]");
  EXPECT_THAT(gpu.replays, IsEmpty());
}

TEST_P(Bench, TheHostSettlesADisagreement) {
  gpu.vendorError = 1;
  Matmul matmul = {F16, F16, "tn", 2, false, Role::InOut, 3};
  EXPECT_THAT(verifyBundle(make(matmul)),
              ElementsAre(HasSubstr("all 70 of them that the host computed")));
  matmul.error = 2;
  EXPECT_ERROR(verifyBundle(make(matmul)), "output 0 at [1, 4, 6]");
}

TEST_P(Bench, WithoutTheVendorItNeedsChecks) {
  Bundle bundle = make({});
  bundle.manifest.problem->epilogue = "bias_gelu";
  EXPECT_ERROR(measureBundle(bundle), "compile it with --with-checks");
  Measurement measurement = measureBundle(addCheck(bundle));
  EXPECT_FALSE(measurement.baseline);
  EXPECT_THAT(measurement.whyNoBaseline, HasSubstr("'bias_gelu'"));
  EXPECT_NEAR(measurement.timing.getMedian(), 1e-3, 1e-8);

  gpu.algorithms = {};
  EXPECT_THAT(measureBundle(addCheck(make({}))).comparisons,
              ElementsAre("1 stored sample on normal inputs",
                          HasSubstr("not against the vendor library")));
}

TEST_P(Bench, TakesTurnsOnRotatingNormalOperands) {
  Bundle bundle = make({});
  gpu.kernels["matmul"].seconds = 20e-6;
  gpu.algorithms = {30e-6};
  // A third input makes a copy 16 MB.
  bundle.manifest.buffers.push_back(
      makeBuffer("ballast", Role::Input, I64, {2'000'000}));
  double lastOperand = 0;
  gpu.kernels["matmul"].body =
      [&, body = gpu.kernels["matmul"].body](const FakeLaunch &launch) {
        lastOperand = loadElement(F16, launch.get<std::byte *>(0));
        body(launch);
      };
  Measurement measurement = measureBundle(bundle);

  EXPECT_EQ(lastOperand, RandomInputs().getElement(0, F16, 0));
  EXPECT_GE(measurement.rotatedBytes, 200'000'000);
  EXPECT_EQ(measurement.timing.samples.size(), 15);
  EXPECT_NEAR(measurement.timing.getMedian(), 20e-6, 1e-10);
  EXPECT_NEAR(measurement.baseline->timing.getMedian(), 30e-6, 1e-10);
  for (int i = 1; i <= 30; ++i) {
    const FakeGpu::Graph &graph = gpu.replays.end()[-i];
    ASSERT_EQ(graph[0].name, i % 2 ? "vendor" : "matmul");
    ASSERT_GE(graph.size() * graph[0].seconds, 5e-3);
    std::set<const void *> operands;
    for (size_t call = 0; call < graph.size(); ++call) {
      operands.insert(graph[call].firstOperand);
      ASSERT_EQ(graph[call].firstOperand, graph[call % 13].firstOperand);
    }
    ASSERT_EQ(operands.size(), 13);
  }
}

TEST_P(Bench, TheBaselineIsTheFastestOfEightChoices) {
  gpu.algorithms = {9e-6, std::nullopt, 8e-6, 4e-6, 7e-6,
                    6e-6, 9e-6,         5e-6, 1e-6};
  Measurement measurement = measureBundle(make({}));
  // rocBLAS offers one.
  EXPECT_EQ(measurement.baseline->choice, isRocblas() ? 0 : 3);
  EXPECT_NEAR(measurement.baseline->timing.getMedian(),
              isRocblas() ? 9e-6 : 4e-6, 1e-10);
}

TEST_P(Bench, VerifyGoesOnAfterAFault) {
  std::string good = store(addCheck(make({})));
  std::string faulty = store(make({}, "faulty"));
  // As on a GPU, all that follows the fault in its process fails too.
  gpu.kernels["faulty"].body = [&](const FakeLaunch &) {
    gpu.failures["synchronize"] = 700;
  };
  EXPECT_EQ(runTool({"verify", faulty, "nowhere", good}), 1);
  EXPECT_THAT(errors.str(),
              HasSubstr("error: " + faulty + ": a kernel failed"));
  EXPECT_THAT(errors.str(), HasSubstr("error: nowhere: cannot read"));
  EXPECT_THAT(out.str(), HasSubstr(good + ": verified: 1 stored sample"));
  EXPECT_THAT(out.str(), ::testing::EndsWith("1 passed, 2 failed\n"));
  EXPECT_EQ(runTool({"verify", good, good, "--timeout", "0"}), 0);
  EXPECT_EQ(runTool({"verify", good, "--shape", "big"}), 2);
  EXPECT_EQ(runTool({"run", good}), 0);
  EXPECT_THAT(out.str(), HasSubstr("output 0: [5, 7] of f16"));
}

TEST_P(Bench, PrintsJson) {
  std::string wrong = store(make({.error = 1}, "wrong"));
  std::string good = store(make({BF16, F32, "nt", 2}));
  EXPECT_EQ(runTool({"bench", wrong, good, "--json"}), 1);
  auto report = nlohmann::json::parse(out.str());
  EXPECT_EQ(report["format_version"], 1);
  EXPECT_THAT(report["results"][0]["error"].dump(), HasSubstr("wrong result"));
  auto &result = report["results"][1];
  EXPECT_EQ(result["label"], good);
  EXPECT_EQ(result["problem"]["in"], "bf16");
  EXPECT_EQ(result["vendor"]["library"], isCuda()      ? "cuBLASLt 13.1.2"
                                         : isRocblas() ? "rocBLAS 4.3.0"
                                                       : "hipBLASLt 1.2.0");
  EXPECT_NEAR(result["heddle"]["median_us"], 1000, 1e-2);
  EXPECT_NEAR(result["heddle"]["tflops"], 2 * 2 * kM * kN * kK / 1e9, 1e-10);
  EXPECT_NEAR(result["ratio"], 2, 1e-5);
}

TEST_P(Bench, VerifyPrintsALineOfJsonForEachBundle) {
  std::string good = store(make({}));
  EXPECT_EQ(runTool({"verify", good, "nowhere", "--json"}), 1);
  std::string text = out.str();
  auto results = nlohmann::json::parse(text)["results"];
  EXPECT_THAT(results[0]["verified"].dump(), HasSubstr("all 35 elements"));
  EXPECT_THAT(results[1]["error"].dump(), HasSubstr("cannot read"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 4);
}

TEST_P(Bench, AWriteBetweenTheRowsIsWrong) {
  Bundle bundle = make({.padding = 3});
  gpu.kernels["matmul"].body =
      [body = gpu.kernels["matmul"].body](const FakeLaunch &launch) {
        body(launch);
        storeElement(F16, launch.get<std::byte *>(2) + 2 * (3 + kN), 0);
      };
  EXPECT_ERROR(verifyBundle(bundle), "between the elements of 'x', 20 bytes");
}

TEST_P(Bench, PrintsATable) {
  Bundle other = addCheck(make({}));
  other.manifest.problem.reset();
  Arguments arguments = {{}, {{"--json", {}}, {"--seed", {}}, {"--shape", {}}}};
  std::vector<LabeledBundle> bundles = {{"first", make({})}, {"other", other}};
  EXPECT_EQ(
      benchBundles(findDevice(GetParam()), bundles, arguments, out, errors), 0);
  EXPECT_THAT(out.str(), ::testing::ContainsRegex(
                             "ratio\nfirst +5x7x11 f16>f16 nn +1000.0 +0.0% "
                             "+0.0 +2000.0 +0.0% +2.000\n"
                             "other +- +1000.0 +0.0% +- +- +- +-\n"));
  EXPECT_THAT(out.str(), HasSubstr("other: no vendor's time: the function is"));
  EXPECT_THAT(out.str(), HasSubstr("first: the inputs are so small"));
}

/// With cuBLASLt or hipBLASLt.
using LtBench = Bench;

TEST_P(LtBench, F32IsTf32OnlyOnRequest) {
  Bundle bundle = make({F32, F32});
  verifyBundle(bundle);
  // CUBLAS_COMPUTE_32F or HIPBLAS_COMPUTE_32F, and then their FAST_TF32.
  EXPECT_EQ(gpu.computeType, isCuda() ? 68 : 2);
  bundle.manifest.problem->allowsTf32 = true;
  verifyBundle(bundle);
  EXPECT_EQ(gpu.computeType, isCuda() ? 77 : 6);
}

TEST_P(LtBench, AnEpilogueIsABaselineOnlyIfTheChecksConfirmIt) {
  Bundle bundle = make({F16, F32, "nt", 1, false, Role::Input});
  Manifest &manifest = bundle.manifest;
  manifest.buffers.push_back(makeBuffer("bias", Role::Input, F32, {kN}));
  manifest.variants[0].kernels[0].parameters.emplace_back(PointerParameter{4});
  FakeKernel &kernel = gpu.kernels["matmul"];
  kernel.parameterBytes.push_back(8);
  kernel.body = [body = kernel.body](const FakeLaunch &launch) {
    body(launch);
    for (int64_t i = 0; i < kM * kN; ++i)
      launch.get<float *>(3)[i] += launch.get<float *>(4)[i % kN];
  };
  Check check;
  {
    DeviceExecutor executor(openDevice(std::nullopt, GetParam()), bundle);
    Array result = execute(executor, drawInputs(manifest, check.inputs))[0];
    for (int64_t i = 0; i < kM * kN; ++i)
      check.samples.push_back({0, i, result.get(i), 0});
  }
  manifest.checks = {check};

  manifest.problem->epilogue = "bias";
  EXPECT_EQ(measureBundle(bundle).whyNoBaseline, "");
  manifest.problem->epilogue = "bias_gelu";
  Measurement measurement = measureBundle(bundle);
  EXPECT_FALSE(measurement.baseline);
  EXPECT_THAT(measurement.whyNoBaseline, HasSubstr("is not this function"));
}

#if HEDDLE_HAS_CUDA
INSTANTIATE_TEST_SUITE_P(Cuda, LtBench, ::testing::Values("sm_90a"));
INSTANTIATE_TEST_SUITE_P(Cuda, Bench, ::testing::Values("sm_90a"));
#endif
#if HEDDLE_HAS_HIP
using Mi300Bench = Bench;

TEST_P(Mi300Bench, RotatesTwiceTheInfinityCache) {
  Bundle bundle = make({});
  bundle.manifest.buffers.push_back(
      makeBuffer("ballast", Role::Input, I64, {2'000'000}));
  EXPECT_GE(measureBundle(bundle).rotatedBytes, 512 << 20);
}

INSTANTIATE_TEST_SUITE_P(Hip, Mi300Bench, ::testing::Values("gfx942"));
INSTANTIATE_TEST_SUITE_P(Hip, LtBench, ::testing::Values("gfx1201"));
INSTANTIATE_TEST_SUITE_P(Hip, Bench, ::testing::Values("gfx90a", "gfx1201"));
#endif
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Bench);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LtBench);

TEST(Timing, HasTheMedianAndTheInterquartileRange) {
  Timing timing = {{9, 100, 10, 11, 1}};
  EXPECT_EQ(timing.getMedian(), 10);
  EXPECT_DOUBLE_EQ(timing.getSpread(), 0.2);
}

} // namespace
} // namespace heddle::testing
