#include <gmock/gmock.h>

#include <cmath>

#include "gpuwhy/error.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/temporary_folder.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

TEST(Text, ReplacesInvalidUtf8) {
  EXPECT_EQ(valid_utf8("a\xe8\xa1"), "a��");
  EXPECT_EQ(valid_utf8("\xc0\x80|\xed\xa0\x80|\xf8"), "��|���|�");
  EXPECT_EQ(valid_utf8("µ行😀"), "µ行😀");
}

TEST(Text, LeavesATerminalNothingToObey) {
  EXPECT_EQ(printable("a\x1b[2J\nb\xc2\x9b"), "a�[2J b�");
}

TEST(Text, ReplacesWhatReordersOrBreaksALine) {
  for (const char32_t code : {0x28, 0x29, 0x2A, 0x2B, 0x2C, 0x2D, 0x2E, 0x66, 0x67, 0x68, 0x69}) {
    const std::string in_u20xx{'\xE2', char(0x80 | code >> 6), char(0x80 | (code & 0x3F))};
    EXPECT_EQ(printable(in_u20xx), "�");
  }
  EXPECT_EQ(printable("שלום"), "שלום");
}

TEST(Text, KnowsTheWidthsOfAllScripts) {
  EXPECT_EQ(display_width("✅⚡"), 4);
  EXPECT_EQ(display_width("ที่"), 1);
  EXPECT_EQ(display_width("\u304B\u3099"), 2);
  EXPECT_EQ(display_width("·µ×–→…°█▌▁│�"), 12);
}

TEST(Text, CutsBetweenCharacters) {
  EXPECT_EQ(first_character("行a"), "行");
  EXPECT_EQ(first_character("\xe8\xa1"), "\xe8");
  EXPECT_EQ(first_character(""), "");
  EXPECT_EQ(cut_to_bytes("a行b", 3), "a");
  EXPECT_EQ(cut_to_bytes("a行b", 4), "a行");
  EXPECT_EQ(cut_to_bytes("\x80\x80\x80", 2), "\x80\x80");
}

TEST(Text, CutsAndWrapsByColumns) {
  EXPECT_EQ(shorten("行行行", 4), "行…");
  EXPECT_EQ(shorten("abc", 3), "abc");
  EXPECT_THAT(wrap("one two three", 7), ::testing::ElementsAre("one two", "three"));
}

TEST(Units, KeepThreeDigits) {
  EXPECT_EQ(format_seconds(0.04512), "45.1 ms");
  EXPECT_EQ(format_seconds(0.9999), "1.00 s");
  EXPECT_EQ(format_bytes(3.0 * 1024 * 1024), "3.00 MiB");
  EXPECT_EQ(format_count(1234567, "step"), "1,234,567 steps");
}

TEST(Units, TellUnknownAndTinyFromZero) {
  EXPECT_EQ(format_percent(std::nullopt), "n/a");
  EXPECT_EQ(format_energy(NAN), "n/a");
  EXPECT_EQ(format_percent(0.0001), "<0.1%");
  EXPECT_EQ(format_percent(0.007), "0.7%");
  EXPECT_EQ(format_percent(0), "0%");
}

TEST(Files, ReplacesThroughALink) {
  const testing::TemporaryFolder folder;
  replace_file(folder / "file", "old");
  std::filesystem::create_symlink(folder / "file", folder / "link");
  replace_file(folder / "link", "new");
  EXPECT_EQ(read_file(folder / "file"), "new");
}

TEST(Files, NamesWhyAWriteFailed) {
  EXPECT_THAT([] { replace_file("/dev/full", "x"); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("No space left")));
}

}  // namespace
}  // namespace gpuwhy
