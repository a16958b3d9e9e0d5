#include "recording/import/database.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cctype>
#include <cerrno>
#include <gpuwhy/error.hpp>
#include <new>

#include "recording/format.hpp"
#include "recording/import/decimal.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"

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

/// A copy of a file that ends within a page, without that page, or else null. SQLite would read the
/// missing bytes as zeros, and so make up rows.
std::unique_ptr<TemporaryCopy> copy_whole_pages(const std::string& path) {
  constexpr std::size_t page_size_offset = 16;
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  Input input{file.get()};
  if (input.head().size() < page_size_offset + 2) return nullptr;
  const auto byte = [&](std::size_t place) -> unsigned char { return input.head()[place]; };
  // Big-endian, with 1 for 65536.
  const off_t page_size = byte(page_size_offset) << 8 | byte(page_size_offset + 1) << 16;
  struct stat status {};
  ::fstat(file.get(), &status);
  const off_t size = status.st_size;
  if (page_size == 0 || size % page_size == 0) return nullptr;
  auto copy = std::make_unique<TemporaryCopy>(input);
  if (::truncate(copy->path().c_str(), size - size % page_size) != 0)
    throw InputError{error_text(errno)};
  return copy;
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

Database::Database(const std::string& path)
    : copy_{copy_whole_pages(path)},
      handle_{nullptr, sqlite3_close},
      is_damaged_{copy_ != nullptr} {
  sqlite3* handle = nullptr;
  const int status =
      sqlite3_open_v2(immutable_uri(copy_ ? copy_->path() : path).c_str(), &handle,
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

void Database::scan(std::string_view table, std::initializer_list<std::string_view> columns,
                    const std::function<void(const DatabaseRow&)>& visit) {
  if (!has(table)) return;
  std::string list;
  for (const std::string_view column : columns) {
    list += has(table, column) ? fmt::format("[{}],", column) : "NULL,";
  }
  list.pop_back();
  query(fmt::format("SELECT {} FROM [{}]", list, table), visit);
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
