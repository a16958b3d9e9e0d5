#pragma once

#include <fmt/format.h>

#include <utility>

#include "model/fields.hpp"
#include "model/idle_cause.hpp"
#include "recording/older_notes.hpp"
#include "recording/testlog/layout.hpp"
#include "support/parse_number.hpp"

namespace gpuwhy::testlog {

/// Reads what ExtrasWriter wrote. Throws InputError for a key that must be there and is not, and
/// for a value that does not fit.
class ExtrasReader : public StoredFields<ExtrasReader> {
 public:
  ExtrasReader(const BenchmarkEntry& entry, const std::vector<BenchmarkEntry>& all,
               std::string prefix = {})
      : entry_{entry}, all_{all}, prefix_{std::move(prefix)} {}

  template <class Value>
  void stored(std::string_view name, Value& value, const FieldOptions& options = {}) {
    const bool may_be_missing = IsOptional<Value> || std::is_same_v<Value, std::string> ||
                                std::is_same_v<Value, std::vector<int>> ||
                                options.zero_is_unknown || options.is_added;
    if (may_be_missing && !has(name)) return;
    const std::string key = prefix_ + std::string{name};
    if constexpr (IsOptional<Value>) {
      stored(name, value.emplace());
    } else if constexpr (std::is_same_v<Value, std::string>) {
      value = text(key);
    } else if constexpr (std::is_same_v<Value, std::vector<int>>) {
      value = integers(key);
    } else if constexpr (std::is_same_v<Value, IdleCause>) {
      value = cause(key);
    } else if constexpr (std::is_enum_v<Value>) {
      value = static_cast<Value>(integer<std::underlying_type_t<Value>>(key));
    } else if constexpr (std::is_same_v<Value, bool>) {
      value = integer<unsigned>(key) != 0;
    } else if constexpr (std::is_floating_point_v<Value>) {
      value = static_cast<Value>(number(key));
    } else if constexpr (std::is_integral_v<Value>) {
      value = integer<Value>(key);
    } else {
      ExtrasReader inner{entry_, all_, key + '.'};
      Value::fields(value, inner);
    }
  }

  void group(std::string_view name, std::string_view /*class_name*/, const auto& add_fields,
             const FieldOptions& options = {}) {
    if (!options.is_present.value_or(true) || (options.is_added && !has(name))) return;
    ExtrasReader inner{entry_, all_, fmt::format("{}{}.", prefix_, name)};
    add_fields(inner);
  }

  template <class Row>
  void table(std::string_view /*key*/, std::string_view kind, std::vector<Row>& rows,
             const FieldOptions& = {}) {
    const std::string start = fmt::format("{}{}/", entry_prefix, kind);
    for (const BenchmarkEntry& entry : all_) {
      if (!entry.name.starts_with(start)) continue;
      ExtrasReader keys{entry, all_};
      Row& row = rows.emplace_back();
      Row::fields(row, keys);
      if constexpr (std::is_same_v<Row, Note>) {
        if (!keys.has("limits_comparison")) recording::migrate_older_note(row);
      }
    }
  }

 private:
  /// Whether there is this key, or keys under it.
  bool has(std::string_view name) const;
  const EntryValue& at(const std::string& key) const;
  const std::string& text(const std::string& key) const;
  double number(const std::string& key) const;
  std::vector<int> integers(const std::string& key) const;
  IdleCause cause(const std::string& key) const;
  [[noreturn]] void refuse(const std::string& key) const;

  template <class Integer>
  Integer integer(const std::string& key) const {
    const std::string digits =
        at(key).string_value ? text(key) : fmt::format("{:.17g}", number(key));
    const std::optional<Integer> value = parse_number<Integer>(digits);
    if (!value) refuse(key);
    return *value;
  }

  const BenchmarkEntry& entry_;
  const std::vector<BenchmarkEntry>& all_;
  std::string prefix_;
};

}  // namespace gpuwhy::testlog
