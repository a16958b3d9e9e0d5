#pragma once

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "model/fields.hpp"
#include "model/report.hpp"
#include "recording/testlog/layout.hpp"
#include "support/text.hpp"

namespace gpuwhy::testlog {

/// Larger integers are stored as text, since a double would round them.
constexpr std::int64_t largest_exact_integer = std::int64_t{1} << 53;

/// What tells a row from the others of its table, and is the same in the next run.
template <class Row>
std::string label_of(const Row& row, std::size_t position) {
  if constexpr (std::is_same_v<Row, CopyTotal>) {
    return row.kind + (row.pageable ? "-pageable" : "");
  } else if constexpr (requires { row.name; }) {
    return valid_utf8(row.name);
  } else if constexpr (std::is_same_v<Row, Finding>) {
    return row.id;
  } else {
    return std::to_string(position);
  }
}

/// TensorFlow's tools look at an entry's own fields and its metrics, which repeat the main figures.
template <class Row>
void set_own_fields(BenchmarkEntry& entry, const Row& row) {
  if constexpr (requires { row.total_ns; }) {
    entry.iters = static_cast<std::int64_t>(row.count);
    entry.wall_time = to_seconds(row.total_ns);
  }
  if constexpr (std::is_same_v<Row, CopyTotal>)
    entry.throughput = row.bytes_per_s().value_or(0) / 1e6;
}

/// Puts fields into an entry's `extras`, whose values are doubles or text. A struct's key and a dot
/// go before the keys of its fields. An absent figure and empty text get no key.
class ExtrasWriter : public StoredFields<ExtrasWriter> {
 public:
  /// `rows` gets an entry for each row of a table. It is null within such a row.
  ExtrasWriter(Extras& extras, std::vector<BenchmarkEntry>* rows, std::string prefix = {})
      : extras_{extras}, rows_{rows}, prefix_{std::move(prefix)} {}

  template <class Value>
  void stored(std::string_view name, const Value& value, const FieldOptions& options = {}) {
    const std::string key = prefix_ + std::string{name};
    if constexpr (std::is_arithmetic_v<Value>) {
      if (options.zero_is_unknown && value == 0) return;
    }
    if constexpr (IsOptional<Value>) {
      if (value) stored(name, *value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
      if (!value.empty()) extras_[key].string_value = valid_utf8(value);
    } else if constexpr (std::is_same_v<Value, std::vector<int>>) {
      stored(name, fmt::to_string(fmt::join(value, " ")));
    } else if constexpr (std::is_same_v<Value, IdleCause>) {
      extras_[key].string_value = name_of(value).id;
    } else if constexpr (std::is_enum_v<Value> || std::is_same_v<Value, bool>) {
      extras_[key].double_value = static_cast<std::uint32_t>(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
      extras_[key].double_value = value;
    } else if constexpr (std::is_integral_v<Value>) {
      if (std::abs(static_cast<double>(value)) < largest_exact_integer) {
        extras_[key].double_value = static_cast<double>(value);
      } else {
        extras_[key].string_value = std::to_string(value);
      }
    } else {
      ExtrasWriter inner{extras_, rows_, key + '.'};
      Value::fields(value, inner);
    }
  }

  void group(std::string_view name, std::string_view /*class_name*/, const auto& add_fields,
             const FieldOptions& options = {}) {
    ExtrasWriter inner{extras_, rows_, fmt::format("{}{}.", prefix_, name)};
    if (options.is_present.value_or(true)) add_fields(inner);
  }

  template <class Row>
  void table(std::string_view /*key*/, std::string_view kind, const std::vector<Row>& rows,
             const FieldOptions& = {}) {
    if (rows_ == nullptr) throw std::logic_error{"a testlog cannot store a table within a row"};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      BenchmarkEntry& entry = rows_->emplace_back();
      entry.name = fmt::format("{}{}/{}", entry_prefix, kind, label_of(rows[i], i));
      set_own_fields(entry, rows[i]);
      ExtrasWriter keys{entry.extras, nullptr};
      Row::fields(rows[i], keys);
    }
  }

 private:
  Extras& extras_;
  std::vector<BenchmarkEntry>* rows_;
  std::string prefix_;
};

}  // namespace gpuwhy::testlog
