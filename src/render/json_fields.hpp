#pragma once

#include <ranges>

#include "model/fields.hpp"
#include "model/idle_cause.hpp"
#include "render/json_writer.hpp"
#include "support/printed.hpp"

namespace gpuwhy {

template <class Value>
concept IsText = std::is_convertible_v<Value, std::string_view>;

template <class Value>
concept IsList = std::ranges::range<Value> && !IsText<Value>;

/// Writes the fields that a struct declares into the object that is open.
class JsonFields : public ShownFields<JsonFields> {
 public:
  explicit JsonFields(JsonWriter& json) : json_{json} {}

  template <class Value>
  void shown(std::string_view key, const Value& value, const FieldOptions& options = {}) {
    json_.key(key);
    is_absent_ && !IsList<Value> ? json_.null() : write(value, options);
  }

  template <class Value>
  void inlined(std::string_view /*key*/, const std::optional<Value>& value) {
    JsonFields inner{json_};
    inner.is_absent_ = !value;
    const Value content = value.value_or(Value{});
    Value::fields(content, inner);
  }

  void group(std::string_view key, std::string_view /*class_name*/, const auto& add_fields,
             const FieldOptions& options = {}) {
    json_.key(key);
    if (is_absent_ || !options.is_present.value_or(true)) return json_.null();
    json_.object([&] { add_fields(*this); });
  }

 private:
  template <class Value>
  void write(const Value& value, const FieldOptions& options) {
    if constexpr (IsOptional<Value>) {
      value ? write(*value, options) : json_.null();
    } else if constexpr (IsText<Value>) {
      options.or_null&& value.empty() ? json_.null() : json_.value(value);
    } else if constexpr (IsList<Value>) {
      json_.array(value, [&](const auto& item) { write(item, {}); });
    } else if constexpr (std::is_same_v<Value, IdleCause>) {
      json_.value(name_of(value).id);
    } else if constexpr (std::is_enum_v<Value>) {
      json_.value(printed(value));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      json_.value(value);
    } else {
      json_.object([&] { Value::fields(value, *this); });
    }
  }

  JsonWriter& json_;
  bool is_absent_ = false;  ///< The struct is not there, so its fields are null or empty.
};

template <class Value>
void write_fields(JsonWriter& json, const Value& value) {
  JsonFields fields{json};
  Value::fields(value, fields);
}

}  // namespace gpuwhy
