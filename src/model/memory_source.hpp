#pragma once

#include <vector>

#include "model/event_source.hpp"

namespace gpuwhy {

/// A whole run in memory, with rows in any order.
struct EventTables {
  template <class Row>
  using List = std::vector<Row>;

  Catalog catalog;
  ByTable<List> lists;

  template <class Row>
  std::vector<Row>& rows() {
    return std::get<List<Row>>(lists);
  }
  template <class Row>
  const std::vector<Row>& rows() const {
    return std::get<List<Row>>(lists);
  }
};

/// Sorts the tables and serves them.
std::unique_ptr<EventSource> make_memory_source(EventTables tables);

}  // namespace gpuwhy
