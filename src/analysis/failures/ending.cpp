#include "analysis/failures/ending.hpp"

#include <csignal>
#include <deque>

#include "analysis/call_sites.hpp"
#include "analysis/failures/last_places.hpp"
#include "analysis/failures/read_causes.hpp"
#include "analysis/segment/step_times.hpp"

namespace gpuwhy {
namespace {

/// A job that is ended in a shorter silence was most likely just between two launches.
constexpr Nanos least_final_silence = 5 * second;
/// Timers, heartbeats and logging take less.
constexpr double least_working_cores = 0.1;
constexpr double idle_cores_of_a_process = 0.02;
constexpr double least_working_bytes_per_s = 100'000;

using Looks = std::deque<Silence>;

/// By process, the last looks at the silence that it ended in.
std::vector<Looks> final_silences(const EventSource& source) {
  std::vector<Looks> all(source.catalog().processes.size());
  for (Cursor rows{source.rows<Silence>()}; const Silence* row = rows.next();) {
    Looks& looks = all[row->process];
    if (row->length == 0) {
      looks.clear();
      continue;
    }
    looks.push_back(*row);
    while (looks.front().start < row->start - judged_time) looks.pop_front();
  }
  return all;
}

/// The median, since a job that is being ended wakes up to do so.
template <class Rows, class Count>
double usual_rate(const Rows& rows, const Count& count) {
  std::vector<double> rates;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const double seconds = to_seconds(rows[i].start - rows[i - 1].start);
    if (seconds > 0) rates.push_back((count(rows[i]) - count(rows[i - 1])) / seconds);
  }
  return rates.empty() ? 0 : quantile(std::move(rates), 0.5);
}

/// Of the whole job, with its workers and its processes that use no CUDA.
double job_cores(const EventSource& source, Interval time) {
  std::vector<HostReading> readings;
  for (Cursor rows{source.rows<HostReading>(time)}; const HostReading* row = rows.next();) {
    if (row->cpu_s && (readings.empty() || row->start >= readings.back().start + second / 2))
      readings.push_back(*row);
  }
  return usual_rate(readings, [](const HostReading& row) { return row.cpu_s.value_or(0); });
}

bool waits_in_cuda(const Looks& looks) {
  return 2 * std::ranges::count(looks, true, &Silence::in_cuda) > std::ssize(looks);
}

bool computes_or_moves_data(const EventSource& source, const std::vector<Looks>& silences,
                            Interval time) {
  double cores = 0;
  double spinning_cores = 0;
  double bytes_per_s = 0;
  double idle_cores = least_working_cores;
  for (const Looks& looks : silences) {
    if (looks.empty() || looks.back().start < time.start) continue;
    // A thread that waits for the GPU spins.
    (waits_in_cuda(looks) ? spinning_cores : cores) +=
        usual_rate(looks, [](const Silence& row) { return to_seconds(row.cpu); });
    // On an overloaded host, one that computes mostly waits for its turn.
    if (!waits_in_cuda(looks))
      cores += usual_rate(looks, [](const Silence& row) { return to_seconds(row.core_wait); });
    cores += usual_rate(looks, [](const Silence& row) { return to_seconds(row.helpers_cpu); });
    bytes_per_s += usual_rate(looks, [](const Silence& row) { return double(row.io_bytes); });
    idle_cores += idle_cores_of_a_process;
  }
  // The two readings of a spinning thread differ by a few percent.
  cores = std::max(cores, job_cores(source, time) - 1.1 * spinning_cores);
  return cores > idle_cores || bytes_per_s > least_working_bytes_per_s;
}

bool is_request_to_end(int signal) {
  return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP ||
         signal == SIGQUIT || signal == SIGXCPU || signal == SIGALRM;
}

/// As far as is known. A process that ended at work counts until then.
LastLaunches last_launches(const Catalog& catalog, const std::vector<Looks>& silences) {
  std::vector<Nanos> times;
  times.reserve(silences.size());
  for (std::size_t id = 0; id < silences.size(); ++id) {
    const Looks& looks = silences[id];
    times.push_back(looks.empty() ? catalog.processes[id].ended.value_or(max_time)
                                  : looks.back().start - looks.back().length);
  }
  return {catalog, std::move(times)};
}

void add_silence(const EventSource& source, const std::vector<Looks>& silences, Nanos last_launch,
                 Ending& ending) {
  const std::vector<ProcessInfo>& processes = source.catalog().processes;
  Interval silence{last_launch, 0};
  for (const Looks& looks : silences) {
    ending.has_launched |= looks.empty() || looks.back().has_launched;
    if (looks.empty()) continue;
    silence.end = std::max(silence.end, looks.back().start);
    ending.limit = std::max(ending.limit, looks.back().limit);
  }
  if (silence.length() == 0) return;
  // The GPU may have been working off a long queue.
  for (Cursor ops{source.rows<GpuOp>(silence)}; const GpuOp* op = ops.next();) {
    silence.start = std::max(silence.start, op->start);
  }
  const std::optional<RunEnd>& end = source.catalog().end;
  // The job went on without its CUDA processes.
  if (silence.length() == 0 || (end && end->wall > silence.end + judged_time)) return;
  ending.silence = silence;
  const Interval judged = silence.within({silence.end - judged_time, silence.end});
  ending.is_at_work = computes_or_moves_data(source, silences, judged);
  const LastPlaces places{source, judged, silence.start};
  for (std::size_t id = 0; id < silences.size(); ++id) {
    const Looks& looks = silences[id];
    if (!looks.empty() && looks.back().start >= judged.start) {
      // A launcher or a parent may start CUDA only to count the GPUs.
      if (ending.has_launched && !looks.back().has_launched && !processes[id].rank) continue;
      places.add(ProcessId(id), waits_in_cuda(looks), ending);
    } else if (const std::optional<int> rank = rank_of(ProcessId(id), source.catalog());
               rank && processes[id].ended >= silence.start - judged_time) {
      ending.launchers.push_back({rank, WaitKind::ended});
    }
  }
}

void add_unfinished(const EventSource& source, const std::vector<Looks>& silences, Ending& ending) {
  // Ranks that wait for the GPU do so alike.
  constexpr std::size_t most_lists = 8;
  if (ending.is_at_work || ending.silence.length() < std::min(ending.limit, least_final_silence))
    return;
  for (std::size_t id = 0; id < silences.size() && ending.unfinished.size() < most_lists; ++id) {
    const Looks& looks = silences[id];
    if (looks.empty() || !waits_in_cuda(looks)) continue;
    const Interval time{looks.back().start - looks.back().length, max_time};
    ending.unfinished.push_back(read_unfinished(source, ProcessId(id), time, 0));
  }
}

void add_collectives(const EventSource& source, const std::vector<Looks>& silences,
                     Ending& ending) {
  if (ending.is_at_work || ending.silence.length() < std::min(ending.limit, least_final_silence))
    return;
  std::map<ProcessId, Nanos> silent_since;
  for (std::size_t id = 0; id < silences.size(); ++id) {
    if (silences[id].empty()) continue;
    const auto& last = silences[id].back();
    // By then its tracer has sent the last calls.
    const bool has_sent = last.length >= CollectiveCall::silence + second / 4;
    if (has_sent && last.start >= ending.silence.end - judged_time)
      silent_since[ProcessId(id)] = last.start - last.length;
  }
  add_last_collectives(source, silent_since, ending);
}

void add_crashes(const EventSource& source, const std::vector<Looks>& silences,
                 const LastLaunches& launches, Ending& ending) {
  const Catalog& catalog = source.catalog();
  for (Cursor rows{source.rows<Crash>()}; const Crash* row = rows.next();) {
    const Looks& looks = silences[row->process];
    const std::optional<int> rank = rank_of(row->process, catalog);
    if (launches.go_on_after(row->start, rank.has_value())) continue;
    ending.crashes.push_back({row->start,
                              row->signal,
                              {rank, WaitKind::ended, place_of_stack(row->stack, catalog)},
                              row->in_python_thread,
                              !looks.empty() && looks.back().length >= least_final_silence});
  }
}

}  // namespace

