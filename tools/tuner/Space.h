// The choices that a schedule leaves open, and the order to try them in.
//
// The distance between two candidates is the number of knobs that they set
// differently. The next to try is always the nearest untried one to the best so
// far. With `stages` in {4, 3} and `group` in {8, 16}:
//
//     stages=4 group=8     the first options
//     stages=3 group=8     one away; say that it is faster
//     stages=3 group=16    one away from the new best
//
// That climbs a hill while there is one, then looks further and further out,
// and given the time tries everything.

#ifndef HEDDLE_TOOLS_TUNER_SPACE_H
#define HEDDLE_TOOLS_TUNER_SPACE_H

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heddle::tuner {

/// A value for each knob, by name, as `--set` spells them.
using Settings = std::map<std::string, std::string>;

/// "group=8 stages=4".
std::string formatSettings(const Settings &settings);

/// The same on every machine.
uint64_t getDigest(std::string_view text);
/// The digest in hexadecimal.
std::string getFingerprint(std::string_view text);

struct Space {
  /// Each knob's first option.
  Settings getStart() const;
  bool contains(const Settings &settings) const;
  double size() const;

  /// At most `count` of the candidates that are `wanted`, nearest first.
  std::vector<Settings>
  findNearest(const Settings &origin, size_t count,
              const std::function<bool(const Settings &)> &wanted) const;

  /// Each knob has at least one.
  std::map<std::string, std::vector<std::string>> options;
  /// One more candidate, for the winner to beat. It has no neighbours.
  std::optional<Settings> baseline = {};
};

/// `--shard I/N`. Each candidate belongs to exactly one of the N.
struct Shard {
  /// Throws `UsageError` unless I is from 0 to N - 1.
  static Shard parse(const std::string &text);

  bool owns(const Settings &settings) const {
    return getDigest(formatSettings(settings)) % count == index;
  }

  uint64_t index = 0, count = 1;
};

} // namespace heddle::tuner

#endif // HEDDLE_TOOLS_TUNER_SPACE_H
