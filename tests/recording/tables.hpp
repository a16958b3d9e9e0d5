#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <gpuwhy/error.hpp>
#include <string>
#include <vector>

#include "model/memory_source.hpp"
#include "recording/open.hpp"
#include "support/temporary_folder.hpp"

namespace gpuwhy {

/// All rows of a stream, which must keep EventSource's promises.
template <class Row>
std::vector<Row> all_rows(Rows<Row> stream, const Catalog& catalog) {
  std::vector<Row> rows;
  Cursor<Row> cursor{std::move(stream)};
  bool valid = true;
  while (const Row* row = cursor.next()) {
    valid &= row->start >= (rows.empty() ? -max_time : rows.back().start);
    if constexpr (requires { row->end; }) {
      valid &= row->start <= row->end && row->end <= max_time;
    }
    if constexpr (requires { row->name; }) valid &= row->name < catalog.names.size();
    if constexpr (requires { row->stack; }) valid &= row->stack < catalog.stacks.size();
    if constexpr (requires { row->gpu; }) valid &= row->gpu < catalog.gpus.size();
    if constexpr (requires { row->process; }) valid &= row->process < catalog.processes.size();
    rows.push_back(*row);
  }
  EXPECT_TRUE(valid) << "A row is out of order, or has an invalid time or id.";
  return rows;
}

inline EventTables read_tables(const std::string& path) {
  const auto source = open_events(path);
  const Catalog& catalog = source->catalog();
  for (std::size_t id = 1; id < catalog.stacks.size(); ++id) {
    const StackFrame& frame = catalog.stacks[id];
    EXPECT_LT(frame.caller, id);
    EXPECT_LT(std::max({frame.file, frame.function, frame.source}), catalog.names.size());
  }
  EventTables tables{catalog};
  for_each_table([&]<class Row>() { tables.rows<Row>() = all_rows(source->rows<Row>(), catalog); });
  return tables;
}

/// Reads a file with this content, under a name that says nothing about it.
inline EventTables read_bytes(std::string_view bytes) {
  const testing::TemporaryFolder folder;
  const std::string path = folder / "input";
  std::ofstream{path, std::ios::binary} << bytes;
  return read_tables(path);
}

/// The message with which a file of this content is refused.
inline std::string refusal_of(std::string_view bytes) {
  try {
    read_bytes(bytes);
  } catch (const InputError& error) {
    return error.what();
  }
  return "It was accepted.";
}

template <class Row>
std::vector<std::string> names_of(const std::vector<Row>& rows, const Catalog& catalog) {
  std::vector<std::string> names(rows.size());
  std::transform(rows.begin(), rows.end(), names.begin(),
                 [&](const Row& row) { return catalog.names[row.name]; });
  return names;
}

template <class Row>
auto kinds_of(const std::vector<Row>& rows) {
  std::vector<decltype(Row::kind)> kinds(rows.size());
  std::transform(rows.begin(), rows.end(), kinds.begin(), [](const Row& row) { return row.kind; });
  return kinds;
}

inline std::vector<std::string> note_ids(const Catalog& catalog) {
  std::vector<std::string> ids(catalog.notes.size());
  std::transform(catalog.notes.begin(), catalog.notes.end(), ids.begin(),
                 [](const Note& note) { return note.id; });
  return ids;
}

}  // namespace gpuwhy
