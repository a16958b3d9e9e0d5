#include "analysis/over_time/running_job.hpp"

#include <fmt/format.h>

#include "analysis/analysis.hpp"
#include "analysis/failures/ending.hpp"
#include "model/call_kind.hpp"
#include "support/units.hpp"

namespace gpuwhy {
namespace {

/// A process that is further behind has stopped tracing, and is not waited for.
constexpr Nanos longest_record_delay = 5 * second;
/// What a person would call lately. A young job's is its second half.
constexpr Nanos lately = 60 * second;
/// A window that stays open is that of a job which is traced throughout.
constexpr Nanos enough_of_a_window = second;

/// Up to here, every process that still runs has handed its records in.
Nanos records_whole_until(const Catalog& catalog, Nanos now) {
  for (const ProcessInfo& process : catalog.processes) {
    if (process.whole_until && !process.ended) now = std::min(now, *process.whole_until);
  }
  return now;
}

struct SignsOfWork {
  bool was_traced = false;
  bool worked = false;
};

SignsOfWork signs_of_work(const EventSource& source, Interval time) {
  if (Cursor{source.rows<GpuOp>(time)}.next() != nullptr) return {true, true};
  for (Cursor holes{source.rows<Hole>(time)}; const Hole* hole = holes.next();) {
    if (hole->launches > 0) return {.worked = true};
  }
  return {};
}

/// The end of `time` in which nothing was launched, and the GPU had worked its queue off.
Nanos silence_in(const EventSource& source, Interval time) {
  time.start = std::max(time.start, last_launch(source));
  if (time.length() == 0) return 0;
  for (Cursor ops{source.rows<GpuOp>(time)}; const GpuOp* op = ops.next();)
    time.start = std::max(time.start, op->end);
  return time.length();
}

std::string compared_with_whole(const Report& recent, const Report& whole) {
  std::string text = fmt::format("the GPU was busy {} of the time (whole run: {})",
                                 format_percent(recent.stats.gpu_utilization),
                                 format_percent(whole.stats.gpu_utilization));
  if (recent.steps && whole.steps) {
    text += fmt::format(", and a step took {} (whole run: {})",
                        format_seconds(recent.steps->mean_s), format_seconds(whole.steps->mean_s));
  }
  if (recent.findings.empty()) return text + ".";
  const Finding& first = recent.findings.front();
  if (!whole.findings.empty() && whole.findings.front().id == first.id) return text + ".";
  const std::string& where = first.place.where;
  return fmt::format("{}. The first finding for that time: {}{}.", text, first.title,
                     where.empty() ? "" : " (" + where + ")");
}

}  // namespace

RecentJob analyse_recent(const EventSource& source, Nanos now, Nanos length) {
  const Nanos whole_until = records_whole_until(source.catalog(), now);
  const Interval time{std::max<Nanos>(0, now - length),
                      whole_until < now - longest_record_delay ? now : whole_until};
  const SignsOfWork signs = signs_of_work(source, time);
  RecentJob job{.worked = signs.worked,
                .window = Interval{time.start, whole_until}.length(),
                .silence = silence_in(source, {time.start, whole_until})};
  if (signs.was_traced && time.length() > 0) {
    Analysis analysis;
    analysis.narrow_to(time);
    analysis.add(source);
    job.report = analysis.report();
  }
  return job;
}

Nanos stalled_for(const EventSource& source, Nanos now, const Report& whole) {
  if (!signs_of_work(source, all_time).worked) return 0;
  const Nanos silence = silence_in(source, {0, records_whole_until(source.catalog(), now)});
  return RecentJob{.report = whole, .silence = silence}.stall();
}

std::vector<Note> notes_on_lately(const EventSource& source, Nanos now, const Report& whole) {
  if (const Nanos stall = stalled_for(source, now, whole); stall > 0) {
    return {{"stalled", fmt::format("The job has launched no GPU work for the last {}.",
                                    format_seconds(to_seconds(stall)))}};
  }
  if (!whole.startup_s) return {};
  const Nanos length = std::min(lately, (now - Nanos(*whole.startup_s * second)) / 2);
  if (length < second) return {};
  const RecentJob recent = analyse_recent(source, now, length);
  const std::string span = format_seconds(to_seconds(length));
  if (recent.report && recent.report->steady.total > 0) {
    return {{"lately",
             fmt::format("In the last {}, {}", span, compared_with_whole(*recent.report, whole))}};
  }
  if (!recent.worked) return {};
  return {{"lately", fmt::format("The job worked in the last {}, but no trace window lies there. "
                                 "`gpuwhy status --trace-now` opens one.",
                                 span)}};
}

bool has_window_since(const EventSource& source, Nanos since) {
  std::optional<Nanos> opened;
  for (Cursor calls{source.rows<HostCall>({since, max_time})}; !opened;) {
    const HostCall* call = calls.next();
    if (call == nullptr) return false;
    if (call->start >= since && submits_work(call->kind)) opened = call->start;
  }
  Nanos closed = *opened + enough_of_a_window;
  for (Cursor holes{source.rows<Hole>({*opened, closed})}; const Hole* hole = holes.next();) {
    if (hole->is_pause() && hole->start > *opened) closed = std::min(closed, hole->start);
  }
  return records_whole_until(source.catalog(), max_time) > closed;
}

}  // namespace gpuwhy
