#include "tests/simulator/reference/PayloadTest.h"

namespace heddle::reference {
namespace {

using enum runtime::ElementType;
using runtime::Array;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

class CpuFunctionTest : public PayloadTest {};

constexpr const char *kDynamicMatmul = R"(
  func.func @f(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
    %d = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
    return %d : tensor<?x?xf32>
  })";

TEST_F(CpuFunctionTest, AccumulatesWithoutChangingItsInput) {
  std::vector inputs = {makeArray(F16, {2, 3}, {1, 2, 3, 4, 5, 6}),
                        makeArray(F16, {3, 1}, {1, 10, 100}),
                        makeArray(F32, {2, 1}, {0.5, -4})};
  EXPECT_THAT(getValues(run(kDynamicMatmul, inputs)[0]),
              ElementsAre(321.5, 650));
  EXPECT_THAT(getValues(inputs[2]), ElementsAre(0.5, -4));
}

TEST_F(CpuFunctionTest, RunsEmptySums) {
  auto outputs = run(kDynamicMatmul, {Array(F16, {1, 0}), Array(F16, {0, 2}),
                                      makeArray(F32, {1, 2}, {7, 8})});
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(7, 8));
}

TEST_F(CpuFunctionTest, RefusesInputsThatDoNotSuit) {
  auto function = CpuFunction::compile(parse(kDynamicMatmul));
  ASSERT_TRUE(function) << diagnostics;
  auto running = [&](std::vector<Array> inputs) {
    return [&, inputs = std::move(inputs)] { function->run(inputs); };
  };
  Array a(F16, {2, 3}), c(F32, {2, 3});
  EXPECT_THAT(running({a}), throwsError("takes 3 inputs, but 1 were given"));
  EXPECT_THAT(running({a, c, c}),
              throwsError("input 1 must be a tensor<?x?xf16>"));
  EXPECT_THAT(running({a, a, c}),
              throwsError("test.mlir:3:10: the operands' sizes disagree"));
}

TEST_F(CpuFunctionTest, ReportsAFailedAssertion) {
  const char *text = R"(
    func.func @f(%ok: i1) {
      cf.assert %ok, "not so"
      return
    })";
  EXPECT_THAT(run(text, {makeArray(I1, {}, {1})}), testing::IsEmpty());
  EXPECT_THAT([&] { run(text, {Array(I1, {})}); }, throwsError("not so"));
}

TEST_F(CpuFunctionTest, RunsAScheduledPayload) {
  context.allowUnregisteredDialects();
  const char *text = R"(
    func.func @f(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %c0 = arith.constant 0 : index
      %c64 = arith.constant 64 : index
      %c200 = arith.constant 200 : index
      %d = scf.forall (%i, %j) = (0, 0) to (81, 300) step (32, 128) shared_outs(%out = %c) -> tensor<?x?xf32> {
        %m = affine.min affine_map<(i) -> (81 - i, 32)>(%i)
        %n = affine.min affine_map<(j) -> (300 - j, 128)>(%j)
        %init = tensor.extract_slice %out[%i, %j] [%m, %n] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
        %tile = scf.for %p = %c0 to %c200 step %c64 iter_args(%sum = %init) -> tensor<?x?xf32> {
          %k = affine.min affine_map<(p) -> (200 - p, 64)>(%p)
          %lhs = tensor.extract_slice %a[%i, %p] [%m, %k] [1, 1] : tensor<?x?xf16> to tensor<?x?xf16>
          %rhs = tensor.extract_slice %b[%p, %j] [%k, %n] [1, 1] : tensor<?x?xf16> to tensor<?x?xf16>
          %shared = bufferization.alloc_tensor() copy(%lhs) {memory_space = #gpu.address_space<workgroup>} : tensor<?x?xf16>
          %next = linalg.matmul {tile.mma = "any"} ins(%shared, %rhs : tensor<?x?xf16>, tensor<?x?xf16>)
              outs(%sum : tensor<?x?xf32>) -> tensor<?x?xf32>
          scf.yield %next : tensor<?x?xf32>
        } {tile.stages = 4}
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %tile into %out[%i, %j] [%m, %n] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>
        }
      } {mapping = [#gpu.block<y>, #gpu.block<x>]}
      return %d : tensor<?x?xf32>
    })";
  runtime::RandomInputs random;
  std::vector inputs = {random.getArray(0, F16, {81, 200}),
                        random.getArray(1, F16, {200, 300}),
                        random.getArray(2, F32, {81, 300})};
  EXPECT_EQ(run(text, inputs)[0].bytes, run(kDynamicMatmul, inputs)[0].bytes);
}

TEST_F(CpuFunctionTest, ReturnsTheBuffersThatItWrites) {
  auto outputs =
      run(R"(
    func.func @f(%a: memref<2x3xi8, strided<[1, 5], offset: 7>>, %b: memref<3x2xi8, strided<[?, ?], offset: ?>>) {
      linalg.transpose ins(%a : memref<2x3xi8, strided<[1, 5], offset: 7>>)
          outs(%b : memref<3x2xi8, strided<[?, ?], offset: ?>>) permutation = [1, 0]
      return
    })",
          {makeArray(I8, {2, 3}, {1, 2, 3, 4, 5, -6}), Array(I8, {3, 2})});
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(1, 4, 2, 5, 3, -6));
}

