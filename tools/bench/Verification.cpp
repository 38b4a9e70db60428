// Compares a bundle's results with its stored checks, and with the vendor's.

#include "tools/bench/Verification.h"

#include "runtime/bundle/Check.h"
#include "runtime/bundle/Image.h"
#include "support/Message.h"
#include "tools/bench/VendorLibrary.h"

#include <algorithm>
#include <cmath>

namespace heddle::runtime {
namespace {

/// How many multiplications the host spends on settling a disagreement.
constexpr int64_t kHostProducts = 1 << 24;

/// The gaps between a memref's elements are the caller's, and start as poison.
/// Overwrites the elements.
void requireGapsUntouched(const Buffer &buffer, const Bindings &bindings,
                          std::span<std::byte> image) {
  ImageLayout layout(buffer, bindings);
  if (layout.isDense())
    return;
  std::byte poison = getPoisonByte(layout.type);
  Array blank(layout.type, layout.shape);
  std::ranges::fill(blank.bytes, poison);
  layout.pack(blank, image);
  auto written = std::ranges::find_if(
      image, [&](std::byte byte) { return byte != poison; });
  if (written != image.end())
    fail("a kernel wrote between the elements of '", buffer.name, "', ",
         written - image.begin(), " bytes from its address; its shape is ",
         formatList(layout.shape), " and its strides are ",
         formatList(layout.strides));
}

std::vector<Array> executeAndWatchGaps(DeviceExecutor &executor,
                                       std::span<const Array> inputs) {
  Invocation invocation(executor, inputs);
  executor.launch(invocation.variant, invocation.bindings, invocation.images);
  std::vector<Array> outputs = invocation.getOutputs();
  for (int output : invocation.manifest.getOutputs())
    requireGapsUntouched(invocation.manifest.buffers[output],
                         invocation.bindings, invocation.images[output]);
  return outputs;
}

std::string runCheck(DeviceExecutor &executor, const Check &check) {
  std::vector<Array> outputs =
      executeAndWatchGaps(executor, drawInputs(executor.getBundle().manifest,
                                               check.inputs, check.sizes));
  std::string inputs = check.inputs.distribution == Distribution::Normal
                           ? "normal inputs"
                           : "small integers";
  if (std::optional<std::string> mismatch = findMismatch(check, outputs))
    fail("wrong result on ", inputs, ": ", *mismatch);
  return concat(formatCount(check.samples.size(), "stored sample"), " on ",
                inputs);
}

/// The product as the vendor library computes it. Where that differs from the
/// kernels' result either may be wrong, so the host computes those elements.
class SecondOpinion {
public:
  /// Throws if the library cannot give one.
  SecondOpinion(DeviceExecutor &executor, const Bindings &sizes, uint64_t seed)
      : executor(executor), manifest(executor.getBundle().manifest),
        gemm(manifest, sizes) {
    if (gemm.bias)
      fail("an epilogue leaves no exact result to compare");
    for (const Gemm::Matrix &operand :
         {gemm.left, gemm.right, gemm.c.value_or(gemm.left)})
      if (manifest.buffers[operand.buffer].role == Buffer::Role::Constant)
        fail("a constant operand leaves no exact result to compare");
    std::vector<int> outputs = manifest.getOutputs();
    output = std::ranges::find(outputs, gemm.d.buffer) - outputs.begin();

    Device &device = executor.getDevice();
    auto library = openVendorLibrary(device, gemm);
    name = library->getName();
    auto algorithms =
        library->getAlgorithms(gemm, VendorLibrary::Rounding::Once);
    inputs = drawInputs(manifest, {seed, Distribution::SmallIntegers}, sizes);
    Invocation invocation(executor, inputs);
    DeviceBuffers(device, manifest, invocation.images).run(algorithms.front());
    theirs = std::move(invocation.getOutputs()[output]);
  }

