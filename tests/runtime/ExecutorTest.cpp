// Calling a function on the host: images, inputs from a command line, and
// checks.

#include "runtime/bundle/Check.h"
#include "runtime/bundle/Image.h"
#include "runtime/bundle/Npy.h"
#include "tests/runtime/Fixtures.h"
#include "tools/cli/Commands.h"

#include <cmath>

namespace heddle::testing {
namespace {

const Expr kM = Expr::name("M"), kK = Expr::name("K");

/// Copies its first input to its output, all but the last `skipped` elements.
struct Copier : Executor {
  const Bundle &getBundle() const override { return bundle; }
  int64_t getMultiprocessorCount() const override { return 4; }
  void launch(const Variant &, const Bindings &bound,
              std::span<const std::span<std::byte>> buffers) override {
    bindings = bound;
    std::ranges::copy(buffers[0].first(buffers[0].size() - 4 * skipped),
                      buffers[3].begin());
  }

  Bundle bundle = makeBundle("copy", "sm_80",
                             {makeBuffer("a", Role::Input, F32, {kM, kK}),
                              makeBuffer("s", Role::InOut, F16, {2}),
                              makeBuffer("b", Role::Input, F32, {kK, 3}),
                              makeBuffer("d", Role::Output, F32, {kM, kK})});
  Bindings bindings;
  int skipped = 0;
};

Arguments
makeArguments(const std::map<std::string, std::vector<std::string>> &options) {
  Arguments arguments = {{}, options};
  for (const Option &option : getRunOptions())
    arguments.options[option.name];
  return arguments;
}

std::string save(const Array &array) {
  std::string path = makeFolder() / "mätrix one.npy";
  writeNpy(path, array);
  return path;
}

TEST(Image, LeavesGapsAlone) {
  Buffer buffer = {"x", Role::Input, I8, {2, 3}, {4, 1}, 1};
  ImageLayout layout(buffer, {});
  Array array = makeArray(I8, {2, 3}, {1, 2, 3, 4, 5, 6});
  Array image(I8, {layout.bytes});
  layout.pack(array, image.bytes);
  EXPECT_THAT(getValues(image), ElementsAre(0, 1, 2, 3, 0, 4, 5, 6));
  EXPECT_EQ(layout.unpack(image.bytes).bytes, array.bytes);
  EXPECT_FALSE(layout.isDense());

  buffer.strides = {-1, 2};
  ImageLayout(buffer, {}).pack(array, image.bytes);
  EXPECT_THAT(getValues(image), ElementsAre(4, 1, 5, 2, 6, 3, 5, 6));
  buffer.offset = 0;
  EXPECT_ERROR(ImageLayout(buffer, {}), "elements before its address");
}

TEST(Image, PacksAcrossRowsLowBitsFirst) {
  Buffer buffer = {"x", Role::Output, I4, {3, 1}, {1, 1}, 0};
  ImageLayout layout(buffer, {});
  Array array = makeArray(I4, {3, 1}, {1, -2, 7});
  std::vector image(layout.bytes, std::byte{0xff});
  layout.pack(array, image);
  EXPECT_THAT(image, ElementsAre(std::byte{0xe1}, std::byte{0x07}));
  image[1] |= std::byte{0xf0};
  EXPECT_EQ(layout.unpack(image).bytes, array.bytes);
  EXPECT_EQ(layout.get(image, 1), -2);

  buffer.type = I2;
  EXPECT_THAT(getValues(ImageLayout(buffer, {}).unpack(image)),
              ElementsAre(1, 0, -2));
  buffer.strides = {2, 1};
  EXPECT_ERROR(ImageLayout(buffer, {}), "is of i2 and so must be dense");
  EXPECT_EQ(ImageLayout({"t", Role::Scratch, I4, {3}, {1}, 0}, {}).bytes, 3);
}

TEST(Execute, BindsSizesAndShowsWhatWasNotWritten) {
  Copier copier;
  copier.skipped = 1;
  std::vector<Array> outputs = execute(
      copier, std::vector{makeArray(F32, {1, 2}, {5, 6}),
                          makeArray(F16, {2}, {7, 8}), Array(F32, {2, 3})});
  EXPECT_EQ(copier.bindings,
            (Bindings{{"K", 2}, {"M", 1}, {"multiprocessors", 4}}));
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(5, ::testing::IsNan()));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(7, 8));
}

