#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace gpuwhy {

/// Writes all of gpuwhy's JSON. Absent and non-finite figures become null, and text valid UTF-8.
class JsonWriter {
 public:
  JsonWriter();
  ~JsonWriter();

  /// The document, with a final newline.
  std::string finish();

  JsonWriter& key(std::string_view name);
  void null();

  template <class Value>
  void value(const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      boolean(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      number(value);
    } else if constexpr (std::is_signed_v<Value>) {
      signed_integer(value);
    } else if constexpr (std::is_unsigned_v<Value>) {
      unsigned_integer(value);
    } else {
      text(value);
    }
  }

  template <class Value>
  void value(const std::optional<Value>& maybe) {
    maybe ? value(*maybe) : null();
  }

  template <class Value>
  void field(std::string_view name, const Value& content) {
    key(name).value(content);
  }

  /// A field that is null where the text is empty.
  void text_or_null(std::string_view name, std::string_view content) {
    content.empty() ? key(name).null() : field(name, content);
  }

  template <class WriteFields>
  void object(const WriteFields& write_fields) {
    begin_object();
    write_fields();
    end_object();
  }

  template <class Value, class WriteFields>
  void object_or_null(const std::optional<Value>& maybe, const WriteFields& write_fields) {
    maybe ? object([&] { write_fields(*maybe); }) : null();
  }

  template <class Items, class WriteItem>
  void array(const Items& items, const WriteItem& write_item) {
    begin_array();
    for (const auto& item : items) write_item(item);
    end_array();
  }

  template <class Items, class WriteFields>
  void objects(const Items& items, const WriteFields& write_fields) {
    array(items, [&](const auto& item) { object([&] { write_fields(item); }); });
  }

 private:
  void boolean(bool value);
  void number(double value);
  void signed_integer(std::int64_t value);
  void unsigned_integer(std::uint64_t value);
  void text(std::string_view value);
  void begin_object();
  void end_object();
  void begin_array();
  void end_array();

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpuwhy
