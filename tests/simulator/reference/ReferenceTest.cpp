#include "verify/reference/Reference.h"

#include "runtime/bundle/Check.h"
#include "tests/simulator/reference/PayloadTest.h"
#include "verify/reference/Signature.h"

#include <fstream>

namespace heddle::reference {
namespace {

using enum runtime::ElementType;
using runtime::Array;
using runtime::Distribution;
using runtime::RandomInputs;
using testing::HasSubstr;

constexpr RandomInputs kNormal{1, Distribution::Normal};
constexpr RandomInputs kIntegers{1, Distribution::SmallIntegers};

std::string makeMatmul(const std::string &type) {
  return llvm::formatv(R"(
    func.func @f(%a: {0}, %b: {0}, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {{
      %d = linalg.matmul ins(%a, %b : {0}, {0}) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
      return %d : tensor<?x?xf32>
    })",
                       "tensor<?x?x" + type + ">");
}

std::vector<Array> drawMatmul(RandomInputs random, int64_t m, int64_t n,
                              int64_t k, runtime::ElementType type = F16) {
  return {random.getArray(0, type, {m, k}), random.getArray(1, type, {k, n}),
          random.getArray(2, F32, {m, n})};
}

runtime::Manifest makeMatmulManifest() {
  auto name = runtime::Expr::name;
  runtime::Manifest manifest;
  manifest.buffers = {{.type = F16, .shape = {name("M"), name("K")}},
                      {.type = F16, .shape = {name("K"), name("N")}},
                      {.type = F32, .shape = {name("M"), name("N")}}};
  return manifest;
}

class ReferenceTest : public PayloadTest {
protected:
  std::unique_ptr<Reference> create(const std::string &text,
                                    const Options &options = {}) {
    auto reference = Reference::create(parse(text), options);
    if (!reference)
      throw std::logic_error(diagnostics);
    return reference;
  }

  void checkAgreement(mlir::func::FuncOp function, RandomInputs random) {
    auto compiled = CpuFunction::compile(function);
    auto reference = Reference::create(function);
    ASSERT_TRUE(compiled && reference) << diagnostics;
    std::vector<Array> inputs;
    for (mlir::Type type : function.getArgumentTypes()) {
      auto shaped = dyn_cast<mlir::ShapedType>(type);
      inputs.push_back(random.getArray(inputs.size(), *getBufferType(type),
                                       shaped ? shaped.getShape().vec()
                                              : std::vector<int64_t>()));
    }
    std::vector<Array> found = compiled->run(inputs);
    Expectation wanted = reference->expect(inputs);
    Comparison comparison = wanted.compare(found);
    EXPECT_TRUE(comparison.passed()) << comparison.str();
    EXPECT_EQ(comparison.compared, comparison.total);
    if (function->hasAttr("test.exact") &&
        random.distribution == Distribution::SmallIntegers)
      EXPECT_EQ(comparison.exact, comparison.total);

    // No bound is so wide that it would hide an error of 1.
    for (Array &output : found)
      for (int64_t index = 0; index < output.size(); ++index) {
        double value = output.get(index);
        output.set(index, value > 0 ? std::min(value - 1, 0.0) : 1);
      }
    EXPECT_EQ(wanted.compare(found).wrong, comparison.total);
  }

  const std::string matmul = makeMatmul("f16");
};

TEST_F(ReferenceTest, AgreesWithUpstreamsLowering) {
  std::ifstream file("tests/simulator/reference/Inputs/payloads.mlir");
  ASSERT_TRUE(file);
  parse({std::istreambuf_iterator<char>(file), {}});
  for (auto function : modules.back()->getOps<mlir::func::FuncOp>()) {
    SCOPED_TRACE(function.getName().str());
    if (function.isPublic())
      for (const RandomInputs &random : {kNormal, kIntegers})
        checkAgreement(function, random);
  }
}

TEST_F(ReferenceTest, NamesAnElementThatIsOffByOneBit) {
  auto inputs = drawMatmul(kIntegers, 20, 33, 136);
  Expectation wanted = create(matmul)->expect(inputs);
  std::vector<Array> found = run(matmul, inputs);
  EXPECT_EQ(wanted.compare(found).str(), "all 660 elements are exact");

  float right = found[0].get(38);
  found[0].set(38, std::nextafter(right, HUGE_VALF));
  Comparison comparison = wanted.compare(found);
  EXPECT_EQ(comparison.wrong, 1);
  EXPECT_THAT(comparison.str(),
              HasSubstr("1 of 660 elements is wrong: output 0 at [1, 5]: "
                        "wanted " +
                        std::to_string(int(right)) + ", found "));
}

TEST_F(ReferenceTest, CatchesAMissingStepOfALongSum) {
  constexpr int64_t kSize = 16, kDepth = 4096, kStep = 16;
  auto inputs = drawMatmul(kNormal, kSize, kSize, kDepth);
  Expectation wanted = create(matmul)->expect(inputs);
  EXPECT_EQ(wanted.compare(run(matmul, inputs)).str(),
            "all 256 elements are within their rounding bounds");
  for (int64_t index = 0; index < kStep * kSize; ++index)
    inputs[1].set(index, 0);
  EXPECT_GT(wanted.compare(run(matmul, inputs)).wrong, kSize * kSize * 3 / 4);
}

TEST_F(ReferenceTest, CatchesANarrowAccumulator) {
  auto inputs = drawMatmul(kNormal, 16, 16, 64);
  std::vector<Array> found = run(matmul, inputs);
  Array narrow(F16, found[0].shape);
  for (int64_t index = 0; index < narrow.size(); ++index) {
    narrow.set(index, found[0].get(index));
    found[0].set(index, narrow.get(index));
  }
  EXPECT_GT(create(matmul)->expect(inputs).compare(found).wrong, 128);
}

TEST_F(ReferenceTest, WantsNansAndInfinitiesOnlyWhereTheyArise) {
  std::vector inputs = {makeArray(F16, {2, 2}, {1, 2, INFINITY, 1}),
                        makeArray(F16, {2, 2}, {-1, 0, 1, 1}),
                        Array(F32, {2, 2})};
  Expectation wanted = create(matmul)->expect(inputs);
  auto countWrong = [&](const std::vector<double> &values) {
    return wanted.compare({{makeArray(F32, {2, 2}, values)}}).wrong;
  };
  EXPECT_EQ(countWrong({1, 2, -INFINITY, NAN}), 0);
  EXPECT_EQ(countWrong({NAN, INFINITY, INFINITY, 1}), 4);
}

TEST_F(ReferenceTest, AllowsTf32OnlyOnRequest) {
  std::string text = makeMatmul("f32");
  auto inputs = drawMatmul(kNormal, 8, 8, 32, F32), cut = inputs;
  for (Array &operand : std::span(cut).first(2))
    for (int64_t index = 0; index < operand.size(); ++index)
      operand.set(index, std::bit_cast<float>(std::bit_cast<uint32_t>(
                                                  float(operand.get(index))) &
                                              ~0x1fffU));
  std::vector<Array> found = run(text, cut);
  EXPECT_GT(create(text)->expect(inputs).compare(found).wrong, 48);
  Expectation lenient = create(text, {.allowsTf32 = true})->expect(inputs);
  EXPECT_TRUE(lenient.compare(found).passed());
  EXPECT_TRUE(lenient.compare(run(text, inputs)).passed());
}

TEST_F(ReferenceTest, AllowsAFusedMultiplyAdd) {
  auto reference = create(R"(
    func.func @f(%x: f32, %y: f32) -> f32 {
      %square = arith.mulf %x, %x : f32
      %r = arith.subf %square, %y : f32
      return %r : f32
    })");
  Expectation wanted = reference->expect(
      {{makeArray(F32, {}, {4097}), makeArray(F32, {}, {4097 * 4097 - 1})}});
  for (int found : {-1, 0, 1, 2})
    EXPECT_EQ(wanted.compare({{makeArray(F32, {}, {double(found)})}}).passed(),
              found == 0 || found == 1);
}

TEST_F(ReferenceTest, SaysWhatItCouldNotCheck) {
  auto reference = create(R"(
    func.func @f(%x: tensor<3xf32>) -> tensor<5xf32> {
      %empty = tensor.empty() : tensor<5xf32>
      %r = tensor.insert_slice %x into %empty[0] [3] [1] : tensor<3xf32> into tensor<5xf32>
      return %r : tensor<5xf32>
    })");
  EXPECT_EQ(
      reference->expect({{Array(F32, {3})}}).compare({{Array(F32, {5})}}).str(),
      "3 of 5 elements are exact; 2 could not be checked, for want of a finite "
      "bound");
}

TEST_F(ReferenceTest, SamplesALargeProblem) {
  auto inputs = drawMatmul(kIntegers, 100, 70, 30);
  Expectation wanted =
      create(matmul, {.wholeWorkLimit = 1000, .sampleCount = 32})
          ->expect(inputs);
  std::vector<Array> found = run(matmul, inputs);
  EXPECT_EQ(wanted.compare(found).str(),
            "32 samples of 7000 elements are exact");
  found[0].set(6999, NAN);
  EXPECT_THAT(wanted.compare(found).str(),
              HasSubstr("1 of 32 samples is wrong: output 0 at [99, 69]"));
}

TEST_F(ReferenceTest, MakesAChecksSamplesFromTheSameInputs) {
  runtime::Check check = create(matmul)->makeCheck(
      makeMatmulManifest(), kNormal, {{"M", 300}, {"N", 7}, {"K", 260}}, 50);
  EXPECT_EQ(check.samples.size(), 50U);
  EXPECT_EQ(runtime::findMismatch(
                check, run(matmul, drawMatmul(kNormal, 300, 7, 260))),
            std::nullopt);
  EXPECT_NE(runtime::findMismatch(
                check, run(matmul, drawMatmul({.seed = 2}, 300, 7, 260))),
            std::nullopt);
}

TEST_F(ReferenceTest, MakesACheckLargerThanMemory) {
  constexpr int64_t kSize = 1 << 22, kDepth = 8192, kLast = kSize * kSize - 1;
  runtime::Check check = create(matmul)->makeCheck(
      makeMatmulManifest(), kIntegers,
      {{"M", kSize}, {"N", kSize}, {"K", kDepth}}, 16);
  double corner = kIntegers.getElement(2, F32, kLast);
  for (int64_t k = 0; k < kDepth; ++k)
    corner += kIntegers.getElement(0, F16, (kSize - 1) * kDepth + k) *
              kIntegers.getElement(1, F16, k * kSize + kSize - 1);
  ASSERT_EQ(check.samples.size(), 16U);
  EXPECT_THAT(check.samples.back(), testing::FieldsAre(0, kLast, corner, 0));
}

TEST_F(ReferenceTest, HandlesEmptyProblems) {
  auto noSum = drawMatmul(kNormal, 2, 3, 0),
       noRow = drawMatmul(kNormal, 0, 3, 4);
  EXPECT_EQ(create(matmul)->expect(noSum).compare({{noSum[2]}}).str(),
            "all 6 elements are exact");
  EXPECT_EQ(create(matmul)->expect(noRow).compare({{noRow[2]}}).str(),
            "the outputs have no elements");
}

TEST_F(ReferenceTest, RefusesWhatDoesNotSuit) {
  auto inputs = drawMatmul(kNormal, 2, 3, 4);
  Expectation wanted = create(matmul)->expect(inputs);
  EXPECT_THAT([&] { wanted.compare(std::vector<runtime::Array>()); },
              throwsError("expected 1 output, but found 0"));
  EXPECT_THAT([&] { wanted.compare({{Array(F16, {2, 3})}}); },
              throwsError("must be [2, 3] of f32, but is [2, 3] of f16"));
  inputs[1] = Array(F16, {5, 3});
  EXPECT_THAT([&] { create(matmul)->expect(inputs); },
              throwsError("test.mlir:3:12: the operands' sizes disagree with "
                          "each other: 4 and 5"));

  auto lookUp = create(R"(
    func.func @f(%table: tensor<3xf32>, %i: index, %ok: i1) -> f32 {
      cf.assert %ok, "not so"
      %r = tensor.extract %table[%i] : tensor<3xf32>
      return %r : f32
    })");
  inputs = {Array(F32, {3}), makeArray(I64, {}, {3}), Array(I1, {})};
  EXPECT_THAT([&] { lookUp->expect(inputs); }, throwsError("not so"));
  inputs[2].set(0, 1);
  EXPECT_THAT([&] { lookUp->expect(inputs); },
              throwsError("reads element [3] of a shape [3]"));
}

TEST_F(ReferenceTest, RefusesAnOpThatItDoesNotKnow) {
  EXPECT_FALSE(Reference::create(parse(R"(
    func.func @f(%x: tensor<3xi32>) -> tensor<3xi32> {
      %r = tensor.bitcast %x : tensor<3xi32> to tensor<3xi32>
      return %r : tensor<3xi32>
    })")));
  EXPECT_THAT(diagnostics, HasSubstr("'tensor.bitcast' op has no reference"));
}

} // namespace
} // namespace heddle::reference
