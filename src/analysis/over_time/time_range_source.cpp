#include "analysis/over_time/time_range_source.hpp"

#include <cmath>

#include "analysis/host/host_history.hpp"

namespace gpuwhy {
namespace {

/// Passes on the rows for which `edit` returns true, as it leaves them.
template <class Row, class Edit>
Rows<Row> edited(Rows<Row> all, Edit edit) {
  struct Editor final : RowStream<Row> {
    Editor(Rows<Row> rows, Edit change) : all{std::move(rows)}, edit{std::move(change)} {}

    std::span<const Row> next() override {
      // An imported trace comes as one batch, which is too large to copy.
      constexpr std::size_t most_rows = 4096;
      for (kept.clear(); kept.size() < most_rows;) {
        const Row* row = all.next();
        if (row == nullptr) break;
        if (!edit(kept.emplace_back(*row))) kept.pop_back();
      }
      return kept;
    }

    Cursor<Row> all;
    Edit edit;
    std::vector<Row> kept;
  };
  return std::make_unique<Editor>(std::move(all), std::move(edit));
}

/// Returns the share of the row that is left, or nothing if it lies outside.
template <class Row>
std::optional<double> cut_to(Row& row, Interval time) {
  const Interval whole{row.start, row.end};
  const Interval left = whole.within(time);
  if (left.length() == 0 && !time.contains(row.start)) return std::nullopt;
  std::tie(row.start, row.end) = std::tie(left.start, left.end);
  return whole.length() > 0 ? double(left.length()) / double(whole.length()) : 1;
}

template <class Count>
void scale_count(Count& count, double share) {
  if (share < 1) count = Count(std::round(double(count) * share));
}

/// The end of the last row that begins before `limit`, in a file that does not say when it ended.
Nanos recorded_until(const EventSource& source, Nanos limit) {
  Nanos end = 0;
  const auto read = [&]<class Row>() {
    for (Cursor rows{source.rows<Row>({end, max_time})}; end < limit;) {
      const Row* row = rows.next();
      if (row == nullptr) break;
      end = std::max(end, end_of(*row));
    }
  };
  read.operator()<GpuReading>();
  read.operator()<Hole>();
  read.operator()<GpuOp>();
  read.operator()<Range>();
  return end;
}

/// A time before the launch of whatever the GPUs run at `time`.
Nanos before_queued_work(const EventSource& source, Nanos time) {
  // Several times what a stream's queue holds, and longer than any takes to drain.
  const std::size_t enough_calls = 8192 * source.catalog().processes.size();
  constexpr Nanos longest_queue = 600 * second;
  Nanos start = time;
  std::size_t calls = 0;
  for (Nanos reach = second / 10; calls < enough_calls && start >= 0 && reach < 2 * longest_queue;
       reach *= 2) {
    const Interval earlier{time - reach, start};
    for (Cursor rows{source.rows<HostCall>(earlier)}; rows.next() != nullptr;) ++calls;
    start = earlier.start;
  }
  return start;
}

/// By process: about when it launched what its GPU runs at the end of `time`. Absent if it ran
/// nothing in that time.
std::vector<std::optional<Nanos>> launch_times_at_end(const EventSource& source, Interval time) {
  const std::size_t processes = source.catalog().processes.size();
  std::vector<std::optional<Interval>> last_queued(processes);
  HostHistory host{source, std::span<const Activity>{}, time};
  for (Cursor ops{source.rows<GpuOp>(time)}; const GpuOp* op = ops.next(time.end - 1);) {
    const Launch* launch = host.launch_of(*op);
    last_queued[op->process] = {launch != nullptr ? launch->time.start : op->start, op->start};
  }
  std::vector<std::optional<Nanos>> pause_ends(processes);
  for (Cursor holes{source.rows<Hole>(time)}; const Hole* hole = holes.next();) {
    const std::optional<Interval> queued = last_queued[hole->process];
    if (hole->is_pause() && queued && hole->start >= queued->start)
      pause_ends[hole->process] = hole->end;
  }
  std::vector<std::optional<Nanos>> times(processes);
  for (std::size_t id = 0; id < processes; ++id) {
    // Until an operation of the next window shows, the GPU is in the pause that the host has left.
    if (const std::optional<Interval> queued = last_queued[id])
      times[id] = std::min(time.end - queued->length(), pause_ends[id].value_or(max_time) - 1);
  }
  return times;
}

}  // namespace

TimeRangeSource::TimeRangeSource(const EventSource& source, Interval time)
    : source_{source}, catalog_{source.catalog()}, time_{time} {
  time_.end =
      std::min(time.end, catalog_.end ? catalog_.end->wall : recorded_until(source, time.end));
  if (is_empty()) return;
  host_start_ = before_queued_work(source, time_.start);
  const auto at_start = launch_times_at_end(source, {host_start_, time_.start});
  const auto at_end =
      launch_times_at_end(source, {before_queued_work(source, time_.end), time_.end});
  TimeRange range{time_};
  for (std::size_t id = 0; id < at_start.size(); ++id) {
    launch_times_.push_back({at_start[id].value_or(time_.start), at_end[id].value_or(time_.end)});
    range.was_at_work.push_back(at_start[id].has_value());
  }
  range.follows_work = Cursor{source.rows<GpuOp>()}.next(time_.start - 1) != nullptr;
  range.precedes_work = Cursor{source.rows<GpuOp>({time_.end + 1, max_time})}.next() != nullptr;
  for (Cursor holes{source.rows<Hole>()}; const Hole* hole = holes.next();) {
    if (!hole->is_pause()) continue;
    if (hole->start < time_.start) range.was_at_work[hole->process] = true;
    range.precedes_work |= hole->launches > 0 && hole->end > launch_times_[hole->process].end + 1;
  }
  if (!range.precedes_work) {
    for (Interval& launched : launch_times_) launched.end = time_.end;
  }
  catalog_.range = std::move(range);
  narrow_catalog();
}

void TimeRangeSource::narrow_catalog() {
  for (ProcessInfo& process : catalog_.processes) {
    const Interval cut_off =
        Interval{process.whole_until.value_or(max_time), process.ended.value_or(max_time)}.within(
            time_);
    process.whole_until = cut_off.length() > 0 ? std::optional{cut_off.start} : std::nullopt;
    if (process.ended >= time_.end) process.ended.reset();
  }
  first_energy_j_.resize(catalog_.gpus.size());
  for (Cursor rows{source_.rows<GpuReading>(time_)}; const GpuReading* row = rows.next();) {
    if (!first_energy_j_[row->gpu]) first_energy_j_[row->gpu] = row->energy_j;
  }
  if (!catalog_.end) return;
  RunEnd& end = *catalog_.end;
  end = {time_.end, end.exit_code, end.signal};
  std::optional<double> first_cpu_s;
  for (Cursor rows{source_.rows<HostReading>(time_)}; const HostReading* row = rows.next();) {
    end.peak_rss_bytes = std::max(end.peak_rss_bytes, row->rss_bytes);
    if (first_cpu_s && row->cpu_s) end.cpu_s = std::max(0.0, *row->cpu_s - *first_cpu_s);
    if (!first_cpu_s) first_cpu_s = row->cpu_s;
  }
}

bool TimeRangeSource::cut(Hole& hole) const {
  const Interval time = hole.is_pause() ? launch_times_[hole.process] : time_;
  const std::optional<double> share = time.length() > 0 ? cut_to(hole, time) : std::nullopt;
  if (!share) return false;
  scale_count(hole.launches, *share);
  scale_count(hole.thinned_launches, *share);
  // What the host launched last keeps the GPU at work until the range ends.
  if (hole.end == time.end) hole.end = time_.end;
  return true;
}

std::unique_ptr<AnyRowStream> TimeRangeSource::open(TableNumber table, Interval time) const {
  const auto from = [&](Nanos start) {
    const Interval both = time.within({start, time_.end});
    return Interval{both.start, std::max(both.start, both.end)};
  };
  switch (table) {
    case GpuOp::table:
      return edited(source_.rows<GpuOp>(from(time_.start)), [this](GpuOp& op) {
        const std::optional<double> share = cut_to(op, time_);
        scale_count(op.bytes, share.value_or(1));
        return share.has_value();
      });
    case Suspension::table:
      return edited(source_.rows<Suspension>(from(time_.start)),
                    [this](Suspension& row) { return cut_to(row, time_).has_value(); });
    case Hole::table:
      return edited(source_.rows<Hole>({host_start_, time_.end}),
                    [this](Hole& hole) { return cut(hole); });
    case GpuReading::table:
      return edited(source_.rows<GpuReading>(from(time_.start)), [this](GpuReading& row) {
        const std::optional<double> first = first_energy_j_[row.gpu];
        row.energy_j =
            first && row.energy_j > first ? std::optional{*row.energy_j - *first} : std::nullopt;
        return row.start <= time_.end;
      });
    case HostReading::table:
      return bounded(table, from(time_.start));
    // What was allocated or set earlier still holds.
    case MemoryEvent::table:
    case L2Call::table:
    case ViewCall::table:
      return bounded(table, from(-max_time));
    default:
      return bounded(table, from(host_start_));
  }
}

std::unique_ptr<AnyRowStream> TimeRangeSource::bounded(TableNumber table, Interval time) const {
  std::unique_ptr<AnyRowStream> stream;
  with_table(table, [&]<class Row>() { stream = source_.rows<Row>(time); });
  return stream;
}

}  // namespace gpuwhy