TEST_F(CpuFunctionTest, RoundsToNarrowFloats) {
  auto outputs = run(R"(
    func.func @f(%x: tensor<3xf32>) -> (tensor<3xbf16>, tensor<3xf8E4M3FN>, tensor<3xf16>) {
      %b = arith.truncf %x : tensor<3xf32> to tensor<3xbf16>
      %e = arith.truncf %x : tensor<3xf32> to tensor<3xf8E4M3FN>
      %h = arith.extf %e : tensor<3xf8E4M3FN> to tensor<3xf16>
      return %b, %e, %h : tensor<3xbf16>, tensor<3xf8E4M3FN>, tensor<3xf16>
    })",
                     {makeArray(F32, {3}, {257, -19, 1000})});
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(256, -19, 1000));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(256, -20, IsNan()));
  EXPECT_THAT(getValues(outputs[2]), ElementsAre(256, -20, IsNan()));
}

TEST_F(CpuFunctionTest, ComputesOnLessThanAByte) {
  auto outputs = run(R"(
    func.func @f(%n: tensor<3xi4>, %x: tensor<3xf4E2M1FN>, %s: f8E8M0FNU)
        -> (tensor<3xi4>, tensor<3xf4E2M1FN>, f32) {
      %ns = arith.constant dense<[1, -2, 7]> : tensor<3xi4>
      %xs = arith.constant dense<[0.5, -3.0, 6.0]> : tensor<3xf4E2M1FN>
      %m = linalg.add ins(%n, %ns : tensor<3xi4>, tensor<3xi4>) outs(%n : tensor<3xi4>) -> tensor<3xi4>
      %y = linalg.add ins(%x, %xs : tensor<3xf4E2M1FN>, tensor<3xf4E2M1FN>) outs(%x : tensor<3xf4E2M1FN>) -> tensor<3xf4E2M1FN>
      %wide = arith.extf %s : f8E8M0FNU to f32
      return %m, %y, %wide : tensor<3xi4>, tensor<3xf4E2M1FN>, f32
    })",
                     {makeArray(I4, {3}, {-8, -1, 1}),
                      makeArray(F4E2M1FN, {3}, {1, -2, 4}),
                      makeArray(F8E8M0FNU, {}, {0x1p-127})});
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(-7, -3, -8));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(1.5, -4, 6));
  EXPECT_THAT(getValues(outputs[2]), ElementsAre(0x1p-127));
}

TEST_F(CpuFunctionTest, KeepsSubnormalsInBF16) {
  auto outputs = run(R"(
    func.func @f(%x: tensor<2xf32>) -> tensor<2xbf16> {
      %b = arith.truncf %x : tensor<2xf32> to tensor<2xbf16>
      return %b : tensor<2xbf16>
    })",
                     {makeArray(F32, {2}, {0x1p-133, -0x1.8p-133})});
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(0x1p-133, -0x1p-132));
}

TEST_F(CpuFunctionTest, ReadsConstants) {
  auto outputs = run(R"(
    func.func @f() -> (tensor<2xf32>, tensor<2xf8E5M2>) {
      %a = arith.constant dense<[10.0, 20.0]> : tensor<2xf32>
      %b = arith.constant dense_resource<weights> : tensor<2xf32>
      %c = arith.constant dense<[1.5, -2.0]> : tensor<2xf8E5M2>
      %sum = arith.addf %a, %b : tensor<2xf32>
      return %sum, %c : tensor<2xf32>, tensor<2xf8E5M2>
    }
    {-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-})",
                     {});
  EXPECT_THAT(getValues(outputs[0]), ElementsAre(11, 22));
  EXPECT_THAT(getValues(outputs[1]), ElementsAre(1.5, -2));
}

TEST_F(CpuFunctionTest, RefusesADivisionThatHasNoResult) {
  for (std::string op : {"divsi", "remsi", "floordivsi", "ceildivsi"}) {
    auto divide = [&](double x, double y) {
      return run("func.func @f(%x: i8, %y: i8) -> i8 { %q = arith." + op +
                     " %x, %y : i8 return %q : i8 }",
                 {makeArray(I8, {}, {x}), makeArray(I8, {}, {y})})[0]
          .get(0);
    };
    EXPECT_EQ(divide(-127, -1), op == "remsi" ? 0 : 127);
    EXPECT_THAT([&] { divide(1, 0); }, throwsError("divided by zero"));
    EXPECT_THAT([&] { divide(-128, -1); }, throwsError("which overflows"));
  }
}

TEST_F(CpuFunctionTest, RefusesWhatItCannotRun) {
  EXPECT_FALSE(CpuFunction::compile(
      parse("func.func @f(%x: tensor<*xf32>) { return }")));
  EXPECT_THAT(diagnostics, HasSubstr("cannot pass a 'tensor<*xf32>'"));
  EXPECT_FALSE(CpuFunction::compile(parse(R"(
    func.func @f() -> index {
      %id = gpu.thread_id x
      return %id : index
    })")));
  EXPECT_THAT(diagnostics, HasSubstr("'gpu.thread_id' op cannot run"));
}

} // namespace
} // namespace heddle::reference
