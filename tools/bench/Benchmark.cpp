// Rotates operands, records graphs, and replays them in turn.

#include "tools/bench/Benchmark.h"

#include "support/Error.h"
#include "tools/bench/VendorLibrary.h"
#include "tools/bench/Verification.h"

#include <algorithm>
#include <cmath>

namespace heddle::runtime {
namespace {

constexpr int64_t kRotatedBytes = 200'000'000;
/// These two cut the rotation short for tiny inputs, and for huge outputs.
constexpr int64_t kMaxCopies = 2048;
constexpr int64_t kMaxDeviceBytes = 8LL << 30;

constexpr double kSampleSeconds = 5e-3;
constexpr int64_t kMaxCallsPerSample = 2048;
constexpr int kWarmUpRounds = 10;
constexpr int kRounds = 15;
/// For picking the vendor's algorithm, and for kernels so slow that a sample
/// takes `kSlowSampleSeconds`.
constexpr int kFewRounds = 5;
constexpr double kSlowSampleSeconds = 0.1;

using Enqueue = std::function<void(const DeviceBuffers &)>;

int64_t ceilDiv(int64_t lhs, int64_t rhs) { return (lhs + rhs - 1) / rhs; }

/// Copies of an invocation's buffers.
struct Rotation {
  Rotation(Device &device, const Invocation &invocation,
           int64_t workspaceBytes) {
    const Manifest &manifest = invocation.manifest;
    int64_t inputBytes = 0, allBytes = 1 + workspaceBytes;
    for (size_t i = 0; i < manifest.buffers.size(); ++i) {
      Buffer::Role role = manifest.buffers[i].role;
      if (role == Buffer::Role::Scratch)
        continue;
      allBytes += invocation.images[i].size();
      if (role != Buffer::Role::Output)
        inputBytes += invocation.images[i].size();
    }
    int64_t wanted =
        std::max(kRotatedBytes, 2 * device.getProperties().cacheBytes);
    int64_t count = std::min({ceilDiv(wanted, std::max<int64_t>(inputBytes, 1)),
                              kMaxCopies, ceilDiv(kMaxDeviceBytes, allBytes)});
    bytes = count * inputBytes;

    copies.reserve(count);
    copies.emplace_back(device, manifest, invocation.images, workspaceBytes)
        .upload();
    while (std::ssize(copies) < count)
      copies.emplace_back(device, manifest, invocation.images, workspaceBytes)
          .copyFrom(copies.front());
  }

