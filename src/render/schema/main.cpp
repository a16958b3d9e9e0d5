// Prints the JSON Schema of the report's fields, for scripts/generate_schema.py.

#include <iostream>

#include "model/report.hpp"
#include "render/json_fields.hpp"

namespace gpuwhy {
namespace {

/// Writes the `properties` of one object, from a default value of its struct.
class SchemaFields : public ShownFields<SchemaFields> {
 public:
  /// Writes the keywords that describe an object's content.
  static void describe_object(JsonWriter& json, std::string_view class_name,
                              const auto& add_fields) {
    SchemaFields fields{json};
    json.field("title", class_name);
    json.key("properties").object([&] { add_fields(fields); });
    json.key("required").array(fields.required_, [&](const std::string& key) { json.value(key); });
  }

  template <class Value>
  void shown(std::string_view key, const Value& /*value*/, const FieldOptions& options = {}) {
    const bool may_be_null = options.or_null || (may_be_absent_ && !IsList<Value>);
    property(key, options, [&] { describe<Value>(options, may_be_null); });
  }

  template <class Value>
  void inlined(std::string_view /*key*/, const std::optional<Value>& /*member*/) {
    const Value value{};
    may_be_absent_ = true;
    Value::fields(value, *this);
    may_be_absent_ = false;
  }

  void group(std::string_view key, std::string_view class_name, const auto& add_fields,
             const FieldOptions& options = {}) {
    property(key, options, [&] {
      write_type("object", may_be_absent_ || options.is_present.has_value());
      describe_object(json_, class_name, add_fields);
    });
  }

 private:
  explicit SchemaFields(JsonWriter& json) : json_{json} {}

  void property(std::string_view key, const FieldOptions& options, const auto& write_keywords) {
    if (!options.is_added) required_.emplace_back(key);
    json_.key(key).object([&] {
      if (!options.description.empty()) json_.field("description", options.description);
      write_keywords();
    });
  }

  void write_names(std::string_view keyword,
                   const std::vector<std::optional<std::string_view>>& names) {
    json_.key(keyword).array(names, [&](const auto& name) { json_.value(name); });
  }

  void write_type(std::string_view type, bool may_be_null) {
    may_be_null ? write_names("type", {type, "null"}) : json_.field("type", type);
  }

  template <class Value>
  void describe(const FieldOptions& options, bool may_be_null) {
    if constexpr (IsOptional<Value>) {
      describe<typename Value::value_type>(options, true);
    } else if constexpr (std::is_same_v<Value, bool>) {
      write_type("boolean", may_be_null);
    } else if constexpr (std::is_arithmetic_v<Value>) {
      write_type(std::is_integral_v<Value> ? "integer" : "number", may_be_null);
      if (options.least) json_.field("minimum", *options.least);
      if (options.most) json_.field("maximum", *options.most);
    } else if constexpr (IsText<Value> || std::is_enum_v<Value>) {
      write_type("string", may_be_null);
      std::vector<std::optional<std::string_view>> choices{options.choices.begin(),
                                                           options.choices.end()};
      if constexpr (std::is_same_v<Value, IdleCause>) {
        for (const IdleCauseName& name : idle_causes) choices.emplace_back(name.id);
      }
      if (choices.empty()) return;
      if (may_be_null) choices.emplace_back();
      write_names("enum", choices);
    } else if constexpr (IsList<Value>) {
      write_type("array", may_be_null);
      // Only a list of fixed length has items by default.
      if (const std::size_t length = Value{}.size(); length > 0) {
        json_.field("minItems", length);
        json_.field("maxItems", length);
      }
      json_.key("items").object([&] { describe<typename Value::value_type>({}, false); });
    } else {
      write_type("object", may_be_null);
      const Value value{};
      describe_object(json_, Value::class_name,
                      [&value](SchemaFields& fields) { Value::fields(value, fields); });
    }
  }

  JsonWriter& json_;
  std::vector<std::string> required_;
  bool may_be_absent_ = false;
};

}  // namespace
}  // namespace gpuwhy

int main() {
  using namespace gpuwhy;
  JsonWriter json;
  json.object([&] {
    json.field("type", "object");
    const Report report;
    SchemaFields::describe_object(json, Report::class_name,
                                  [&](SchemaFields& fields) { Report::fields(report, fields); });
  });
  std::cout << json.finish();
}
