// Manifests, and the folders that store them.

#include "runtime/bundle/ManifestJson.h"
#include "support/File.h"
#include "tests/runtime/Fixtures.h"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;

std::string getStoredText() {
  return readFile(fs::path(kStoredBundle) / "manifest.json");
}

Manifest parseEdited(const std::string &from, const std::string &to) {
  std::string text = getStoredText();
  return parseManifest(text.replace(text.find(from), from.size(), to));
}

fs::path copyStored() {
  fs::path folder = makeFolder() / "bundle";
  writeBundle(readBundle(kStoredBundle), folder);
  return folder;
}

// Never edit the stored bundle: users have others like it.
TEST(Bundle, Format1AlwaysOpens) {
  Bundle bundle = readBundle(kStoredBundle);
  const Manifest &manifest = bundle.manifest;
  EXPECT_EQ(manifest.target, "sm_90a");
  EXPECT_THAT(manifest.getInputs(), ElementsAre(0));
  EXPECT_THAT(manifest.getOutputs(), ElementsAre(1));
  EXPECT_EQ(bundle.constants.at(2).size(), 128);
  EXPECT_TRUE(bundle.code.contains("ptx"));

  const Kernel &kernel = manifest.selectVariant({{"M", 1}}).kernels.at(0);
  EXPECT_EQ(kernel.grid[0].evaluate({{"M", 600}, {"multiprocessors", 8}}), 6);
  EXPECT_THAT(kernel.cluster, ElementsAre(2, 1, 1));
  EXPECT_THAT(std::get<TensorMapParameter>(kernel.parameters.at(0)).box,
              ElementsAre(64, 128));
  EXPECT_THAT(manifest.selectVariant({{"M", 0}}).kernels, IsEmpty());
  EXPECT_EQ(manifest.problem->b, 2);
  EXPECT_EQ(manifest.checks.at(0).samples.at(1).value, -INFINITY);
}

TEST(Manifest, PrintsTheBytesThatItRead) {
  EXPECT_EQ(printManifest(parseManifest(getStoredText())), getStoredText());
  std::string saved = "\xef\xbb\xbf";
  for (char c : getStoredText())
    saved += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(printManifest(parseManifest(saved)), getStoredText());
}

TEST(Manifest, NamesTheDamage) {
  const char *const cases[][3] = {
      {"{", "", "not JSON"},
      {R"("target")", R"("goal")", "target is missing"},
      {R"("f16")", R"("f17")", "buffers[0].type must be one of f16,"},
      {"[384, 1, 1]", "[384, 1]", "kernels[0].block must be an array of 3"},
      {"[384, 1, 1]", "[0, 1, 1]", "has a block or a cluster of [0, 1, 1]"},
      {"196608", "1.5", "shared_bytes must be an integer, but is 1.5"},
      {"[64, 1]", "[64]", "has 2 dimensions but 1 stride"},
      {R"("alignment": 16)", R"("alignment": 12)", "not a power of two"},
      {R"("buffer": 1)", R"("buffer": 4)", "names buffer 4"},
      {R"("buffer": 1)", R"("buffer": 4294967297)", "must be in range"},
      {"1 <= M", "1 <= N", "uses the size 'N', which no input's shape binds"},
      {"[64, 128]", "[64, 257]", "each side must be 1 to 256"},
      {R"(_bytes": 128)", R"(_bytes": 16)", "not 0, 32, 64 or 128"},
      {R"("nn")", R"("nx")", "not nn, nt, tn or tt"},
      {"199", "200", "samples element 200 of an output that has 200"},
      {"0.25", R"("inf")", "must be finite"},
      {R"("matmul")", R"("../matmul")", "cannot be the stem of a file name"},
  };
  for (const auto &[from, to, message] : cases)
    EXPECT_ERROR(parseEdited(from, to), message);
}

