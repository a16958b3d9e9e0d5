#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "recording/import/input.hpp"

namespace gpuwhy::recording {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// A RapidJSON input stream that mends what profilers write but JSON forbids: control characters,
/// quotes and stray backslashes in strings, and bare words such as NaN and N/A. Every bare word but
/// null arrives as a string, numbers too, so that none is rounded. Long strings are cut.
class JsonText {
 public:
  using Ch = char;

  explicit JsonText(Input& input);

  char Peek() const { return *next_; }
  char Take() {
    const char taken = *next_;
    if (next_ != end_ && ++next_ == end_) refill();
    return taken;
  }
  std::size_t Tell() const { return passed_bytes_ + (next_ - mended_.data()); }

  // RapidJSON names these, but only calls them when it parses in place.
  char* PutBegin() { return nullptr; }
  void Put(char) {}
  std::size_t PutEnd(char*) { return 0; }

  /// A zero byte outside a string counts too: a crash can leave a file's tail zeroed.
  bool at_end() const { return Peek() == '\0'; }
  bool is_used_up() const { return next_ == end_; }

  /// The current line's number and the text around here, for a message.
  std::string position() const;

 private:
  enum class Within : std::uint8_t { structure, string, word };

  void refill();

  // Each of these mends the start of `text`, and returns how many bytes it used.
  std::size_t mend_structure(std::string_view text);
  std::size_t mend_word(std::string_view text);
  std::size_t mend_string(std::string_view text);
  std::size_t mend_quote(std::string_view text);
  std::size_t mend_escape(std::string_view text);

  void open_string(Within within);
  void add_plain(std::string_view text);
  void add_escape(std::string_view escape);

  Input& input_;
  std::string raw_;
  std::string mended_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::size_t passed_bytes_ = 0;
  std::size_t passed_lines_ = 0;
  std::size_t room_in_string_ = 0;
  Within within_ = Within::structure;
};

}  // namespace gpuwhy::recording
