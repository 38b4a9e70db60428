// The order of a search, its shards and its log. No GPU takes part.

#include "support/File.h"
#include "tests/runtime/Fixtures.h"
#include "tools/tuner/Trials.h"

namespace heddle::testing {
namespace {

using namespace tuner;
using Status = Record::Status;

const std::filesystem::path kStoredLog = "tests/tuner/Inputs/format1";

TEST(Space, GoesOutwardsAndReachesEverythingOnce) {
  Space space = {
      {{"a", {"1", "2", "3"}}, {"b", {"x", "y"}}, {"c", {"0", "1"}}}};
  Settings origin = {{"a", "2"}, {"b", "y"}, {"c", "0"}};
  auto all = space.findNearest(origin, 99, [](auto &) { return true; });
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 12);
  std::string distances;
  for (const Settings &settings : all) {
    distances += '0';
    for (const auto &[name, value] : settings)
      distances.back() += value != origin[name];
  }
  EXPECT_EQ(distances, "011112222233");
}

TEST(Shard, RefusesWhatIsNotAPart) {
  EXPECT_EQ(Shard::parse("2/3").index, 2);
  for (const char *text : {"3/3", "0/0", "1", "/2", "-1/2", "1/2x"})
    EXPECT_ERROR(Shard::parse(text), "--shard takes I/N");
}

TEST(Log, Format1AlwaysOpens) {
  Log log(kStoredLog, {}, "0123456789abcdef");
  std::vector<Status> statuses;
  for (const auto &entry : log.getRecords())
    statuses.push_back(entry.second.status);
  EXPECT_THAT(statuses,
              ElementsAre(Status::Compiled, Status::Timed, Status::Timed,
                          Status::Refused, Status::Spills, Status::Duplicate,
                          Status::Failed));
  // It took longer, but on a GPU that was slower for the vendor too.
  EXPECT_EQ(log.rank({{{"stages", {"3", "4"}}}}).at(0)->str(),
            "stages=3: 205.0 us, 1.024 of the vendor's speed");
  EXPECT_EQ(log.rank({{{"stages", {"4"}}}}).size(), 1);
}

TEST(Log, GoesOnAfterALineThatWasCutShort) {
  std::filesystem::path folder = makeFolder();
  writeFile(folder / "log.jsonl", readFile(kStoredLog / "log.jsonl"));
  Log(folder, {}, std::nullopt).add({{{"stages", "9"}}, Status::Refused});
  EXPECT_EQ(Log(folder, {}, "0123456789abcdef").getRecords().size(), 8);
}

TEST(Log, SkipsNothingButBlankAndCutLines) {
  std::filesystem::path folder = makeFolder();
  std::string lines = readFile(kStoredLog / "log.jsonl");
  std::string first = lines.substr(0, lines.find('\n'));
  writeFile(folder / "a.jsonl",
            "\xEF\xBB\xBF" + first + "\r\n\r\n" + std::string(9, '\0'));
  EXPECT_EQ(Log(folder, {}, std::nullopt).getRecords().size(), 1);
  for (size_t length = 0; length < first.size(); ++length) {
    std::string cut = first.substr(0, length);
    writeFile(folder / "a.jsonl", cut + "\n" + cut + first);
    EXPECT_EQ(Log(folder, {}, std::nullopt).getRecords().size(), 1) << cut;
  }
  writeFile(folder / "a.jsonl", first.substr(0, first.size() - 1) + ",}");
  EXPECT_ERROR(Log(folder, {}, std::nullopt), "a.jsonl:1: not a record");
  writeFile(folder / "a.jsonl", "{\n  \"format_version\": 1,\n");
  EXPECT_ERROR(Log(folder, {}, std::nullopt), "a.jsonl:2: not a record");
  std::string wide = "\xFF\xFE";
  for (char letter : first)
    wide += {letter, '\0'};
  writeFile(folder / "a.jsonl", wide);
  EXPECT_ERROR(Log(folder, {}, std::nullopt), "on each line, in UTF-8");
}

TEST(Log, RefusesAnotherStudyOrFormat) {
  EXPECT_ERROR(Log(kStoredLog, {}, "other"),
               "log.jsonl:1: this line is about another payload");
  std::filesystem::path folder = makeFolder();
  writeFile(folder / "a.jsonl", R"({"format_version": 2})");
  EXPECT_ERROR(Log(folder, {}, "x"), "a.jsonl:1: the format version is 2");
  writeFile(folder / "a.jsonl", "[1]");
  EXPECT_ERROR(Log(folder, {}, "x"), "a.jsonl:1: not a record");
}

TEST(Spills, AreFoundInEitherVendorsReport) {
  EXPECT_FALSE(findSpill("  0 bytes stack frame, 0 bytes spill stores, 0 bytes "
                         "spill loads\nk: 0 vector spills, 3 scalar spills"));
  EXPECT_EQ(findSpill("Used 168 registers\n  40 bytes spill stores"),
            "40 bytes spill stores");
  EXPECT_TRUE(findSpill("k: 0 bytes of LDS, 10 vector spills"));
  EXPECT_TRUE(findSpill("  80 bytes stack frame, 0 bytes spill stores"));
  EXPECT_TRUE(findSpill("k: 0 vector spills, 16 bytes of scratch"));
}

} // namespace
} // namespace heddle::testing
