#pragma once

#include <optional>
#include <vector>

#include "model/tables.hpp"
#include "tracer/channel.hpp"
#include "tracer/name_table.hpp"
#include "tracer/wire.hpp"

namespace gpuwhy {

/// Makes `hole` cover `more` too.
void widen(std::optional<Hole>& hole, const Hole& more);

template <class Row>
Hole hole_for(const Row& lost) {
  return {lost.start, end_of(lost), 1};
}

template <class Row>
using RowList = std::vector<Row>;

/// Gathers one thread's rows into messages. What the channel refuses becomes a hole.
class Outbox {
 public:
  explicit Outbox(Channel& channel) : channel_{channel} {}

  NameId name(std::string_view text) { return names_.intern(text); }

  template <class Row>
  void add(const Row& row) {
    std::get<RowList<Row>>(rows_).push_back(row);
    ++row_count_;
  }
  void lose(const Hole& hole);
  void add_pause(const Hole& pause);

  void send_if_large();
  void send();

  /// Sends `progress`, but never before the records and the holes that it vouches for.
  void send_progress(const wire::Progress& progress);

 private:
  Channel& channel_;
  NameTable names_{12 << 20};
  ByTable<RowList> rows_;
  std::size_t row_count_ = 0;
  std::vector<Hole> holes_;
  std::vector<Hole> pauses_;
};

}  // namespace gpuwhy
