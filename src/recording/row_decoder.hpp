#pragma once

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>
#include <type_traits>
#include <vector>

#include "model/event_source.hpp"
#include "recording/column_bytes.hpp"
#include "recording/columns.hpp"

namespace gpuwhy::recording {

/// What the ids in rows may refer to.
struct IdLimits {
  std::size_t gpus = 0;
  std::size_t processes = 0;
  std::size_t names = 1;
  std::size_t stacks = 1;
  NameId lost_name = 0;  ///< Stands in for a name that the catalog lacks.
};

template <class Row>
bool make_valid(Row& row, const IdLimits& limits) {
  for_each_name(row, [&](NameId& name) {
    if (name >= limits.names) name = limits.lost_name;
  });
  if constexpr (requires { row.stack; }) {
    if (row.stack >= limits.stacks) row.stack = 0;
  }
  if constexpr (HasProcess<Row>) {
    if (row.process >= limits.processes) return false;
  }
  if constexpr (HasGpu<Row>) {
    if (row.gpu >= limits.gpus) return false;
  }
  if constexpr (requires { row.make_known(); }) return row.make_known();
  return true;
}

template <unsigned limit>
std::array<ColumnReader, limit> split_columns(std::string_view payload) {
  std::array<ColumnReader, limit> columns;
  protozero::pbf_reader message{payload.data(), payload.size()};
  while (message.next()) {
    const unsigned number = message.tag();
    if (number < limit && message.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view bytes = message.get_view();
      columns[number] = ColumnReader{{bytes.data(), bytes.size()}};
    } else {
      message.skip();
    }
  }
  return columns;
}

/// Replaces `rows` with a chunk's. False, or a protozero::exception, for a malformed payload.
template <class Row>
bool decode_rows(const ChunkHeader& header, std::string_view payload, const IdLimits& limits,
                 std::vector<Row>& rows) {
  auto columns = split_columns<column_limit<Row>>(payload);
  // As locals, these four stay in registers.
  ColumnReader numbers = columns[pattern_column];
  ColumnReader starts = columns[start_column];
  [[maybe_unused]] ColumnReader durations = columns[duration_column];
  [[maybe_unused]] ColumnReader correlations = columns[correlation_column];

  struct Pattern {
    Row row;
    std::uint64_t duration = 0;
    bool valid = false;
  };
  std::vector<Pattern> patterns;
  Nanos previous_start = header.least_start;
  auto previous_end = static_cast<std::uint64_t>(header.least_start);
  [[maybe_unused]] Correlation correlation = 0;
  rows.clear();
  rows.reserve(header.rows);
  for (std::uint32_t left = header.rows; left > 0; --left) {
    std::uint64_t number = numbers.varint();
    if (number > patterns.size()) return false;
    if (number == 0) {
      Pattern& added = patterns.emplace_back();
      Row::columns(added.row, [&](unsigned column, auto& v) { columns[column].get(v); });
      added.valid = make_valid(added.row, limits);
      number = patterns.size();
    }
    Pattern& pattern = patterns[number - 1];
    previous_end += starts.difference();
    const auto start = static_cast<Nanos>(previous_end);
    if constexpr (HasEnd<Row>) previous_end += pattern.duration += durations.difference();
    const auto end = static_cast<Nanos>(previous_end);
    if (start < previous_start || end < start || end > header.greatest_end) return false;
    previous_start = start;
    if constexpr (HasCorrelation<Row>) correlation += correlations.difference();
    if (!pattern.valid) continue;

    Row& row = rows.emplace_back(pattern.row);
    row.start = start;
    if constexpr (HasEnd<Row>) row.end = end;
    if constexpr (HasCorrelation<Row>) row.correlation = correlation;
  }
  return true;
}

}  // namespace gpuwhy::recording
