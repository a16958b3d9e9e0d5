#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "model/catalog.hpp"
#include "model/interval.hpp"
#include "model/tables.hpp"

namespace gpuwhy {

class AnyRowStream {
 public:
  virtual ~AnyRowStream() = default;
};

/// One pass over a table, in order of `start`.
template <class Row>
class RowStream : public AnyRowStream {
 public:
  /// The next rows, valid until the next call. Empty at the end.
  virtual std::span<const Row> next() = 0;
};

template <class Row>
using Rows = std::unique_ptr<RowStream<Row>>;

constexpr Interval all_time{-max_time, max_time};

/// Passes on the rows that `keep` accepts.
template <class Row, class Keep>
Rows<Row> filtered(Rows<Row> all, Keep keep) {
  struct Filter final : RowStream<Row> {
    Filter(Rows<Row> rows, Keep test) : all{std::move(rows)}, keep{std::move(test)} {}

    std::span<const Row> next() override {
      for (kept.clear(); kept.empty();) {
        const std::span<const Row> batch = all->next();
        if (batch.empty()) break;
        if (std::ranges::all_of(batch, keep)) return batch;
        std::copy_if(batch.begin(), batch.end(), std::back_inserter(kept), keep);
      }
      return kept;
    }

    Rows<Row> all;
    Keep keep;
    std::vector<Row> kept;
  };
  return std::make_unique<Filter>(std::move(all), std::move(keep));
}

/// A recording or an imported trace. Each table can be read any number of times, independently.
/// In every row `start <= end`, and times lie within ±`max_time`.
class EventSource {
 public:
  virtual ~EventSource() = default;

  virtual const Catalog& catalog() const = 0;

  template <class Row>
  Rows<Row> rows() const {
    return stream_of<Row>(all_time);
  }

  /// The rows that reach into `time`, both of its ends included.
  template <class Row>
  Rows<Row> rows(Interval time) const {
    if (time.start <= all_time.start && time.end >= all_time.end) return rows<Row>();
    return filtered(stream_of<Row>(time), [time](const Row& row) {
      return row.start <= time.end && end_of(row) >= time.start;
    });
  }

  /// A RowStream of the table's type with at least those rows. Callers use `rows`.
  virtual std::unique_ptr<AnyRowStream> open(TableNumber table, Interval time) const = 0;

 private:
  template <class Row>
  Rows<Row> stream_of(Interval time) const {
    return Rows<Row>{static_cast<RowStream<Row>*>(open(Row::table, time).release())};
  }
};

/// Reads a stream row by row. It must not outlive the source.
template <class Row>
class Cursor {
 public:
  explicit Cursor(Rows<Row> rows) : rows_{std::move(rows)} {}

  /// The next row if it starts no later than `limit`, else null. Valid until the next call.
  const Row* next(Nanos limit = max_time) {
    if (batch_.empty() && rows_) {
      batch_ = rows_->next();
      if (batch_.empty()) rows_.reset();
    }
    if (batch_.empty() || batch_.front().start > limit) return nullptr;
    const Row* row = &batch_.front();
    batch_ = batch_.subspan(1);
    return row;
  }

 private:
  Rows<Row> rows_;
  std::span<const Row> batch_;
};

}  // namespace gpuwhy