TEST(Manifest, RefusesDeepNesting) {
  std::string nest = std::string(200000, '[') + std::string(200000, ']');
  EXPECT_ERROR(parseEdited(R"("matmul")", nest), "nested");
  EXPECT_FALSE(peekManifest(R"({"name": )" + nest + R"(, "target": 1})"));
}

TEST(Manifest, SaysWhyNoVariantServes) {
  Manifest manifest = parseManifest(getStoredText());
  manifest.variants.pop_back();
  EXPECT_ERROR(manifest.selectVariant({{"M", 0}}),
               "serves M = 0; it needs 1 <= M");
}

TEST(Manifest, ADamagedOneIsRefusedOrReadsBack) {
  std::mt19937 random(1);
  std::string stored = getStoredText();
  int accepted = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string text =
        mutate(stored, random,
               {"0", "-1", "7", "9223372036854775807", "18446744073709551615",
                "1e999", "null", "[]", "{}", R"("M")", R"x("mod(1, 0)")x"});
    Manifest manifest;
    try {
      manifest = parseManifest(text);
    } catch (const Error &) {
      continue;
    }
    ++accepted;
    std::string printed = printManifest(manifest);
    ASSERT_EQ(printManifest(parseManifest(printed)), printed) << text;
  }
  EXPECT_GT(accepted, 250);
  EXPECT_LT(accepted, 2500);
}

TEST(Bundle, ALaterFormatIsRefusedByName) {
  fs::path folder = copyStored();
  writeFile(folder / "manifest.json", R"({"format_version": 2})");
  EXPECT_ERROR(readBundle(folder),
               folder.string() + ": manifest.json: the format version is 2, "
                                 "but this Heddle reads version 1");
}

TEST(Bundle, ADamagedFileIsRefusedByName) {
  EXPECT_ERROR(readBundle(makeFolder() / "none"), "none: there is no such");
  EXPECT_ERROR(readBundle(makeFolder()), "a folder with a manifest.json");

  fs::path folder = copyStored();
  writeFile(folder / "matmul.cubin", "\177ELF and no more");
  EXPECT_ERROR(readBundle(folder), "matmul.cubin is cut short");
  fs::remove(folder / "matmul.cubin");
  writeFile(folder / "matmul.constant2.bin", "short");
  EXPECT_ERROR(readBundle(folder), "constant2.bin must hold the 128 bytes");
  fs::remove(folder / "matmul.ptx");
  EXPECT_ERROR(readBundle(folder), "it has no code");
}

TEST(Bundle, ReplacesABundleWhole) {
  fs::path folder = copyStored();
  writeBundle(makeBundle("other", "gfx942", {}), folder / "");
  EXPECT_EQ(readBundle(folder).code.at("hsaco"), "the HSACO");
  EXPECT_FALSE(fs::exists(folder / "matmul.ptx"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.parent_path()), {}), 1);
}

TEST(Bundle, ReplacesNothingElse) {
  Bundle bundle = makeBundle("other", "sm_80", {});
  fs::path folder = copyStored();
  writeFile(folder / "notes.txt", "mine");
  EXPECT_ERROR(writeBundle(bundle, folder), "it holds 'notes.txt'");
  EXPECT_ERROR(writeBundle(bundle, folder / "notes.txt"), "it is a file");
  EXPECT_EQ(readFile(folder / "notes.txt"), "mine");

  fs::remove(folder / "notes.txt");
  bundle.code.clear();
  EXPECT_ERROR(writeBundle(bundle, folder), "it has no code");
  EXPECT_EQ(readBundle(folder).manifest.name, "matmul");
}

TEST(File, WritesThroughALinkAndNamesWhatFails) {
  fs::path folder = makeFolder();
  fs::create_symlink("target", folder / "link");
  writeFile(folder / "link", "text");
  EXPECT_EQ(readFile(folder / "target"), "text");
  EXPECT_ERROR(readFile(folder / "none"), "none: No such file");
  EXPECT_ERROR(readFile(folder), "Is a directory");
  EXPECT_ERROR(writeFile(folder / "none/file", ""), "cannot write");
}

} // namespace
} // namespace heddle::testing
