// The bounds for online loops take a right one, and no planted fault.

#include "runtime/bundle/Check.h"
#include "tests/simulator/reference/PayloadTest.h"
#include "verify/reference/Reference.h"

#include <cmath>

namespace heddle::reference {
namespace {

using enum runtime::ElementType;
using runtime::Array;

constexpr int kTokens = 320, kHead = 32, kStep = 64;

constexpr const char *kCausalAttention = R"(
  !heads = tensor<320x32xf16>
  !sums = tensor<320x32xf32>
  !scores = tensor<320x320xf32>
  #each = affine_map<(i, j) -> (i, j)>
  func.func @f(%q: !heads, %k: tensor<32x320xf16>, %v: !heads) -> !heads {
    %scale = arith.constant 0.25 : f32
    %fill = arith.constant 0xFF800000 : f32
    %no_scores = arith.constant dense<0.0> : !scores
    %s = linalg.matmul ins(%q, %k : !heads, tensor<32x320xf16>) outs(%no_scores : !scores) -> !scores
    %masked = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}
        ins(%s : !scores) outs(%no_scores : !scores) {
    ^bb0(%x: f32, %unused: f32):
      %query = linalg.index 0 : index
      %key = linalg.index 1 : index
      %is_seen = arith.cmpi sle, %key, %query : index
      %scaled = arith.mulf %x, %scale : f32
      %score = arith.select %is_seen, %scaled, %fill : f32
      linalg.yield %score : f32
    } -> !scores
    %softmax = linalg.softmax dimension(1) ins(%masked : !scores) outs(%no_scores : !scores) -> !scores
    %p = arith.truncf %softmax : !scores to tensor<320x320xf16>
    %no_sums = arith.constant dense<0.0> : !sums
    %sum = linalg.matmul ins(%p, %v : tensor<320x320xf16>, !heads) outs(%no_sums : !sums) -> !sums
    %o = arith.truncf %sum : !sums to !heads
    return %o : !heads
  })";

enum class Fault { None, SumNotRescaled, TotalNotRescaled, Mask, DroppedStep };

float roundToHalf(float value) {
  Array half(F16, {1});
  half.set(0, value);
  return half.get(0);
}

/// One row of the result, as FlashAttention computes it.
std::vector<float> attend(const std::vector<Array> &inputs, int query,
                          Fault fault) {
  const Array &q = inputs[0], &k = inputs[1], &v = inputs[2];
  int keys = std::min(query + 1 + (fault == Fault::Mask), kTokens);
  std::vector<float> sums(kHead);
  float maximum = -INFINITY, total = 0;
  for (int start = 0; start < keys; start += kStep) {
    if (fault == Fault::DroppedStep && start == kStep)
      continue;
    std::vector<float> scores(std::min(kStep, keys - start));
    for (auto [key, score] : llvm::enumerate(scores))
      for (int64_t d = 0; d < kHead; ++d)
        score += q.get(int64_t(query) * kHead + d) *
                 k.get(d * kTokens + start + key) / 4;
    float risen = std::max(maximum, *llvm::max_element(scores));
    float repair = std::exp(maximum - risen);
    maximum = risen;
    total *= fault == Fault::TotalNotRescaled ? 1 : repair;
    for (float &sum : sums)
      sum *= fault == Fault::SumNotRescaled ? 1 : repair;
    for (auto [key, score] : llvm::enumerate(scores)) {
      float power = std::exp(score - maximum);
      total += power;
      for (auto [d, sum] : llvm::enumerate(sums))
        sum += roundToHalf(power) * v.get((start + key) * kHead + d);
    }
  }
  for (float &sum : sums)
    sum /= total;
  return sums;
}

class OnlineTest : public PayloadTest {
protected:
  /// The fault is in the last rows alone, where each key counts the least.
  Comparison judge(Fault fault, int64_t onlineStep = kStep) {
    constexpr int kFaultyRows = 16;
    runtime::RandomInputs random{1, runtime::Distribution::Normal};
    std::vector<Array> inputs = {random.getArray(0, F16, {kTokens, kHead}),
                                 random.getArray(1, F16, {kHead, kTokens}),
                                 random.getArray(2, F16, {kTokens, kHead})};
    std::vector<double> found;
    for (int query = 0; query < kTokens; ++query)
      llvm::append_range(
          found, attend(inputs, query,
                        query < kTokens - kFaultyRows ? Fault::None : fault));
    return Reference::create(parse(kCausalAttention),
                             {.onlineStep = onlineStep})
        ->expect(inputs)
        .compare(std::vector{makeArray(F16, {kTokens, kHead}, found)});
  }
};

TEST_F(OnlineTest, TakesARightLoop) {
  Comparison comparison = judge(Fault::None);
  EXPECT_TRUE(comparison.passed()) << comparison.str();
  EXPECT_EQ(comparison.compared, kTokens * kHead);
}

TEST_F(OnlineTest, KeepsThePayloadsRoundingsUnlessAsked) {
  EXPECT_GT(judge(Fault::None, 0).wrong, 0);
}

TEST_F(OnlineTest, FindsEachFaultInManyElements) {
  for (Fault fault : {Fault::SumNotRescaled, Fault::TotalNotRescaled,
                      Fault::Mask, Fault::DroppedStep})
    EXPECT_GT(judge(fault).wrong, 100) << int(fault);
}

} // namespace
} // namespace heddle::reference
