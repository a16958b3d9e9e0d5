#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

// Each struct of a report lists its fields once, in `static void fields(auto& self, auto& field)`.
// The JSON report, the testlog, docs/report.schema.json and python/gpuwhy/rows.py all follow.
//
//   field(key, member)                 is shown in JSON, and stored in a testlog
//   field.stored(key, member)          is only stored
//   field.stored_inline(member)        stores a struct's fields as if they were this one's
//   field.shown(key, value)            is only shown, so it must follow from what is stored
//   field.inlined(key, member)         an optional struct that is stored under `key`. JSON has its
//                                      fields in its place, all null where it is absent
//   field.table(key, kind, rows)       a list; a testlog has an entry `gpuwhy/KIND/...` for each
//                                      row. The rows cannot have tables of their own
//   field.group(key, class_name, add)  an object without a struct; `add` lists its fields
//
// Most may end with FieldOptions. A struct that is shown as an object has a `class_name`, for
// Python. Keys are in users' files and scripts: never change one, and mark a new one `is_added`.
// Then run scripts/generate_schema.py.
namespace gpuwhy {

struct FieldOptions {
  /// For the schema.
  std::string_view description{};
  std::optional<double> least = 0;
  std::optional<double> most{};
  std::vector<std::string_view> choices{};
  /// JSON has null for empty text, or for a number that is not finite.
  bool or_null = false;
  /// Zero stands for unknown, so a testlog leaves it out.
  bool zero_is_unknown = false;
  /// Of a group: whether it is there, if it can be null.
  std::optional<bool> is_present{};
  /// Newer than the object that holds it, so older files lack it.
  bool is_added = false;
};

template <class Value>
concept IsOptional = std::is_same_v<Value, std::optional<typename Value::value_type>>;

/// The part of `field` that is common to what writes or describes JSON.
template <class Visitor>
class ShownFields {
 public:
  void operator()(std::string_view key, const auto& member, const FieldOptions& options = {}) {
    static_cast<Visitor&>(*this).shown(key, member, options);
  }
  void table(std::string_view key, std::string_view /*kind*/, const auto& rows,
             const FieldOptions& options = {}) {
    (*this)(key, rows, options);
  }
  void stored(std::string_view /*key*/, const auto& /*member*/, const FieldOptions& = {}) {}
  void stored_inline(const auto& /*member*/) {}

 private:
  friend Visitor;
  ShownFields() = default;
};

/// The same for what writes or reads a testlog.
template <class Visitor>
class StoredFields {
 public:
  void operator()(std::string_view key, auto& member, const FieldOptions& options = {}) {
    static_cast<Visitor&>(*this).stored(key, member, options);
  }
  template <class Member>
  void stored_inline(Member& member) {
    Member::fields(member, static_cast<Visitor&>(*this));
  }
  void inlined(std::string_view key, auto& member) { (*this)(key, member); }
  void shown(std::string_view /*key*/, const auto& /*value*/, const FieldOptions& = {}) {}

 private:
  friend Visitor;
  StoredFields() = default;
};

}  // namespace gpuwhy
