#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "recording/import/input.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuwhy::recording {

/// One row of a scan. Columns are numbered in the order in which they were asked for.
class DatabaseRow {
 public:
  explicit DatabaseRow(sqlite3_stmt* statement) : statement_{statement} {}

  /// Nothing for NULL and for what is no number.
  std::optional<std::int64_t> operator[](int column) const;

  /// Empty for NULL. Valid until the next row.
  std::string_view text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// An SQLite file that is only read, and never locked. Its tables and columns may be missing.
class Database {
 public:
  /// Throws InputError for a file whose list of tables cannot be read.
  explicit Database(const std::string& path);

  bool has(std::string_view table) const { return tables_.contains(table); }
  bool has(std::string_view table, std::string_view column) const;

  /// Visits a table's rows up to any damage; a missing table has none, and a missing column is
  /// NULL.
  void scan(std::string_view table, std::initializer_list<std::string_view> columns,
            const std::function<void(const DatabaseRow&)>& visit);

  /// Whether any part has turned out to be cut off or damaged.
  bool is_damaged() const { return is_damaged_; }

 private:
  bool query(const std::string& sql, const std::function<void(const DatabaseRow&)>& visit);

  std::unique_ptr<TemporaryCopy> copy_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::set<std::string, std::less<>> tables_;
  bool is_damaged_ = false;
};

}  // namespace gpuwhy::recording
