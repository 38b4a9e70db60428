// The layout of scratch buffers.

#include "runtime/bundle/Workspace.h"
#include "runtime/bundle/Image.h"
#include "runtime/bundle/ManifestJson.h"
#include "support/Message.h"
#include "tests/runtime/Fixtures.h"

#include <nlohmann/json.hpp>

namespace heddle::testing {
namespace {

struct Layout : ::testing::Test {
  /// A buffer of that many bytes, which only those two kernels name.
  void add(const std::string &bytes, int first, int last) {
    int buffer = manifest.buffers.size();
    manifest.buffers.push_back(
        makeBuffer("s", Role::Scratch, I8, {Expr::parse(bytes)}));
    std::vector<Kernel> &kernels = manifest.variants[0].kernels;
    kernels.resize(std::max<size_t>(kernels.size(), last + 1));
    kernels[first].parameters.emplace_back(PointerParameter{buffer});
    kernels[last].parameters.emplace_back(
        TensorMapParameter{buffer, 0, {1}, {}, {16}});
    lifetimes.push_back({buffer, first, last});
  }

  Workspace layOut() const { return {manifest, manifest.variants[0]}; }

  /// Returns the most bytes that are live at once.
  int64_t expectApart(const Workspace &workspace, const Bindings &sizes) const {
    int64_t bytes = workspace.bytes.evaluate(sizes), peak = 0;
    std::map<int, std::multimap<int64_t, int64_t>> sizesByOffset;
    for (auto [buffer, first, last] : lifetimes) {
      int64_t offset = workspace.offsets.at(buffer).evaluate(sizes);
      int64_t size = getImageBytes(manifest.buffers[buffer]).evaluate(sizes);
      EXPECT_EQ(offset % 256, 0);
      for (int kernel = first; kernel <= last && size > 0; ++kernel)
        sizesByOffset[kernel].emplace(offset, size);
    }
    for (const auto &[kernel, live] : sizesByOffset) {
      int64_t end = 0, sum = 0;
      for (auto [offset, size] : live) {
        EXPECT_GE(offset, end) << "in kernel " << kernel;
        end = offset + size;
        sum += (size + 255) / 256 * 256;
      }
      EXPECT_LE(end, bytes);
      peak = std::max(peak, sum);
    }
    return peak;
  }

  /// Roughly a transformer's, over M tokens, with a residual.
  void addLayer(int layer) {
    int k = layer * 8;
    add("M * 4", k, k + 1);
    add("M * 24576", k + 1, k + 4);
    add("M * M * 64", k + 2, k + 3);
    add("M * M * 64", k + 3, k + 4);
    add("M * 8192", k + 4, k + 5);
    add("M * 8192", k + 5, k + 7);
    add("M * 28672", k + 6, k + 7);
    add("(mod(ceildiv(M, 128), multiprocessors) + 132) * 65536", k + 6, k + 7);
    add("M * 8192", k + 7, k + 13);
  }

  Manifest manifest =
      makeBundle("f", "sm_90a",
                 {makeBuffer("a", Role::Input, F32,
                             {Expr::name("M"), Expr::name("N")})})
          .manifest;
  std::vector<std::array<int, 3>> lifetimes;
};

TEST_F(Layout, BuffersShareMemoryUnlessOneKernelSeesBoth) {
  add("M * 1024", 0, 1);
  add("M * 512", 1, 2);
  add("M * 256", 2, 3);
  Workspace workspace = layOut();
  EXPECT_EQ(workspace.offsets.at(1), 0);
  EXPECT_EQ(workspace.offsets.at(2).str(), "M * 1024");
  EXPECT_EQ(workspace.offsets.at(3), 0);
  EXPECT_EQ(workspace.bytes.str(), "M * 1536");
}

TEST_F(Layout, ABufferLivesThroughKernelsThatDoNotNameIt) {
  add("1000", 0, 2);
  add("1", 1, 1);
  EXPECT_EQ(layOut().bytes, 1024 + 256);
}

TEST_F(Layout, SmallBuffersFillTheRoomOfALargeOne) {
  add("4096", 0, 0);
  for (int i = 0; i < 4; ++i)
    add("1024", 1, 1);
  EXPECT_EQ(layOut().bytes, 4096);
}

TEST_F(Layout, SizesThatCannotBeComparedShareToo) {
  add("M * 256", 0, 0);
  add("N * 256", 1, 1);
  EXPECT_EQ(layOut().bytes.str(), "max(M * 256, N * 256)");
}

TEST_F(Layout, ManyLayersNeedNoMoreThanTwo) {
  addLayer(0);
  addLayer(1);
  Workspace two = layOut();
  for (int layer = 2; layer < 60; ++layer)
    addLayer(layer);
  Workspace all = layOut();
  for (int64_t m : {1, 77, 512, 2048, 9000}) {
    Bindings sizes = {{"M", m}, {"multiprocessors", 132}};
    int64_t bytes = all.bytes.evaluate(sizes);
    EXPECT_LE(bytes, expectApart(all, sizes) * 1.25) << m;
    EXPECT_LE(bytes, two.bytes.evaluate(sizes) * 1.1) << m;
  }
}

TEST_F(Layout, NoTwoLiveBuffersMeetAtAnySize) {
  std::mt19937 random(1);
  const char *units[] = {"1",
                         "M",
                         "N",
                         "M * N",
                         "M * M",
                         "(M - 3)",
                         "(N - M)",
                         "ceildiv(M, 7)",
                         "mod(N, multiprocessors)"};
  const int factors[] = {0, 1, 2, 100, 256, 512, 768, 4096};
  Manifest empty = manifest;
  for (int round = 0; round < 40; ++round) {
    manifest = empty;
    lifetimes.clear();
    for (int i = 0; i < 30; ++i) {
      int first = random() % 12, last = first + random() % 5;
      const char *unit = units[random() % std::size(units)];
      add(concat(unit, " * ", factors[random() % std::size(factors)]), first,
          last);
    }
    Workspace workspace = layOut();
    for (int64_t m : {0, 1, 50, 5000})
      for (int64_t n : {0, 9, 3000})
        expectApart(workspace, {{"M", m}, {"N", n}, {"multiprocessors", 16}});
  }
}

TEST_F(Layout, AWorkspaceThatOverflowsIsRefused) {
  for (int i = 0; i < 300; ++i)
    add("9223372036854775807", 0, 0);
  EXPECT_ERROR(layOut().bytes.evaluate({}), "overflows 64 bits");
}

TEST_F(Layout, TheManifestStatesItForOtherLaunchers) {
  addLayer(0);
  addLayer(1);
  auto stated = nlohmann::json::parse(
      printManifest(manifest))["variants"][0]["workspace"];
  auto parse = [](const nlohmann::json &size) {
    return Expr::parse(size.is_string() ? size.get<std::string>()
                                        : size.dump());
  };
  Workspace workspace = layOut();
  EXPECT_EQ(parse(stated["bytes"]), workspace.bytes);
  ASSERT_EQ(stated["buffers"].size(), lifetimes.size());
  for (const auto &each : stated["buffers"])
    EXPECT_EQ(parse(each["offset"]), workspace.offsets.at(each["buffer"]));
}

} // namespace
} // namespace heddle::testing
