#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <unordered_map>

#include "model/event_source.hpp"
#include "recording/column_bytes.hpp"
#include "recording/columns.hpp"

namespace gpuwhy::recording {

struct PatternHash {
  template <class Row>
  std::size_t operator()(const Row& row) const noexcept {
    std::size_t hash = 0;
    Row::columns(row, [&]<class Value>(unsigned, const Value& value) {
      hash = (hash ^ std::hash<Value>{}(value)) * 0x9E3779B97F4A7C15;
    });
    return hash;
  }
};

template <class Row>
Row pattern_of(Row row) {
  row.start = 0;
  if constexpr (HasEnd<Row>) row.end = 0;
  if constexpr (HasCorrelation<Row>) row.correlation = 0;
  return row;
}

/// Operations and calls go into chunks by process, because one process's rows repeat and a mix of
/// several does not.
template <class Row>
ProcessId lane_of(const Row& row) {
  if constexpr (std::is_same_v<Row, GpuOp> || std::is_same_v<Row, HostCall>) return row.process;
  return 0;
}

/// Gives the rows the order and the times that EventSource promises.
template <class Row>
void normalise(std::span<Row> rows) {
  for (Row& row : rows) {
    row.start = std::clamp(row.start, -max_time, max_time);
    if constexpr (HasEnd<Row>) row.end = std::clamp(row.end, row.start, max_time);
  }
  const auto earlier = [](const Row& a, const Row& b) { return a.start < b.start; };
  if (!std::is_sorted(rows.begin(), rows.end(), earlier)) {
    std::stable_sort(rows.begin(), rows.end(), earlier);
  }
}

/// The payload for at least one normalised row. Sets the header's table, rows and times.
template <class Row>
std::string encode_rows(std::span<const Row> rows, ChunkHeader& header) {
  header.table = Row::table;
  header.rows = static_cast<std::uint32_t>(rows.size());
  header.least_start = header.greatest_end = rows.front().start;

  struct Seen {
    std::size_t number;
    Nanos duration;
  };
  std::unordered_map<Row, Seen, PatternHash> patterns;
  std::array<ColumnWriter, column_limit<Row>> columns;
  Nanos previous_end = header.least_start;
  [[maybe_unused]] std::int64_t previous_correlation = 0;
  for (const Row& row : rows) {
    const auto [entry, is_new] =
        patterns.try_emplace(pattern_of(row), Seen{patterns.size() + 1, 0});
    Seen& seen = entry->second;
    columns[pattern_column].put(is_new ? 0 : seen.number);
    if (is_new) {
      Row::columns(row, [&](unsigned number, const auto& v) { columns[number].put(v); });
    }
    columns[start_column].put_difference(row.start - previous_end);
    previous_end = end_of(row);
    header.greatest_end = std::max(header.greatest_end, previous_end);
    if constexpr (HasEnd<Row>) {
      columns[duration_column].put_difference(row.end - row.start - seen.duration);
      seen.duration = row.end - row.start;
    }
    if constexpr (HasCorrelation<Row>) {
      columns[correlation_column].put_difference(row.correlation - previous_correlation);
      previous_correlation = row.correlation;
    }
  }

  std::string payload;
  protozero::pbf_writer message{payload};
  for (unsigned number = 1; number < column_limit<Row>; ++number) {
    const std::string_view bytes = columns[number].bytes();
    if (!bytes.empty()) message.add_bytes(number, bytes.data(), bytes.size());
  }
  return payload;
}

}  // namespace gpuwhy::recording
