#include "recording/import/impossible_times.hpp"

#include <algorithm>

#include "recording/import/launches.hpp"
#include "recording/import/limits.hpp"

namespace gpuwhy::recording {
namespace {

/// The clocks of host and GPU differ by microseconds, and drift by milliseconds in long traces.
constexpr Nanos max_clock_error = second;

Nanos median_of(std::vector<Nanos> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

template <class Test>
void drop_rows(EventTables& tables, DroppedEvents& dropped, Test is_impossible) {
  visit_imported_tables(tables, [&]<class Row>(std::vector<Row>& rows) {
    const std::size_t count = std::erase_if(rows, is_impossible);
    if (std::is_same_v<Row, GpuOp>) dropped.ops += count;
    // These are parts of other events.
    constexpr bool is_part = std::is_same_v<Row, Dependency> || std::is_same_v<Row, CollectiveCall>;
    if (!std::is_same_v<Row, GpuOp> && !is_part) dropped.on_host += count;
  });
}

/// Profilers write 0 for a time that they did not get. It is a true time only on a clock that
/// starts with the trace, not on one that has run for a minute and ten times the trace's length.
void drop_zeros(EventTables& tables, DroppedEvents& dropped) {
  dropped.ops += std::erase_if(tables.rows<GpuOp>(),
                               [](const GpuOp& op) { return op.start == 0 && op.end == 0; });
  Interval others{INT64_MAX, 0};
  visit_imported_tables(tables, [&](const auto& rows) {
    for (const auto& row : rows) {
      if (row.start == 0) continue;
      others = {std::min(others.start, row.start), std::max(others.end, row.start)};
    }
  });
  if (others.start < 60 * second || others.start > others.end) return;
  if (others.start / 10 < others.length()) return;
  drop_rows(tables, dropped, [](const auto& row) { return row.start == 0; });
}

void drop_distant_rows(EventTables& tables, DroppedEvents& dropped) {
  // The median start of the first table that has rows, which a few wild times cannot move.
  std::vector<Nanos> starts;
  visit_imported_tables(tables, [&](const auto& rows) {
    if (!starts.empty()) return;
    for (const auto& row : rows) starts.push_back(row.start);
  });
  const Nanos middle = median_of(std::move(starts));
  drop_rows(tables, dropped, [middle](const auto& row) {
    return end_of(row) < row.start || !is_in_one_trace(row.start, middle) ||
           !is_in_one_trace(end_of(row), middle);
  });
}

/// When the host's last call has ended, and the GPUs have run all that followed without a long gap.
Nanos end_of_activity(const EventTables& tables) {
  const std::vector<HostCall>& calls = tables.rows<HostCall>();
  const Nanos start = std::ranges::min(calls, {}, &HostCall::start).start;
  const Nanos host_end = std::ranges::max(calls, {}, &HostCall::end).end;
  std::vector<Interval> later;
  for (const GpuOp& op : tables.rows<GpuOp>()) {
    if (op.end > host_end) later.push_back({op.start, op.end});
  }
  std::ranges::sort(later, {}, &Interval::start);
  Nanos end = host_end;
  for (const Interval op : later) {
    if (op.start - end > std::max(max_clock_error, end - start)) break;
    end = std::max(end, op.end);
  }
  return end;
}

/// An operation runs neither before its launch, nor long after the job has fallen silent.
void drop_ops_far_from_launch(EventTables& tables, DroppedEvents& dropped) {
  if (tables.rows<HostCall>().empty()) return;
  const CallsByCorrelation calls{tables};
  std::vector<Nanos> delays;
  for (const GpuOp& op : tables.rows<GpuOp>()) {
    const HostCall* launch = calls.of(op);
    if (launch != nullptr && op.start != 0) delays.push_back(op.start - launch->start);
  }
  // If most are off, the GPU has a clock of its own, and its times still agree with each other.
  const Nanos usual_delay = median_of(std::move(delays));
  const Nanos end = end_of_activity(tables);
  dropped.ops += std::erase_if(tables.rows<GpuOp>(), [&](const GpuOp& op) {
    const HostCall* launch = calls.of(op);
    if (launch == nullptr) return false;
    const Nanos delay = op.start - launch->start;
    const Nanos allowed = op.start == 0 ? millisecond : max_clock_error;
    return delay < std::min<Nanos>(usual_delay, 0) - allowed ||
           (op.start > end && usual_delay < max_clock_error);
  });
}

}  // namespace

DroppedEvents drop_impossible_times(EventTables& tables) {
  DroppedEvents dropped;
  drop_zeros(tables, dropped);
  drop_distant_rows(tables, dropped);
  drop_ops_far_from_launch(tables, dropped);
  return dropped;
}

}  // namespace gpuwhy::recording
