#pragma once

#include <memory>
#include <span>

#include "model/catalog.hpp"
#include "model/events.hpp"
#include "model/readings.hpp"
#include "model/settings.hpp"

namespace gpuwhy {

/// One pass over a table, in order of `start`.
template <class Row>
class RowStream {
 public:
  virtual ~RowStream() = default;

  /// The next rows, valid until the next call. Empty at the end.
  virtual std::span<const Row> next() = 0;
};

template <class Row>
using Rows = std::unique_ptr<RowStream<Row>>;

/// A recording or an imported trace. Each table can be read any number of times, independently.
/// In every row `start <= end`, and times lie within ±`max_time`, so sums of a few cannot overflow.
class EventSource {
 public:
  static constexpr Nanos max_time = Nanos{1} << 56;

  virtual ~EventSource() = default;

  virtual const Catalog& catalog() const = 0;
  virtual Rows<GpuOp> ops() const = 0;
  virtual Rows<HostCall> calls() const = 0;
  virtual Rows<Range> ranges() const = 0;
  virtual Rows<StackSample> stack_samples() const = 0;
  virtual Rows<MemoryEvent> memory_events() const = 0;
  virtual Rows<Hole> holes() const = 0;
  virtual Rows<GpuReading> gpu_readings() const = 0;
  virtual Rows<HostReading> host_readings() const = 0;
  virtual Rows<L2Call> l2_calls() const = 0;
  virtual Rows<ViewCall> view_calls() const = 0;
};

/// Reads a stream row by row. It must not outlive the source.
template <class Row>
class Cursor {
 public:
  explicit Cursor(Rows<Row> rows) : rows_{std::move(rows)} {}

  /// The next row if it starts no later than `limit`, else null. Valid until the next call.
  const Row* next(Nanos limit = EventSource::max_time) {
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
