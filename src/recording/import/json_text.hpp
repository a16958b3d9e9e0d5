#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "recording/import/input.hpp"

namespace gpuwhy::recording {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The text stops in the middle of a value.
struct JsonIsCut : std::exception {};

/// Reads JSON in one pass, with what profilers write but JSON forbids: control characters, quotes
/// and stray backslashes in strings, bare words such as NaN and N/A, and trailing commas.
/// Throws JsonIsCut, or InputError for malformed text.
class JsonText {
 public:
  explicit JsonText(Input& input);

  /// The next byte that is not white space. Zero at the end, where a crash can also leave zeros.
  char peek() { return static_cast<unsigned char>(*next_) > ' ' ? *next_ : skip_space(); }

  /// Whether `peek` gave zero because no byte is left.
  bool is_used_up() const { return next_ == end_; }

  /// Reads any value. Gives a string's content or a bare word, so that no number is rounded, and
  /// nothing for null, an object or an array. Long text is cut. Valid until the next call.
  std::optional<std::string_view> value();

  /// After `peek` gave '{'. `take(key)` must read one value, which ends the key's life.
  template <class Take>
  void members(const Take& take) {
    for (enter(); peek() != '}'; pass_comma('}')) take(key());
    leave();
  }

  /// After `peek` gave '['. `take()` must read one value.
  template <class Take>
  void items(const Take& take) {
    for (enter(); peek() != ']'; pass_comma(']')) take();
    leave();
  }

  /// How many objects and arrays are open.
  std::size_t depth() const { return depth_; }

  /// The current line's number and the text around here, for a message.
  std::string position() const;

 private:
  void enter();
  void leave() {
    ++next_;
    --depth_;
  }
  void pass_comma(char closer) {
    if (peek() == ',') {
      ++next_;
    } else if (*next_ != closer) {
      fail(closer == '}' ? "A comma or } must follow a member."
                         : "A comma or ] must follow an item.");
    }
  }
  [[noreturn]] void fail(std::string_view reason) const;

  char skip_space();
  std::string_view key();
  std::string_view quoted();
  std::string_view word();

  // For the rare text that needs mending, or that lies across two blocks.
  std::string_view mended_string();
  std::string_view mended_word();
  std::size_t mend_escape(std::string_view text);
  void add_mended(std::string_view text);

  /// The unread text in memory, which is long enough to judge any escape unless the input ends.
  std::string_view look_ahead();

  Input& input_;
  std::string block_;  ///< Zeros follow `end_`, at which every scan stops.
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool has_last_block_ = false;
  std::string mended_;
  std::size_t line_ = 1;
  std::size_t depth_ = 0;
};

}  // namespace gpuwhy::recording