  std::vector<DeviceBuffers> copies;
  /// Of the inputs alone.
  int64_t bytes;
};

/// A graph of whole turns of the rotation.
struct Contender {
  std::unique_ptr<Graph> graph;
  int64_t calls;
  /// Roughly, for one replay.
  double seconds;
};

/// Replays each contender once a round, with no pause for the host between.
std::vector<Timing> race(Device &device, std::span<const Contender> contenders,
                         int warmUpRounds, int rounds) {
  for (int round = 0; round < warmUpRounds; ++round)
    for (const Contender &contender : contenders)
      contender.graph->replay();
  std::vector<std::unique_ptr<Timestamp>> marks;
  marks.push_back(device.mark());
  for (int round = 0; round < rounds; ++round)
    for (const Contender &contender : contenders) {
      contender.graph->replay();
      marks.push_back(device.mark());
    }
  device.wait();

  std::vector<Timing> timings(contenders.size());
  for (size_t i = 0; i + 1 < marks.size(); ++i) {
    Timing &timing = timings[i % contenders.size()];
    timing.callsPerSample = contenders[i % contenders.size()].calls;
    timing.samples.push_back(marks[i + 1]->getSecondsSince(*marks[i]) /
                             timing.callsPerSample);
  }
  return timings;
}

Contender enter(Device &device, const Rotation &rotation,
                const Enqueue &enqueue) {
  // A first call may load code or allocate, which a recording does not allow.
  enqueue(rotation.copies.front());
  device.wait();

  int64_t copies = rotation.copies.size();
  auto record = [&](int64_t turns) {
    return device.record([&] {
      for (int64_t call = 0; call < turns * copies; ++call)
        enqueue(rotation.copies[call % copies]);
    });
  };
  Contender once = {record(1), copies, 0};
  once.seconds = race(device, {&once, 1}, 1, 1)[0].getMedian() * copies;
  int64_t mostTurns = kMaxCallsPerSample / copies;
  int64_t turns =
      std::fmin(std::ceil(kSampleSeconds / once.seconds), mostTurns);
  if (turns <= 1)
    return once;
  return {record(turns), turns * copies, turns * once.seconds};
}

/// The fastest of the library's choices, and its position among them.
std::pair<Contender, int> enterVendor(Device &device, const Rotation &rotation,
                                      VendorLibrary &library,
                                      const Gemm &gemm) {
  auto algorithms = library.getAlgorithms(gemm, VendorLibrary::Rounding::Any);
  std::vector<Contender> contenders;
  std::vector<int> choices;
  for (int choice = 0; choice < std::ssize(algorithms); ++choice) {
    try {
      contenders.push_back(
          enter(device, rotation, [&](const DeviceBuffers &copy) {
            algorithms[choice](copy.addresses);
          }));
      choices.push_back(choice);
    } catch (const Error &) {
      // A heuristic may offer an algorithm that then refuses to run.
      if (contenders.empty() && choice + 1 == std::ssize(algorithms))
        throw;
    }
  }
  std::vector<Timing> timings = race(device, contenders, 1, kFewRounds);
  size_t best = std::ranges::min_element(timings, {}, &Timing::getMedian) -
                timings.begin();
  return {std::move(contenders[best]), choices[best]};
}

double getQuantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  double position = share * (samples.size() - 1);
  return std::lerp(samples[std::floor(position)], samples[std::ceil(position)],
                   position - std::floor(position));
}

} // namespace

double Timing::getMedian() const { return getQuantile(samples, 0.5); }

double Timing::getSpread() const {
  double range = getQuantile(samples, 0.75) - getQuantile(samples, 0.25);
  return range == 0 ? 0 : range / getMedian();
}

Measurement measure(DeviceExecutor &executor, const Bindings &sizes,
                    uint64_t seed) {
  Measurement measurement;
  measurement.comparisons = verify(executor, sizes, seed);

  Device &device = executor.getDevice();
  const Manifest &manifest = executor.getBundle().manifest;
  Invocation invocation(
      executor, drawInputs(manifest, getUsualInputs(manifest, seed), sizes));
  LauncherCall call = executor.prepareCall(invocation.bindings);
  Rotation rotation(device, invocation, call.getWorkspaceBytes());
  measurement.rotatedBytes = rotation.bytes;

  std::unique_ptr<VendorLibrary> library;
  std::vector<Contender> contenders;
  contenders.push_back(enter(device, rotation, [&](const DeviceBuffers &copy) {
    call.launch(copy.addresses, copy.workspace, device.getStream());
  }));
  try {
    Gemm gemm(manifest, sizes);
    if (gemm.bias)
      confirmEpilogue(executor);
    library = openVendorLibrary(device, gemm);
    auto [vendor, choice] = enterVendor(device, rotation, *library, gemm);
    measurement.baseline = {library->getName(), choice, {}};
    contenders.push_back(std::move(vendor));
  } catch (const Error &error) {
    measurement.whyNoBaseline = error.what();
  }

  std::vector<Timing> timings =
      contenders.front().seconds < kSlowSampleSeconds
          ? race(device, contenders, kWarmUpRounds, kRounds)
          : race(device, contenders, 1, kFewRounds);
  measurement.timing = timings.front();
  if (measurement.baseline)
    measurement.baseline->timing = timings.back();
  return measurement;
}

} // namespace heddle::runtime