  /// Throws if the kernels are wrong.
  std::string compare() const {
    std::vector<Array> outputs = executeAndWatchGaps(executor, inputs);
    const Array &ours = outputs[output];
    if (!findMismatch(output, *theirs, ours))
      return concat("all ", formatCount(ours.size(), "element"), " equal to ",
                    name, "'s on small integers");

    auto isDisputed = [&](int64_t index) {
      return !isWithinTolerance(theirs->get(index), ours.get(index), 0);
    };
    int64_t disputed = 0;
    for (int64_t index = 0; index < ours.size(); ++index)
      disputed += isDisputed(index);
    // An odd step does not keep to one column of a tile.
    int64_t step = disputed / std::max<int64_t>(kHostProducts / gemm.k, 16) | 1;
    Invocation original(executor, inputs);
    Check exact;
    for (int64_t index = 0, seen = 0; index < ours.size(); ++index)
      if (isDisputed(index) && seen++ % step == 0)
        exact.samples.push_back({output, index, compute(original, index), 0});

    std::string dispute = concat(disputed, " of ", ours.size(),
                                 " elements differ from ", name, "'s");
    if (std::optional<std::string> mismatch = findMismatch(exact, outputs))
      fail("wrong result on small integers: ", dispute,
           "; against exact sums of those, ", *mismatch);
    return concat(dispute, ", but all ", exact.samples.size(),
                  " of them that the host computed are exact");
  }

private:
  /// The element of the result at that row-major index, rounded once.
  double compute(const Invocation &invocation, int64_t index) const {
    int64_t row = index % gemm.m, column = index / gemm.m % gemm.n;
    int64_t batch = index / gemm.m / gemm.n;
    auto get = [&](const Gemm::Matrix &matrix, int64_t i, int64_t j) {
      int64_t position = matrix.offset + matrix.locate(batch, i, j);
      return loadElement(
          matrix.type,
          &invocation
               .images[matrix.buffer][position * getByteWidth(matrix.type)]);
    };
    double sum = gemm.c ? get(*gemm.c, row, column) : 0;
    for (int64_t k = 0; k < gemm.k; ++k)
      sum += get(gemm.left, row, k) * get(gemm.right, k, column);
    std::byte rounded[8];
    storeElement(gemm.d.type, rounded, sum);
    return loadElement(gemm.d.type, rounded);
  }

  DeviceExecutor &executor;
  const Manifest &manifest;
  Gemm gemm;
  /// The position of `d` among the outputs.
  int output;
  std::string name;
  std::vector<Array> inputs;
  std::optional<Array> theirs;
};

} // namespace

void confirmEpilogue(DeviceExecutor &executor) {
  const Manifest &manifest = executor.getBundle().manifest;
  if (manifest.checks.empty())
    fail("there is no check to confirm the problem's epilogue with");
  Check check = manifest.checks.back();
  // The library makes no promise about its tanh. The question is which function
  // it computes, so it gets a share of a typical value on top of the tolerance.
  double squares = 0;
  for (const Check::Sample &sample : check.samples)
    squares += std::isfinite(sample.value) ? sample.value * sample.value : 0;
  for (Check::Sample &sample : check.samples)
    sample.tolerance += std::sqrt(squares / check.samples.size()) / 256;

  Device &device = executor.getDevice();
  Gemm gemm(manifest, check.sizes);
  auto library = openVendorLibrary(device, gemm);
  auto algorithms = library->getAlgorithms(gemm, VendorLibrary::Rounding::Once);
  Invocation invocation(executor,
                        drawInputs(manifest, check.inputs, check.sizes));
  DeviceBuffers(device, manifest, invocation.images).run(algorithms.front());
  if (auto mismatch = findMismatch(check, invocation.getOutputs()))
    fail("the vendor's '", manifest.problem->epilogue,
         "' is not this function: ", *mismatch);
}

std::vector<std::string> verify(DeviceExecutor &executor, const Bindings &sizes,
                                uint64_t seed) {
  std::vector<std::string> comparisons;
  for (const Check &check : executor.getBundle().manifest.checks)
    comparisons.push_back(runCheck(executor, check));

  std::optional<SecondOpinion> opinion;
  try {
    opinion.emplace(executor, sizes, seed);
  } catch (const Error &error) {
    if (comparisons.empty())
      fail("cannot verify it: it has no checks, and there is no vendor's "
           "result to compare with (",
           error.what(), "); compile it with --with-checks");
    if (executor.getBundle().manifest.problem)
      comparisons.push_back(
          concat("not against the vendor library (", error.what(), ")"));
    return comparisons;
  }
  comparisons.push_back(opinion->compare());
  return comparisons;
}

} // namespace heddle::runtime
