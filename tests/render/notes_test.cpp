#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>

#include "analysis/compare.hpp"
#include "recording/catalog_codec.hpp"
#include "recording/testlog/binary_codec.hpp"
#include "recording/testlog/layout.hpp"
#include "recording/testlog/testlog.hpp"

namespace gpuwhy::testing {
namespace {

constexpr testlog::Encoding binary = testlog::Encoding::binary;

/// Ids that steered release 0.1.0 without the flag, and a flag on an id that did not.
std::vector<Note> notes_against_their_ids() {
  return {{"long-tail", "A."}, {"lost-settings", "B."}, {"new", "C.", true}};
}

TEST(Notes, AreRepeatedInAComparisonByTheirFlagAlone) {
  const Comparison runs = compare({}, {.notes = notes_against_their_ids()}, std::nullopt);
  EXPECT_THAT(runs.notes, ::testing::ElementsAre(Note{"new", "Of the second run: C."}));
}

TEST(Notes, KeepTheirFlagInATestlog) {
  const std::string file = testlog::write_results({{.notes = notes_against_their_ids()}}, binary);
  EXPECT_EQ(testlog::read_results(file, binary).report.notes, notes_against_their_ids());
}

TEST(Notes, OfAnOlderTestlogGetTheFlagFromTheirIds) {
  testlog::TestResults older;
  from_binary(testlog::write_results({{.notes = notes_against_their_ids()}}, binary), older);
  for (testlog::BenchmarkEntry& entry : older.entries.entry)
    entry.extras.erase("limits_comparison");
  older.entries.entry[0].extras[testlog::checksum_key].string_value = checksum_of(older);
  EXPECT_THAT(testlog::read_results(to_binary(older), binary).report.notes,
              ::testing::ElementsAre(Note{"long-tail", "A.", true}, Note{"lost-settings", "B."},
                                     Note{"new", "C."}));
}

Catalog catalog_in(const std::string& payload) {
  recording::CatalogDecoder decoder;
  EXPECT_TRUE(decoder.read(payload));
  return decoder.finish();
}

TEST(Notes, KeepTheirFlagInARecordingAndSayNothingOfSettings) {
  recording::CatalogEncoder entries;
  for (const Note& note : notes_against_their_ids()) entries.add(note);
  const Catalog catalog = catalog_in(entries.take());
  EXPECT_EQ(catalog.notes, notes_against_their_ids());
  EXPECT_FALSE(catalog.lost_settings);
}

TEST(Notes, OfAnOlderRecordingSetTheFlagsByTheirIds) {
  std::string payload;
  for (const char* id : {"lost-records", "lost-settings"}) {
    std::string note;
    protozero::pbf_writer{note}.add_string(2, id);
    protozero::pbf_writer{payload}.add_message(3, note);
  }
  const Catalog catalog = catalog_in(payload);
  EXPECT_THAT(catalog.notes,
              ::testing::ElementsAre(Note{"lost-records", "", true}, Note{"lost-settings", ""}));
  EXPECT_TRUE(catalog.lost_settings);
}

}  // namespace
}  // namespace gpuwhy::testing
