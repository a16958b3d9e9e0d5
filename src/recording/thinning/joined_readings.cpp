#include "recording/thinning/joined_readings.hpp"

#include <map>

#include "recording/columns.hpp"

namespace gpuwhy::recording {
namespace {

/// A reading has some twenty doubles, and takes about as many bytes as this many rows of a trace.
constexpr std::uint64_t rows_per_reading = 16;

/// Readings stay as they are at the start too, where they show when the job came.
class OldIntervals {
 public:
  OldIntervals(const ThinningPlan& plan, std::size_t series)
      : old_{plan.budget.recent / 10, plan.recent_from},
        length_{plan.interval_for(plan.budget.rows / 16 / rows_per_reading, series)} {}

  bool are_joined(Nanos earlier, Nanos later) const {
    return old_.contains(earlier) && old_.contains(later) && earlier / length_ == later / length_;
  }

 private:
  Interval old_;
  Nanos length_;
};

/// Adds up one GPU's readings. Each stands for the time since the one before.
class ReadingSum {
 public:
  void add(const GpuReading& reading) {
    const auto weight = double(std::max<Nanos>(1, reading.start - last_.start));
    GpuReading::columns(reading, [&]<class Value>(unsigned number, const Value& value) {
      Column& column = columns_[number];
      if constexpr (std::is_same_v<Value, std::optional<double>>) {
        column.sum += value.value_or(0) * weight;
        column.weight += value ? weight : 0;
      } else if constexpr (requires { value.has_value(); }) {
        column.most = std::max(column.most, std::optional<std::uint64_t>{value});
      }
    });
    temperature_c_ = std::max(temperature_c_, reading.temperature_c);
    if (reading.energy_j) energy_j_ = reading.energy_j;
    activity_window_ += reading.activity_window;
    last_ = reading;
    ++count_;
  }

  Nanos last_time() const { return last_.start; }

  void move_to(std::vector<GpuReading>& readings) {
    if (count_ == 0) return;
    GpuReading& joined = readings.emplace_back(last_);
    if (count_ > 1) fill(joined);
    const GpuReading last = last_;
    *this = {};
    last_ = last;
  }

 private:
  struct Column {
    double sum = 0;
    double weight = 0;
    std::optional<std::uint64_t> most;
  };

  void fill(GpuReading& joined) const {
    GpuReading::columns(joined, [&]<class Value>(unsigned number, Value& value) {
      const Column& column = columns_[number];
      if constexpr (std::is_same_v<Value, std::optional<double>>) {
        if (column.weight > 0) value = column.sum / column.weight;
      } else if constexpr (requires { value.has_value(); }) {
        if (column.most) value = typename Value::value_type(*column.most);
      }
    });
    joined.activity_window = activity_window_;
    joined.temperature_c = temperature_c_;
    joined.energy_j = energy_j_;
    joined.throttle_reasons = last_.throttle_reasons;
  }

  std::array<Column, column_limit<GpuReading>> columns_{};
  std::optional<double> temperature_c_;
  std::optional<double> energy_j_;
  Nanos activity_window_ = 0;
  GpuReading last_;
  std::size_t count_ = 0;
};

struct MemoryChange {
  MemoryEvent last;
  std::int64_t change = 0;
  std::int64_t peak = 0;
  Nanos peak_time = 0;

  void add(const MemoryEvent& event) {
    last = event;
    change += event.released ? -std::int64_t(event.bytes) : std::int64_t(event.bytes);
    if (change > peak) std::tie(peak, peak_time) = std::pair{change, event.start};
  }

  void move_to(std::vector<MemoryEvent>& events) {
    const auto write = [&](Nanos time, std::int64_t bytes, bool released) {
      if (bytes == 0) return;
      events.push_back({time, std::uint64_t(bytes), last.process, last.gpu, last.kind, released});
    };
    write(peak_time, peak, false);
    write(last.start, peak - change, true);
    *this = {};
  }
};

}  // namespace

std::vector<GpuReading> joined_gpu_readings(const EventSource& source, const ThinningPlan& plan) {
  std::vector<ReadingSum> sums(source.catalog().gpus.size());
  const OldIntervals intervals{plan, sums.size()};
  std::vector<GpuReading> joined;
  for (Cursor rows{source.rows<GpuReading>()}; const GpuReading* row = rows.next();) {
    ReadingSum& sum = sums[row->gpu];
    if (!intervals.are_joined(sum.last_time(), row->start)) sum.move_to(joined);
    sum.add(*row);
  }
  for (ReadingSum& sum : sums) sum.move_to(joined);
  return joined;
}

std::vector<HostReading> joined_host_readings(const EventSource& source, const ThinningPlan& plan) {
  const OldIntervals intervals{plan, 1};
  std::vector<HostReading> joined;
  for (Cursor rows{source.rows<HostReading>()}; const HostReading* row = rows.next();) {
    if (joined.empty() || !intervals.are_joined(joined.back().start, row->start)) {
      joined.push_back(*row);
    } else {
      HostReading& sum = joined.back();
      sum = {row->start, row->cpu_s ? row->cpu_s : sum.cpu_s,
             std::max(sum.rss_bytes, row->rss_bytes),
             std::max(sum.core_wait_ms, row->core_wait_ms)};
    }
  }
  return joined;
}

std::vector<MemoryEvent> joined_memory_events(const EventSource& source, const ThinningPlan& plan,
                                              const LastingRows& lasting) {
  const OldIntervals intervals{plan, plan.processes.size()};
  std::map<std::tuple<ProcessId, GpuId, MemoryKind>, MemoryChange> changes;
  std::vector<MemoryEvent> joined;
  for (Cursor rows{source.rows<MemoryEvent>()}; const MemoryEvent* row = rows.next();) {
    MemoryChange& change = changes[{row->process, row->gpu, row->kind}];
    if (!intervals.are_joined(change.last.start, row->start)) change.move_to(joined);
    if (row->start >= plan.recent_from || lasting.has(*row)) {
      change.move_to(joined);
      joined.push_back(*row);
    } else {
      change.add(*row);
    }
  }
  for (auto& each : changes) each.second.move_to(joined);
  return joined;
}

}  // namespace gpuwhy::recording
