// The generated C makes the launches that the manifest describes.

#include "runtime/bundle/Executor.h"
#include "runtime/bundle/Image.h"
#include "runtime/bundle/Workspace.h"
#include "support/Message.h"
#include "tests/embed/Embedded.h"
#include "tests/runtime/Fixtures.h"

#include <dlfcn.h>

namespace heddle::testing {
namespace {

using Shapes = std::vector<std::vector<int64_t>>;

/// A launch as text, with each address as its distance from `getBase(buffer)`.
std::string describe(const FakeLaunch &launch, const Variant &variant,
                     auto getBase) {
  std::string text =
      concat(launch.kernel, formatList(launch.grid), formatList(launch.block),
             formatList(launch.cluster), launch.sharedBytes,
             " bytes, overlaps ", launch.overlaps);
  auto locate = [&](int buffer, const std::byte *address) {
    return concat("\n  buffer ", buffer, " + ",
                  address - getBase(buffer, address));
  };
  const Kernel &kernel =
      *std::ranges::find(variant.kernels, launch.kernel, &Kernel::name);
  for (int i = 0; i < std::ssize(kernel.parameters); ++i) {
    const Parameter &parameter = kernel.parameters[i];
    if (const auto *pointer = std::get_if<PointerParameter>(&parameter)) {
      text += locate(pointer->buffer, launch.get<std::byte *>(i));
    } else if (const auto *map = std::get_if<TensorMapParameter>(&parameter)) {
      auto made = launch.get<FakeTensorMap>(i);
      if (made.rank > 0)
        text += concat(locate(map->buffer, made.address),
                       formatList(std::span(made.sizes).first(made.rank)),
                       formatList(std::span(made.strides).first(made.rank - 1)),
                       formatList(std::span(made.box).first(made.rank)),
                       made.swizzle ? 16 << made.swizzle : 0);
    } else {
      text += concat("\n  ", launch.get<int64_t>(i));
    }
  }
  return text;
}

/// The same, from the manifest alone.
std::string describe(const Manifest &manifest, const Kernel &kernel,
                     const Bindings &sizes) {
  std::string text =
      concat(kernel.name, formatList(evaluate(kernel.grid, sizes)),
             formatList(kernel.block), formatList(kernel.cluster),
             kernel.sharedBytes, " bytes, overlaps ", kernel.overlaps);
  for (const Parameter &parameter : kernel.parameters) {
    if (const auto *pointer = std::get_if<PointerParameter>(&parameter)) {
      text += concat("\n  buffer ", pointer->buffer, " + 0");
    } else if (const auto *map = std::get_if<TensorMapParameter>(&parameter)) {
      if (countElements(evaluate(map->sizes, sizes)) > 0)
        text += concat("\n  buffer ", map->buffer, " + ",
                       map->offset.evaluate(sizes) *
                           getByteWidth(manifest.buffers[map->buffer].type),
                       formatList(evaluate(map->sizes, sizes)),
                       formatList(evaluate(map->strides, sizes)),
                       formatList(map->box), map->swizzleBytes);
    } else {
      text += concat(
          "\n  ", std::get<ScalarParameter>(parameter).value.evaluate(sizes));
    }
  }
  return text;
}

struct Launches : ::testing::Test {
  Launches() {
    gpu.residentClusters = 61;
    FakeGpu::getCurrentDevice() = -1;
  }

  void TearDown() override {
    EXPECT_THAT(gpu.allocations, IsEmpty());
    EXPECT_EQ(gpu.liveHandles, 0);
  }

  std::vector<std::string> predict(const Manifest &manifest,
                                   const Variant &variant,
                                   const Bindings &all) {
    std::vector<std::string> launches;
    for (const Kernel &kernel : variant.kernels) {
      Bindings sizes = all;
      if (int blocks =
              kernel.cluster[0] * kernel.cluster[1] * kernel.cluster[2];
          blocks > 1)
        sizes[std::string(kMultiprocessors)] =
            std::min(gpu.residentClusters, gpu.multiprocessors / blocks) *
            blocks;
      if (countElements(evaluate(kernel.grid, sizes)) > 0)
        launches.push_back(describe(manifest, kernel, sizes));
    }
    return launches;
  }

