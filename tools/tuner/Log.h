// All that a search has found out, kept as JSON Lines. docs/tuning.md describes
// the files.
//
// A line stands alone, and the order of lines means nothing. So logs merge by
// lying in one folder, or by `cat`, and a run that is killed loses only the
// line that it was writing.

#ifndef HEDDLE_TOOLS_TUNER_LOG_H
#define HEDDLE_TOOLS_TUNER_LOG_H

#include "tools/tuner/Space.h"

#include <filesystem>
#include <optional>

namespace heddle::tuner {

struct Record {
  /// Of two records of a candidate, that with the later status counts.
  enum class Status {
    /// Waits to be timed.
    Compiled,
    Refused,
    Spills,
    /// Its kernels are those of another candidate.
    Duplicate,
    Timed,
    /// It crashed the compiler, faulted, hung, or gave a wrong result.
    Failed,
  };

  /// As one line of JSON, which is a log's but for the format and the study.
  std::string encode() const;
  static Record decode(const std::string &line);

  /// Names the candidate's bundle.
  std::string getId() const { return getFingerprint(formatSettings(knobs)); }
  /// Such as "stages=4: 210.3 us, 0.98 of the vendor's speed".
  std::string str() const;

  Settings knobs;
  Status status = Status::Compiled;
  /// Why it was dropped.
  std::string reason = {};
  /// The fingerprint of its bundle.
  std::string kernels = {};
  std::string device = {};
  double microseconds = 0;
  /// The vendor library's time in the same run, or 0.
  double vendorMicroseconds = 0;
};

class Log {
public:
  static constexpr int kFormatVersion = 1;

  /// Reads every `*.jsonl` in the folder. A study is the fingerprint of what is
  /// being tuned; throws if a line has another. With none, takes that of the
  /// first line.
  Log(const std::filesystem::path &folder, const Shard &shard,
      std::optional<std::string> study);

  /// Also appends it to the shard's file.
  void add(const Record &record);

  const std::map<Settings, Record> &getRecords() const { return records; }

  /// The timed candidates of the space, fastest first. A GPU slows as it heats,
  /// so where each was timed beside the vendor's library, that ratio decides.
  std::vector<const Record *> rank(const Space &space) const;

private:
  void readLine(const std::string &line);
  void merge(const Record &record);

  std::filesystem::path file;
  std::optional<std::string> study;
  std::map<Settings, Record> records;
};

std::string_view getName(Record::Status status);

} // namespace heddle::tuner

#endif // HEDDLE_TOOLS_TUNER_LOG_H
