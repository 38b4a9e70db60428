// Walks outwards from a candidate, without ever listing the whole space.

#include "tools/tuner/Space.h"

#include "support/Message.h"
#include "support/ParseInteger.h"
#include "tools/cli/CommandLine.h"

#include <algorithm>
#include <iomanip>

namespace heddle::tuner {

using namespace runtime;

std::string formatSettings(const Settings &settings) {
  std::vector<std::string> words;
  words.reserve(settings.size());
  for (const auto &[name, value] : settings)
    words.push_back(concat(name, "=", value));
  return join(words, " ");
}

uint64_t getDigest(std::string_view text) {
  // FNV-1a. Its low bits mix poorly, and a shard is chosen by them.
  uint64_t digest = 0xcbf29ce484222325;
  for (unsigned char byte : text)
    digest = (digest ^ byte) * 0x100000001b3;
  digest = (digest ^ digest >> 32) * 0x9e3779b97f4a7c15;
  return digest ^ digest >> 32;
}

std::string getFingerprint(std::string_view text) {
  return concat(std::hex, std::setw(16), std::setfill('0'), getDigest(text));
}

Settings Space::getStart() const {
  Settings start;
  for (const auto &[name, values] : options)
    start[name] = values.front();
  return start;
}

bool Space::contains(const Settings &settings) const {
  if (settings == baseline)
    return true;
  return std::ranges::equal(
      options, settings, [](const auto &knob, const auto &setting) {
        return knob.first == setting.first &&
               std::ranges::count(knob.second, setting.second) > 0;
      });
}

double Space::size() const {
  double size = 1;
  for (const auto &knob : options)
    size *= knob.second.size();
  return baseline ? size + 1 : size;
}

/// Visits each way to change exactly `changes` of the knobs from `knob` on,
/// until `visit` returns false.
static bool vary(const Space &space, Settings &settings,
                 Settings::iterator knob, size_t changes,
                 const std::function<bool()> &visit) {
  if (changes == 0)
    return visit();
  for (; knob != settings.end(); ++knob) {
    std::string original = knob->second;
    for (const std::string &value : space.options.at(knob->first)) {
      knob->second = value;
      if (value != original &&
          !vary(space, settings, std::next(knob), changes - 1, visit))
        return false;
    }
    knob->second = original;
  }
  return true;
}

std::vector<Settings>
Space::findNearest(const Settings &origin, size_t count,
                   const std::function<bool(const Settings &)> &wanted) const {
  // Digests order those at one distance, so that no knob is always first.
  constexpr size_t kMostToShuffle = 4096;
  std::vector<Settings> nearest;
  for (size_t distance = 0; distance <= origin.size() && nearest.size() < count;
       ++distance) {
    std::multimap<uint64_t, Settings> ring;
    Settings settings = origin;
    vary(*this, settings, settings.begin(), distance, [&] {
      if (wanted(settings))
        ring.emplace(getDigest(formatSettings(settings)), settings);
      return ring.size() < std::max(count, kMostToShuffle);
    });
    for (const auto &entry : ring)
      if (nearest.size() < count)
        nearest.push_back(entry.second);
  }
  return nearest;
}

Shard Shard::parse(const std::string &text) {
  size_t slash = text.find('/');
  auto index = parseInteger<uint64_t>(text.substr(0, slash));
  auto count = parseInteger<uint64_t>(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count || *index >= *count)
    throw UsageError(concat(
        "--shard takes I/N, where I is from 0 to N - 1, not '", text, "'"));
  return {*index, *count};
}

} // namespace heddle::tuner
