#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include "tracer/lasting_rows.hpp"
#include "tracer/outbox.hpp"

namespace gpuwhy {

/// Takes rows of any table from the job's threads to the pump, in bounded memory. Thread-safe.
class RowQueue {
 public:
  explicit RowQueue(LastingRows& lasting) : lasting_{lasting} {}

  /// For a row without names or stacks, which then outlasts the process.
  template <class Row>
  void add_lasting(const Row& row) {
    if (!lasting_.offer(row)) add(row);
  }

  template <class Row>
  void add(const Row& row) {
    const std::lock_guard lock{mutex_};
    auto& rows = std::get<RowList<Row>>(rows_);
    if (rows.size() < max_bytes_per_table / sizeof row) return rows.push_back(row);
    widen(lost_, hole_for(row));
  }

  void move_to(Outbox& outbox) {
    std::unique_lock lock{mutex_};
    const ByTable<RowList> taken = std::exchange(rows_, {});
    const std::optional<Hole> lost = std::exchange(lost_, {});
    lock.unlock();
    for_each_table([&]<class Row>() {
      for (const Row& row : std::get<RowList<Row>>(taken)) {
        outbox.add(row);
        outbox.send_if_large();
      }
    });
    if (lost) outbox.lose(*lost);
  }

 private:
  static constexpr std::size_t max_bytes_per_table = 8 << 20;

  LastingRows& lasting_;
  std::mutex mutex_;
  ByTable<RowList> rows_;
  std::optional<Hole> lost_;
};

}  // namespace gpuwhy