TEST(Execute, RefusesInputsThatDoNotFit) {
  Copier copier;
  std::vector inputs = {Array(F32, {1, 2}), Array(F16, {2})};
  EXPECT_ERROR(execute(copier, inputs), "takes 3 inputs, but was given 2");
  inputs.push_back(Array(F32, {4, 3}));
  EXPECT_ERROR(execute(copier, inputs),
               "('b') must have the shape [K, 3], here [2, 3], but has [4, 3]");
  inputs.back() = Array(I32, {2, 3});
  EXPECT_ERROR(execute(copier, inputs), "must be of f32, but is of i32");
}

TEST(Check, NanMatchesOnlyNan) {
  EXPECT_TRUE(isWithinTolerance(1, 1.5, 0.5));
  EXPECT_FALSE(isWithinTolerance(1, 1.5, 0.25));
  EXPECT_FALSE(isWithinTolerance(1, NAN, INFINITY));
  EXPECT_FALSE(isWithinTolerance(INFINITY, 1, INFINITY));
  EXPECT_TRUE(isWithinTolerance(NAN, NAN, 0));
}

TEST(Check, DescribesTheFirstWrongElement) {
  Array wanted(F32, {20, 30}), found = wanted;
  found.set(0, -0.0);
  EXPECT_EQ(findMismatch(0, wanted, found), std::nullopt);
  found.set(599, 2);
  EXPECT_EQ(findMismatch(0, wanted, found),
            "output 0 at [19, 29]: wanted 0, found 2, tolerance 0; 1 of 600 "
            "elements compared is wrong");
  Check check = {.samples = {{0, 599, 1.5, 0.5}}};
  EXPECT_EQ(findMismatch(check, {&found, 1}), std::nullopt);
  check.samples[0].tolerance = 0.25;
  EXPECT_NE(findMismatch(check, {&found, 1}), std::nullopt);
}

TEST(Shape, GivesSizesByNameOrByInput) {
  auto get = [](const std::vector<std::string> &shapes) {
    return getSizes(Copier().bundle.manifest,
                    makeArguments({{"--shape", shapes}}));
  };
  Bindings wanted = {{"K", 0}, {"M", 5}};
  EXPECT_EQ(get({"M=5,K=0"}), wanted);
  EXPECT_EQ(get({"5x0"}), wanted);
  EXPECT_EQ(get({"5x0", "0x3"}), wanted);
  EXPECT_EQ(get({"5,0", "2", "0x3"}), wanted);
  EXPECT_ERROR(get({"M=5"}), "give them with --shape K=SIZE");
  EXPECT_ERROR(get({"N=5"}), "the size 'N', but 'copy' has M, K");
  EXPECT_ERROR(get({"M=5", "M=6"}), "makes M 6, but it is already 5");
  EXPECT_ERROR(get({"5x2", "4x3"}), "here [2, 3], but --shape has [4, 3]");
  EXPECT_ERROR(get({"1", "2", "3", "4"}), "gives 4 shapes");
  for (const char *text : {"5x", "-1x2", "M=", "=3", "M=1,2", "big"})
    EXPECT_THROW(get({text}), UsageError) << text;
}

TEST(Run, ReadsFilesDrawsTheRestAndWritesOutputs) {
  Copier copier;
  std::string input = save(makeArray(F64, {1, 2}, {-1.5, 4}));
  std::string output = makeFolder() / "d.npy";
  std::ostringstream out;
  Arguments arguments = makeArguments(
      {{"--input", {input}}, {"--output", {output}}, {"--seed", {"9"}}});
  EXPECT_EQ(runFunction(copier, arguments, out), kSuccess);
  EXPECT_THAT(getValues(readNpy(output, F32)), ElementsAre(-1.5, 4));
  EXPECT_THAT(out.str(), HasSubstr("output 0: [1, 2] of f32, from -1.5 to 4"));
  EXPECT_EQ(getInputs(copier.bundle.manifest, arguments)[2].bytes,
            RandomInputs{9}.getArray(2, F32, {2, 3}).bytes);
}

TEST(Run, RefusesBeforeItLaunches) {
  Copier copier;
  std::ostringstream out;
  auto run = [&](const char *option, const std::vector<std::string> &files) {
    runFunction(copier, makeArguments({{option, files}}), out);
  };
  std::string a = save(Array(F32, {1, 2})), s = save(Array(F32, {3}));
  EXPECT_ERROR(run("--input", {a, s}),
               "'s' must have the shape [2], but " + s + " has [3]");
  EXPECT_ERROR(run("--input", {s}), "[M, K], but " + s + " has [3]");
  EXPECT_ERROR(run("--input", {a, a, a, a}), "takes 3 inputs");
  EXPECT_ERROR(run("--output", {a, a, a}), "has 2 outputs");
  EXPECT_THAT(copier.bindings, IsEmpty());
}

} // namespace
} // namespace heddle::testing
