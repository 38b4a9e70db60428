// A result is a JSON object, and the table is a view of it.

#include "tools/bench/Report.h"

#include "support/Message.h"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <utility>

namespace heddle::runtime {
namespace {

using Json = nlohmann::ordered_json;

std::string print(const Json &json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json encodeProblem(const Manifest &manifest, const Bindings &sizes) {
  if (!manifest.problem)
    return nullptr;
  const Problem &problem = *manifest.problem;
  ElementType in = manifest.buffers[problem.a].type;
  return {
      {"batch", problem.batch.evaluate(sizes)},
      {"m", problem.m.evaluate(sizes)},
      {"n", problem.n.evaluate(sizes)},
      {"k", problem.k.evaluate(sizes)},
      {"in",
       problem.allowsTf32 && in == ElementType::F32 ? "tf32" : getName(in)},
      {"out", getName(manifest.buffers[problem.d].type)},
      {"layout", problem.layout},
      {"accumulates", problem.c.has_value()},
      {"epilogue", problem.epilogue},
  };
}

Json encodeTiming(const Timing &timing, const Json &problem) {
  Json samples = Json::array(), teraflops;
  for (double seconds : timing.samples)
    samples.push_back(seconds * 1e6);
  if (!problem.is_null()) {
    double operations = 2;
    for (const char *size : {"batch", "m", "n", "k"})
      operations *= problem[size].get<double>();
    teraflops = operations / timing.getMedian() / 1e12;
  }
  return {
      {"median_us", timing.getMedian() * 1e6},
      {"spread", timing.getSpread()},
      {"tflops", teraflops},
      {"calls_per_sample", timing.callsPerSample},
      {"samples_us", samples},
  };
}

/// Each result is a line, printed as it comes, so that a reader need not wait
/// for the end of the document.
class JsonReport : public Report {
public:
  explicit JsonReport(std::ostream &out) : out(out) {}

  void add(const std::string &label, const std::string &result) override {
    Json labeled = {{"label", label}, {"error", nullptr}};
    labeled.update(Json::parse(result));
    printLine(labeled);
  }

  void addFailure(const std::string &label,
                  const std::string &reason) override {
    printLine({{"label", label}, {"error", reason}});
  }

  void finish() override { out << lead << "]}\n"; }

private:
  void printLine(const Json &result) {
    out << (lead.empty() ? "," : std::exchange(lead, "")) << print(result)
        << std::endl;
  }

  std::ostream &out;
  /// Until it has been printed.
  std::string lead =
      concat("{\"format_version\": ", kFormatVersion, ", \"results\": [\n");
};

class Table : public Report {
public:
  Table(std::ostream &out, std::span<const std::string> labels) : out(out) {
    for (const std::string &label : labels)
      labelWidth = std::max<int>(labelWidth, label.size());
  }

  void add(const std::string &label, const std::string &encoded) override {
    Json result = Json::parse(encoded);
    const Json &ours = result["heddle"];
    // A null value answers null for every key.
    Json &theirs = result["vendor"];
    printRow(label, describeProblem(result["problem"]),
             {format(ours["median_us"], 1), formatShare(ours["spread"]),
              format(ours["tflops"], 1), format(theirs["median_us"], 1),
              formatShare(theirs["spread"]), format(result["ratio"], 3)});

    device = result["device"];
    if (theirs["library"].is_string())
      library = theirs["library"];
    auto note = [&](const auto &...parts) {
      notes.push_back(concat(label, ": ", parts...));
    };
    note("verified: ",
         join(result["verified"].get<std::vector<std::string>>(), "; "));
    if (result["no_vendor"].is_string())
      note("no vendor's time: ", result["no_vendor"].get<std::string>());
    if (result["rotated_bytes"] < result["cache_bytes"])
      note("the inputs are so small that they stay in the cache");
  }

  void addFailure(const std::string &label, const std::string &) override {
    printRow(label, "failed", {});
  }

  void finish() override {
    if (notes.empty())
      return;
    out << "\n"
        << join(notes, "\n") << "\n\nOn the " << device
        << (library.empty() ? "" : ", beside " + library)
        << ". Times are medians, a spread is the interquartile range, and the "
           "ratio is the vendor's time over Heddle's.\n";
  }

private:
  static std::string format(const Json &number, int decimals) {
    if (!number.is_number())
      return "-";
    return concat(std::fixed, std::setprecision(decimals),
                  number.get<double>());
  }

  static std::string formatShare(const Json &share) {
    return share.is_number() ? format(share.get<double>() * 100, 1) + "%" : "-";
  }

  static std::string describeProblem(const Json &problem) {
    if (problem.is_null())
      return "-";
    auto get = [&](const char *key) { return problem[key].get<std::string>(); };
    return concat(problem["batch"] == 1 ? "" : concat(problem["batch"], "x"),
                  problem["m"], "x", problem["n"], "x", problem["k"], " ",
                  get("in"), ">", get("out"), " ", get("layout"),
                  problem["accumulates"] == true ? " +c" : "",
                  get("epilogue") == "none" ? "" : " " + get("epilogue"));
  }

  void printRow(const std::string &label, const std::string &problem,
                const std::vector<std::string> &numbers) {
    if (!std::exchange(hasHeading, true))
      printRow(
          "bundle", "problem",
          {"time, us", "spread", "TFLOP/s", "vendor, us", "spread", "ratio"});
    out << std::left << std::setw(labelWidth + 2) << label
        << std::setw(numbers.empty() ? 0 : 32) << problem << std::right;
    for (const std::string &number : numbers)
      out << std::setw(11) << number;
    out << std::endl;
  }

  std::ostream &out;
  int labelWidth = std::string_view("bundle").size();
  bool hasHeading = false;
  std::string device, library;
  std::vector<std::string> notes;
};

} // namespace

std::string encodeResult(const DeviceExecutor &executor,
                         const std::vector<std::string> &comparisons) {
  const Manifest &manifest = executor.getBundle().manifest;
  return print({
      {"function", manifest.name},
      {"target", manifest.target},
      {"device", executor.getDevice().describe()},
      {"verified", comparisons},
  });
}

std::string encodeResult(const DeviceExecutor &executor, const Bindings &sizes,
                         const Measurement &measurement) {
  const Manifest &manifest = executor.getBundle().manifest;
  Json problem = encodeProblem(manifest, sizes), vendor, ratio, whyNoVendor;
  if (const auto &baseline = measurement.baseline) {
    vendor = {{"library", baseline->library}, {"choice", baseline->choice}};
    vendor.update(encodeTiming(baseline->timing, problem));
    ratio = baseline->timing.getMedian() / measurement.timing.getMedian();
  } else {
    whyNoVendor = measurement.whyNoBaseline;
  }
  return print({
      {"function", manifest.name},
      {"target", manifest.target},
      {"device", executor.getDevice().describe()},
      {"problem", problem},
      {"verified", measurement.comparisons},
      {"rotated_bytes", measurement.rotatedBytes},
      {"cache_bytes", executor.getDevice().getProperties().cacheBytes},
      {"heddle", encodeTiming(measurement.timing, problem)},
      {"vendor", vendor},
      {"no_vendor", whyNoVendor},
      {"ratio", ratio},
  });
}

std::unique_ptr<Report>
Report::createTable(std::ostream &out, std::span<const std::string> labels) {
  return std::make_unique<Table>(out, labels);
}

std::unique_ptr<Report> Report::createJson(std::ostream &out) {
  return std::make_unique<JsonReport>(out);
}

} // namespace heddle::runtime