  std::vector<std::string> launchByC(Embedded &c, const Variant &variant,
                                     const Bindings &sizes) {
    const Manifest &manifest = c.bundle.manifest;
    Workspace workspace(manifest, variant);
    Request request = c.makeRequest(sizes);
    EXPECT_EQ(c.load(), kOk) << c.getError();
    EXPECT_EQ(c.getWorkspaceSize(sizes, &request.workspaceBytes), kOk);
    EXPECT_EQ(request.workspaceBytes, workspace.bytes.evaluate(sizes));
    gpu.launches.clear();
    EXPECT_EQ(c.launch(request), kOk) << c.getError();

    auto getBase = [&](int buffer, const std::byte *address) {
      if (auto constant = c.bundle.constants.find(buffer);
          constant != c.bundle.constants.end()) {
        auto [start, bytes] = *std::prev(gpu.allocations.upper_bound(address));
        EXPECT_EQ(std::string(reinterpret_cast<const char *>(start), bytes),
                  constant->second);
        return start;
      }
      auto scratch = workspace.offsets.find(buffer);
      // With no workspace, any address serves.
      if (scratch != workspace.offsets.end() && request.workspaceBytes == 0)
        return std::prev(gpu.allocations.upper_bound(address))->first;
      return std::bit_cast<const std::byte *>(
          scratch == workspace.offsets.end()
              ? request.pointers.at(buffer)
              : request.workspace + scratch->second.evaluate(sizes));
    };
    std::vector<std::string> launches;
    for (const FakeLaunch &launch : gpu.launches) {
      EXPECT_EQ(std::bit_cast<uintptr_t>(launch.stream), request.stream);
      launches.push_back(describe(launch, variant, getBase));
    }
    EXPECT_EQ(c.unload(), kOk);
    return launches;
  }

  void compareAt(Embedded &c, Bindings sizes) {
    // On RDNA, HIP counts half of them.
    bool isRdna = c.bundle.manifest.target.starts_with("gfx1");
    sizes.emplace(kMultiprocessors, gpu.multiprocessors * (isRdna ? 2 : 1));
    const Variant &variant = c.bundle.manifest.selectVariant(sizes);
    variants.insert(&variant);
    std::vector<std::string> expected =
        predict(c.bundle.manifest, variant, sizes);
    EXPECT_EQ(launchByC(c, variant, sizes), expected);
    for (const auto &[extension, code] : c.bundle.code)
      if (extension != "ptx" || c.bundle.code.size() == 1)
        EXPECT_EQ(gpu.loadedCode, code.c_str());
    compared += expected.size();
  }

  /// At each set of the inputs' shapes. They must not all take one variant of
  /// several.
  void compare(const std::string &arguments,
               const std::vector<Shapes> &cases = {}) {
    SCOPED_TRACE(arguments);
    Embedded c(compile(arguments));
    variants.clear();
    compared = 0;
    if (cases.empty())
      compareAt(c, {});
    for (const Shapes &shapes : cases)
      compareAt(c, bindSizes(c.bundle.manifest, shapes));
    EXPECT_GT(compared, 0);
    EXPECT_EQ(variants.size() > 1, c.bundle.manifest.variants.size() > 1);
  }