Nanos last_launch(const EventSource& source) {
  return last_launches(source.catalog(), final_silences(source)).last();
}

bool Ending::is_hang() const {
  if (has_succeeded || is_at_work || silence.length() == 0) return false;
  // Ranks may wait long for a machine that is still to come.
  if (is_running && !has_launched) return false;
  // A collective that times out ends its job with an ordinary error.
  const bool waits_for_others = std::ranges::any_of(
      launchers, [](const LastPlace& each) { return each.wait_kind == WaitKind::collective; });
  const bool was_cut_short = !is_running && (was_ended_from_outside || waits_for_others);
  return silence.length() >= (was_cut_short ? std::min(limit, least_final_silence) : limit);
}

Ending read_ending(const EventSource& source) {
  const Catalog& catalog = source.catalog();
  Ending ending{.has_succeeded = catalog.end && catalog.end->exit_code == 0,
                .is_running = catalog.is_being_written};
  if (catalog.run.origin != Origin::recording || catalog.range.time != all_time) return ending;
  // A shell passes its child's signal on as a status, and `timeout` has one of its own.
  constexpr int timeout_status = 124;
  ending.was_ended_from_outside = !catalog.end || catalog.end->exit_code == timeout_status ||
                                  is_request_to_end(catalog.end->exit_code - 128);
  const std::vector<Looks> silences =
      ending.has_succeeded ? std::vector<Looks>{} : final_silences(source);
  const LastLaunches launches = last_launches(catalog, silences);
  if (!ending.has_succeeded) {
    add_silence(source, silences, launches.last(), ending);
    add_unfinished(source, silences, ending);
    add_collectives(source, silences, ending);
    add_crashes(source, silences, launches, ending);
    add_shortage(source, launches, ending);
  }
  add_fault(source, launches, ending);
  add_host_kill(source, launches, ending);
  return ending;
}

}  // namespace gpuwhy
