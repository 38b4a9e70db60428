// Reads, merges and appends to logs.

#include "tools/tuner/Log.h"

#include "support/File.h"
#include "support/Message.h"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>

namespace heddle::tuner {

using namespace runtime;
namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

static constexpr std::array<std::string_view, 6> kStatuses = {
    "compiled", "refused", "spills", "duplicate", "timed", "failed"};

std::string_view getName(Record::Status status) {
  return kStatuses[static_cast<int>(status)];
}

std::string Record::str() const {
  std::string text = formatSettings(knobs) + ": ";
  if (status != Status::Timed)
    return concat(text, getName(status), reason.empty() ? "" : ": ", reason);
  text += concat(std::fixed, std::setprecision(1), microseconds, " us");
  if (vendorMicroseconds > 0)
    text += concat(", ", std::fixed, std::setprecision(3),
                   vendorMicroseconds / microseconds, " of the vendor's speed");
  return text;
}

static Json toJson(const Record &record) {
  Json json = {{"id", record.getId()},
               {"knobs", record.knobs},
               {"status", getName(record.status)}};
  auto addIfSet = [&]<typename T>(const char *key, const T &value) {
    if (value != T())
      json[key] = value;
  };
  addIfSet("reason", record.reason);
  addIfSet("kernels", record.kernels);
  addIfSet("device", record.device);
  addIfSet("median_us", record.microseconds);
  addIfSet("vendor_us", record.vendorMicroseconds);
  return json;
}

static Record fromJson(const nlohmann::json &json) {
  std::string name = json.at("status");
  const auto *status = std::ranges::find(kStatuses, name);
  if (status == kStatuses.end())
    fail("the status must be one of ", join(kStatuses), ", not '", name, "'");
  Record record = {json.at("knobs").get<Settings>(),
                   static_cast<Record::Status>(status - kStatuses.begin()),
                   json.value("reason", ""),
                   json.value("kernels", ""),
                   json.value("device", ""),
                   json.value("median_us", 0.0),
                   json.value("vendor_us", 0.0)};
  if (record.status == Record::Status::Timed && record.microseconds <= 0)
    fail("a timed candidate needs a positive median_us");
  return record;
}

static std::string printLine(const Json &json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string Record::encode() const { return printLine(toJson(*this)); }

Record Record::decode(const std::string &line) {
  return fromJson(nlohmann::json::parse(line));
}

Log::Log(const fs::path &folder, const Shard &shard,
         std::optional<std::string> study)
    : file(folder / (shard.count == 1 ? "log.jsonl"
                                      : concat("log-", shard.index, "-of-",
                                               shard.count, ".jsonl"))),
      study(std::move(study)) {
  std::error_code error;
  for (const fs::path &path : fs::directory_iterator(folder, error)) {
    if (path.extension() != ".jsonl")
      continue;
    std::istringstream lines(readFile(path));
    std::string line;
    for (int number = 1; std::getline(lines, line); ++number) {
      try {
        readLine(line);
      } catch (const Json::exception &reason) {
        fail(path.string(), ":", number, ": not a record: ", reason.what());
      } catch (const Error &reason) {
        fail(path.string(), ":", number, ": ", reason.what());
      }
    }
  }
  if (error)
    fail("cannot read ", folder.string(), ": ", error.message());
}

/// Nothing if the line is blank, or ends before its record does. Such a
/// candidate is simply tried again.
static std::optional<nlohmann::json> parseLine(std::string line) {
  // `cat` joins a log's first record to the cut end of the log before.
  if (size_t start = line.rfind(R"({"format_version")"); start != line.npos)
    line.erase(0, start);
  // A power cut may leave zeros.
  line.erase(line.find_last_not_of({'\r', '\0'}) + 1);
  try {
    return nlohmann::json::parse(line);
  } catch (const nlohmann::json::parse_error &error) {
    if (error.byte > line.size())
      return std::nullopt;
    fail("not a record: a log has a JSON object on each line, in UTF-8");
  }
}

void Log::readLine(const std::string &line) {
  std::optional<nlohmann::json> parsed = parseLine(line);
  if (!parsed)
    return;
  const nlohmann::json &json = *parsed;
  if (int version = json.at("format_version"); version != kFormatVersion)
    fail("the format version is ", version, ", but this Heddle reads version ",
         kFormatVersion);
  std::string itsStudy = json.at("study");
  if (study.value_or(itsStudy) != itsStudy)
    fail("this line is about another payload, schedule, target or shape; give "
         "each its own folder");
  study = itsStudy;
  merge(fromJson(json));
}

void Log::merge(const Record &record) {
  Record &known = records.try_emplace(record.knobs, record).first->second;
  if (std::pair(record.status, -record.microseconds) >
      std::pair(known.status, -known.microseconds))
    known = record;
}

void Log::add(const Record &record) {
  Json json = {{"format_version", kFormatVersion},
               {"study", study.value_or("")}};
  json.update(toJson(record));

  char last = '\n';
  std::ifstream(file).seekg(-1, std::ios::end).get(last);
  std::ofstream out(file, std::ios::app);
  out << (last == '\n' ? "" : "\n") << printLine(json) << "\n";
  if (!out.flush())
    fail("cannot append to ", file.string());
  merge(record);
}

std::vector<const Record *> Log::rank(const Space &space) const {
  std::vector<const Record *> timed;
  bool allHaveVendor = true;
  for (const auto &[knobs, record] : records) {
    if (record.status != Record::Status::Timed || !space.contains(knobs))
      continue;
    timed.push_back(&record);
    allHaveVendor &= record.vendorMicroseconds > 0;
  }
  std::ranges::sort(timed, {}, [&](const Record *record) {
    return record->microseconds /
           (allHaveVendor ? record->vendorMicroseconds : 1);
  });
  return timed;
}

} // namespace heddle::tuner
