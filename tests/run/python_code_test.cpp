#include "run/stacks/python_code.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace gpuwhy::testing {
namespace {

/// A code object of Python 3.11 at address 0, one of whose bytes rises each time that it is read.
class ChangingCode final : public Memory {
 public:
  static constexpr Address code_type = 0x7000;
  static constexpr int warmup_offset = 52;
  static constexpr int constants_offset = 24;

  const CPythonLayout& layout =
      *std::ranges::find(cpython_layouts, 11, &CPythonLayout::minor_version);

  explicit ChangingCode(int changing_offset) : changing_offset_{changing_offset} {
    constexpr Address text = 256;
    constexpr Address no_bytes = 512;
    const CPythonLayout::Strings& strings = layout.strings;
    put(layout.code.type, code_type);
    for (const int name : {layout.code.file, layout.code.name, layout.code.qualified_name})
      put(name, text);
    put(layout.code.line_table, no_bytes);
    put(text + strings.length, 1);
    put(text + strings.state,
        1U << strings.kind_bit | 1U << strings.compact_bit | 1U << strings.ascii_bit);
    put(text + strings.ascii_data, 'f');
  }

  void copy(Address from, void* to, std::size_t size) const override {
    ++bytes_[changing_offset_];
    std::memcpy(to, &bytes_.at(from), size);
  }

 private:
  void put(Address at, std::uint64_t value) { std::memcpy(&bytes_.at(at), &value, sizeof value); }

  int changing_offset_;
  mutable std::array<unsigned char, 1024> bytes_{};
};

TEST(PythonCodeReader, ReadsAFunctionThatIsWarmingUpOnce) {
  const ChangingCode memory{ChangingCode::warmup_offset};
  PythonCodeReader reader{memory, memory.layout, ChangingCode::code_type};
  EXPECT_EQ(reader.read(0)->name, "f");
  EXPECT_EQ(reader.read(0)->name, "f");
  EXPECT_EQ(reader.new_count(), 1U);
}

TEST(PythonCodeReader, RefusesAnObjectThatIsReplacedMeanwhile) {
  const ChangingCode memory{ChangingCode::constants_offset};
  PythonCodeReader reader{memory, memory.layout, ChangingCode::code_type};
  EXPECT_THROW(reader.read(0), Unreadable);
}

}  // namespace
}  // namespace gpuwhy::testing