  FakeGpu &gpu = FakeGpu::install();
  std::set<const Variant *> variants;
  size_t compared = 0;
};

struct EachTarget : Launches, ::testing::WithParamInterface<std::string> {
  std::string name(const std::string &file, const std::string &function = "") {
    return concat(file, " --target ", GetParam(),
                  function.empty() ? "" : " --function ", function);
  }
};

TEST_P(EachTarget, StaticSizes) {
  compare(name("examples/matmul.mlir"));
  compare(name("tests/payloads/buffers.mlir", "offsets"));
}

TEST_P(EachTarget, ConstantsAndSeveralKernels) {
  compare(name("examples/mlp/mlp.mlir"),
          {{{4, 28}}, {{100, 28}}, {{9000, 28}}});
}

TEST_P(EachTarget, DynamicSizes) {
  std::vector<Shapes> cases;
  for (int64_t m : {0, 1, 16, 17, 64, 100, 129, 500, 2000, 20000})
    for (auto [k, n] : {std::pair{64, 256}, {67, 45}, {64, 44}, {0, 8}})
      cases.push_back({{m, k}, {k, n}});
  compare(name("tests/payloads/dynamic.mlir"), cases);
}

TEST_P(EachTarget, EveryVariantOfADynamicM) {
  Embedded c(compile(name("tests/embed/Inputs/tokens.mlir")));
  const Manifest &manifest = c.bundle.manifest;
  // A variant's bound is a power of two, or a multiple of a tile.
  for (int64_t bound :
       {1, 8, 16, 32, 64, 128, 192, 256, 384, 512, 1024, 2048, 4096})
    for (int64_t m : {bound, bound + 1})
      compareAt(c, bindSizes(manifest, Shapes{{m, 512}, {512, 1024}}));
  EXPECT_GT(manifest.variants.size(), 1);
  EXPECT_EQ(variants.size(), manifest.variants.size());
}

TEST_P(EachTarget, DynamicStridesAndOffsets) {
  Embedded c(compile(name("tests/payloads/buffers.mlir", "dynamic_strides")));
  for (int64_t scale : {1, 3, 16}) {
    Bindings sizes =
        bindSizes(c.bundle.manifest, Shapes{{40, 24}, {24, 56}, {40, 56}});
    for (auto &[size, value] : sizes)
      value = size.ends_with("offset")                   ? scale * 5
              : size.find("stride") != std::string::npos ? scale * value
                                                         : value;
    compareAt(c, sizes);
  }
  EXPECT_GE(compared, 3);
}

INSTANTIATE_TEST_SUITE_P(Launches, EachTarget,
                         ::testing::Values(
#if HEDDLE_HAS_CUDA
                             "sm_90a", "sm_80",
#endif
                             "gfx942"),
                         [](const auto &info) { return info.param; });

TEST_F(Launches, ScalarsAndSeveralResults) {
  compare("tests/embed/Inputs/scale.mlir --target gfx1100",
          {{{7}, {}}, {{4096}, {}}});
  compare("tests/payloads/other_ops.mlir --function argmax --target gfx90a");
}

#if HEDDLE_HAS_CUDA
TEST_F(Launches, AScriptsOwnLaunch) {
  compare("tests/gpu/launch/shared-memory.mlir --target sm_80");
}

TEST_F(Launches, WhatOnlyAManifestCanSay) {
  Bundle bundle = readBundle(kStoredBundle);
  std::vector<Kernel> &kernels = bundle.manifest.variants[0].kernels;
  Kernel second = kernels[0];
  second.name = "second";
  second.overlaps = true;
  second.cluster = {4, 2, 2};
  second.grid = {Expr::parse("floordiv(multiprocessors, 4) * 4"), 4, 2};
  std::get<TensorMapParameter>(second.parameters[0]).offset = 24;
  second.parameters.emplace_back(PointerParameter{2});
  second.parameters.emplace_back(PointerParameter{3});
  for (const char *op : {"floordiv", "ceildiv", "mod", "min", "max"})
    for (const char *operands : {"(M, 7)", "(M, -7)", "(5 - M, 7)",
                                 "(5 - M, -7)", "(M * 4294967296, 3)"})
      second.parameters.emplace_back(
          ScalarParameter{Expr::parse(concat(op, operands))});
  kernels.push_back(second);
  std::get<TensorMapParameter>(kernels[0].parameters[0]).sizes[1] =
      Expr::parse("M - 1");
  // Every byte, then every byte before a digit.
  bundle.manifest.buffers[2] = makeBuffer("weights", Role::Constant, I8, {768});
  bundle.constants[2].clear();
  for (int i = 0; i < 512; ++i)
    bundle.constants[2] += concat(char(i), i < 256 ? "" : "7");

  Embedded c(bundle);
  for (int64_t m : {0, 1, 7, 12, 200, 40000})
    compareAt(c, {{"M", m}});
  EXPECT_EQ(compared, 10);
}

TEST_F(Launches, TheExampleProgram) {
  std::filesystem::path folder = compile("examples/matmul.mlir --target sm_80");
  Manifest manifest = readBundle(folder).manifest;
  prepareGpu(manifest);
  const Kernel &kernel = manifest.variants.at(0).kernels.at(0);
  gpu.kernels[kernel.name].body = [&](const FakeLaunch &launch) {
    std::map<int, std::byte *> buffers;
    for (int i = 0; i < std::ssize(kernel.parameters); ++i)
      buffers[std::get<PointerParameter>(kernel.parameters[i]).buffer] =
          launch.get<std::byte *>(i);
    // The inputs are uniform, so their last row and column serve for all.
    double sum = 0;
    for (int k = 0; k < 320; ++k)
      sum += loadElement(F16, buffers[0] + (255 * 320 + k) * 2) *
             loadElement(F16, buffers[1] + (k * 512 + 511) * 2);
    for (int i = 0; i < 256 * 512; ++i)
      storeElement(F16, buffers[2] + i * 2, sum);
  };
  void *program = loadC(folder, "examples/main.c");
  EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(program, "main"))(), 0);
  // It leaves its own memory to the end of the process.
  FakeGpu::install();
}
#endif

} // namespace
} // namespace heddle::testing
