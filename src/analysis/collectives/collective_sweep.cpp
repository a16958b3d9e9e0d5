#include "analysis/collectives/collective_sweep.hpp"

namespace gpuwhy {
namespace {

/// A choice that bounds memory. Further communicators count as unknown.
constexpr std::size_t most_series_of_rank = 64;

void add_kernel_time(Series& series, double ns, const Segment& segment) {
  series.ns += ns;
  series.untraced_ns += segment.untraced * ns;
  series.counted_ns += segment.weight > 0 ? ns : 0;
  series.weighted_ns += segment.weight * ns;
}

void add_call(Series& series, const CollectiveCall& call, const Segment& segment) {
  ++series.count;
  series.untraced_count += segment.untraced;
  series.ranks = std::max(series.ranks, call.ranks);
  series.bytes += double(call.bytes);
  series.counted_bytes += segment.weight > 0 ? double(call.bytes) : 0;
  series.lacks_bytes |= call.bytes == 0;
}

}  // namespace

std::optional<LeadUp> CollectiveSweep::lead_up_since(Totals& last, Nanos time, const Moment& now) {
  const BusyTime::Totals busy = now.busy.before(time);
  const Nanos copying = busy[BusyTime::layers - 1] - busy[BusyTime::communication];
  const Totals before = std::exchange(last, {busy[BusyTime::small_grid] + copying, now.idle,
                                             now.segment.window, now.segment.weight > 0});
  if (!before.is_counted || !last.is_counted || before.window != last.window) return std::nullopt;
  LeadUp lead_up{.work_ns = float(last.work - before.work)};
  for (const IdleCauseName& name : idle_causes)
    lead_up.idle_ns[name.cause] = float(last.idle[name.cause] - before.idle[name.cause]);
  return lead_up;
}

void CollectiveSweep::add(const GpuOp& op, const Launch* launch, const Moment& now) {
  auto [key, call, is_further_kernel] = calls_.of(op, launch);
  auto& [found, last] = lanes_[lane_of(op)];
  if (found.size() >= most_series_of_rank && !found.contains(key)) {
    key = {.kind = key.kind};
    call = {};
  }
  Series& series = found[key];
  add_kernel_time(series, double(op.end - op.start), now.segment);
  if (is_further_kernel) {
    if (!series.runs.empty() && series.runs.back().order == call.order && !series.has_first_only)
      series.runs.back().time.end = std::max(op.end, series.runs.back().time.end);
    return;
  }
  add_call(series, call, now.segment);
  // Without an order, nothing says how many ran between two trace windows.
  if (!key.needs_all() || (call.order == 0 && now.segment.window > 0)) return;
  series.keep({{op.start, op.end},
               call.order,
               call.bytes,
               float(now.segment.weight),
               lead_up_since(last[key.communicator], op.start, now)});
}

void CollectiveSweep::merge(const CollectiveSweep& earlier) {
  for (const auto& [lane, state] : earlier.lanes_) {
    for (auto [key, series] : state.found) {
      Series& later = lanes_[lane].found[key];
      series.append(later);
      later = std::move(series);
    }
  }
}

}  // namespace gpuwhy
