#include "tools/driver/Problems.h"

#include "gpu/abi/Arguments.h"
#include "runtime/bundle/Executor.h"
#include "runtime/bundle/Image.h"
#include "support/Message.h"
#include "tools/explain/Variants.h"

#include <random>

using namespace heddle::runtime;

namespace heddle::driver {

Manifest describeInputs(mlir::func::FuncOp function) {
  Manifest manifest;
  manifest.name = function.getName();
  for (mlir::BlockArgument argument : function.getArguments()) {
    Buffer &buffer = manifest.buffers.emplace_back();
    buffer.name = concat("arg", argument.getArgNumber());
    buffer.type = *getBufferType(argument.getType());
    auto shaped = mlir::dyn_cast<mlir::ShapedType>(argument.getType());
    for (int dim = 0; shaped && dim < shaped.getRank(); ++dim)
      buffer.shape.push_back(shaped.isDynamicDim(dim)
                                 ? Expr::name(concat(buffer.name, "_", dim))
                                 : Expr(shaped.getDimSize(dim)));
  }
  return manifest;
}

/// Turns all but about `density` of the elements to zeros.
static void thin(Array &array, double density, uint64_t seed) {
  std::mt19937_64 random(seed);
  int64_t width = getByteWidth(array.type);
  for (int64_t index = 0, size = array.size(); index < size;) {
    // The gaps between the elements that stay are geometric.
    double chance = std::ldexp(double(random() >> 11) + 1, -53);
    auto gap = std::min(int64_t(std::log(chance) / std::log1p(-density)),
                        size - index);
    std::fill_n(array.bytes.begin() + index * width, gap * width, std::byte{0});
    index += gap + 1;
  }
}

Problem drawProblem(const reference::Reference *reference,
                    const Manifest &manifest, const Bindings &sizes,
                    Distribution distribution, uint64_t seed,
                    std::vector<Array> given) {
  RandomInputs random = {seed, distribution};
  if (reference)
    random.adjustments = reference->findAdjustments(manifest, sizes, given);
  std::map<int, double> densities;
  if (reference && distribution == Distribution::Normal)
    densities = reference->findDensities(manifest, sizes, given);
  // Weights were scaled down for sums of all their terms.
  for (Adjustment &adjustment : random.adjustments)
    if (adjustment.exponent != 0 && densities.contains(adjustment.input))
      adjustment.exponent -=
          std::lround(std::log2(densities[adjustment.input] / 2) / 2);

  Problem problem = {sizes,
                     drawInputs(manifest, random, sizes, std::move(given)),
                     random,
                     {},
                     {}};
  for (auto [input, density] : densities) {
    thin(problem.inputs[input], density, seed + input);
    problem.sparse.push_back(input);
  }
  if (reference)
    problem.size = reference->measure(problem.inputs);
  return problem;
}

static double drawExtreme(ElementType type, std::mt19937_64 &random) {
  constexpr std::array kTelling = {0.0,      0.5 - 0x1p-25, 0.5,        1.5,
                                   2.5,      1.0,           0x1p23 + 1, 1e20,
                                   HUGE_VAL, double(NAN)};
  double sign = random() % 2 ? -1 : 1;
  double fraction = 1 + std::ldexp(double(random() >> 40), -24);
  if (!isFloat(type)) {
    int bits = std::min(getBitWidth(type), 32) - 1;
    return sign * std::floor(std::ldexp(fraction, int(random() % bits)));
  }
  if (random() % 3 == 0)
    return sign * kTelling[random() % kTelling.size()];
  int exponent = random() % 2 ? int(random() % 10) : int(random() % 80) - 40;
  return sign * std::ldexp(fraction, exponent);
}

Problem makeExtreme(Problem problem) {
  std::mt19937_64 random(problem.random.seed);
  for (auto [input, array] : llvm::enumerate(problem.inputs))
    if (array.type != ElementType::I1 &&
        llvm::none_of(problem.random.adjustments, [&](const Adjustment &each) {
          return each.input == int(input) && each.range;
        }))
      for (int64_t index = 0, size = array.size(); index < size; ++index)
        array.set(index, drawExtreme(array.type, random));
  return problem;
}

/// Sizes of about `scale`, from the most telling: odd ones that differ, then
/// equal ones, then round ones, and then any.
static Bindings guessSizes(const Manifest &manifest, int64_t scale,
                           int attempt) {
  Bindings sizes = explain::fillSizes(manifest, scale);
  std::minstd_rand random(attempt);
  int64_t excess = 0;
  for (auto &[name, size] : sizes) {
    auto round = int64_t(llvm::PowerOf2Ceil(scale));
    size = attempt == 0 ? (scale | 1) + std::exchange(excess, (excess + 2) % 8)
           : attempt == 1 ? scale | 1
           : attempt == 2 ? round
           : attempt % 2  ? 1 + int64_t(random() % (scale + 2))
                          : std::max<int64_t>(round >> random() % 6, 1);
  }
  return sizes;
}

static bool meetsGuards(const Manifest &manifest, const Bindings &sizes) try {
  if (!manifest.variants.empty())
    manifest.selectVariant(explain::bindLaunch(manifest, sizes, 1));
  return true;
} catch (const Error &) {
  return false;
}

std::vector<Problem> inventProblems(const reference::Reference *reference,
                                    const Manifest &manifest) {
  constexpr int kGuesses = 1000, kDraws = 16;
  // The largest passes the end of most tiles, if the points stay this few.
  constexpr double kMostPoints = 1 << 22;
  double names = explain::fillSizes(manifest, 0).size();
  auto largest =
      int64_t(std::clamp(std::pow(kMostPoints, 1 / names), 5.0, 300.0));
  std::set<int64_t, std::greater<>> scales = {largest};
  if (names > 0)
    scales.insert({std::min<int64_t>(largest / 4, 19), 1});

  std::vector<Problem> problems;
  for (int64_t scale : scales)
    // The least sizes are there for the branches on a size of 1.
    for (int attempt = scale == 1, draws = 0;
         attempt < (names > 0 ? kGuesses : 1) && draws < kDraws; ++attempt) {
      Bindings sizes = guessSizes(manifest, scale, attempt);
      if (!meetsGuards(manifest, sizes))
        continue;
      try {
        problems.push_back(drawProblem(reference, manifest, sizes,
                                       Distribution::SmallIntegers));
        // With no bounds, only exact sums can be compared.
        if (reference)
          problems.push_back(
              drawProblem(reference, manifest, sizes, Distribution::Normal));
        break;
      } catch (const Error &) {
        ++draws;
      }
    }
  return problems;
}

} // namespace heddle::driver
