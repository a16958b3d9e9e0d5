#include "recording/import/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cctype>
#include <gpuwhy/error.hpp>
#include <new>

#include "recording/format.hpp"
#include "recording/import/decimal.hpp"

namespace gpuwhy::recording {
namespace {

/// An immutable database needs no lock or journal, so it opens in a read-only folder too.
std::string immutable_uri(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "file:./";
  for (const unsigned char byte : path) {
    const bool is_plain = byte == '/' || (byte < 0x80 && std::isalnum(byte) != 0);
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri + "?immutable=1";
}

}  // namespace

std::optional<std::int64_t> DatabaseRow::operator[](int column) const {
  const int type = sqlite3_column_type(statement_, column);
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement_, column);
  return type == SQLITE_NULL ? std::nullopt : parse_decimal(text(column));
}

std::string_view DatabaseRow::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_, column));
  return bytes == nullptr ? "" : std::string_view{bytes, size}.substr(0, max_text_bytes);
}

Database::Database(const std::string& path) : handle_{nullptr, sqlite3_close} {
  sqlite3* handle = nullptr;
  const int status =
      sqlite3_open_v2(immutable_uri(path).c_str(), &handle,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) throw InputError{fmt::format("{}.", sqlite3_errstr(status))};
  // The file is data: nothing in its schema may run.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);

  const auto list_tables = [this] {
    return query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
                 [this](const DatabaseRow& row) { tables_.emplace(row.text(0)); });
  };
  if (list_tables()) return;
  // With this setting SQLite reads on in a file that is shorter than its header says.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
  list_tables();
  if (tables_.empty()) {
    throw InputError{"its SQLite database is cut or damaged beyond reading. Export it again."};
  }
}

bool Database::has(std::string_view table, std::string_view column) const {
  return has(table) &&
         sqlite3_table_column_metadata(handle_.get(), nullptr, std::string{table}.c_str(),
                                       std::string{column}.c_str(), nullptr, nullptr, nullptr,
                                       nullptr, nullptr) == SQLITE_OK;
}

bool Database::scan(std::string_view table, std::initializer_list<std::string_view> columns,
                    const std::function<void(const DatabaseRow&)>& visit) {
  if (!has(table)) return true;
  std::string list;
  for (const std::string_view column : columns) {
    list += has(table, column) ? fmt::format("[{}],", column) : "NULL,";
  }
  list.pop_back();
  return query(fmt::format("SELECT {} FROM [{}]", list, table), visit);
}

bool Database::query(const std::string& sql, const std::function<void(const DatabaseRow&)>& visit) {
  sqlite3_stmt* prepared = nullptr;
  int status = sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement{prepared,
                                                                             sqlite3_finalize};
  if (status == SQLITE_OK) {
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(DatabaseRow{prepared});
  }
  if (status == SQLITE_NOMEM) throw std::bad_alloc{};
  is_damaged_ |= status != SQLITE_DONE;
  return status == SQLITE_DONE;
}

}  // namespace gpuwhy::recording
