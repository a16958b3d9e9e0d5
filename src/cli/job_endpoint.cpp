#include "cli/job_endpoint.hpp"

#include <fmt/format.h>

#include "analysis/analysis.hpp"
#include "analysis/intervals.hpp"
#include "analysis/windows/recent.hpp"
#include "cli/terminal.hpp"
#include "recording/tail.hpp"
#include "serve/exporter.hpp"
#include "serve/http/listening_socket.hpp"
#include "serve/series/job_series.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos job_window_length = 30 * second;
constexpr std::size_t most_window_ops = 200'000;
constexpr std::chrono::milliseconds shortest_job_refresh{1000};
/// The pause after an analysis is this many times its length, which bounds its share of a core.
constexpr int pause_per_analysis = 30;

/// Untraced time is not silence.
Nanos silence_at_end(const TraceWindow& window) {
  Nanos since = window.start;
  for (const GpuOp& op : window.tables.ops) since = std::max(since, op.end);
  for (const Hole& hole : window.tables.holes) {
    const bool is_quiet_pause = hole.is_pause() && hole.launches == 0;
    if (!is_quiet_pause) since = std::max(since, hole.end);
  }
  return std::max<Nanos>(0, window.end - since);
}

Nanos start_of_work(const TraceWindow& window) {
  Nanos start = window.end;
  for (const GpuOp& op : window.tables.ops) start = std::min(start, op.start);
  for (const Hole& hole : window.tables.holes) {
    if (hole.launches > 0) start = std::min(start, hole.start);
  }
  return std::max(start, window.start);
}

double share_outside_pauses(const TraceWindow& window) {
  std::vector<Interval> pauses;
  for (const Hole& hole : window.tables.holes) {
    if (hole.launches > 0) pauses.push_back({hole.start, hole.end});
  }
  const Interval all{window.start, window.end};
  if (all.length() == 0) return 0;
  return 1 - double(IntervalSet{std::move(pauses)}.overlap(all)) / double(all.length());
}

std::shared_ptr<const RecentJob> analyse_window(TraceWindow window, const RecentJob* before) {
  const bool was_traced = !window.tables.ops.empty();
  const auto launched = [](const Hole& hole) { return hole.launches > 0; };
  const bool has_pauses = std::ranges::any_of(window.tables.holes, launched);
  RecentJob job{.worked = was_traced || has_pauses,
                .window = std::max<Nanos>(0, window.end - window.start),
                .silence = silence_at_end(window)};
  const double coverage = share_outside_pauses(window);
  const Nanos working = window.end - start_of_work(window) - job.silence;
  if (was_traced) {
    Analysis analysis;
    analysis.add(*make_memory_source(std::move(window.tables)));
    job.report = analysis.report();
  } else if (before != nullptr) {
    job.report = before->report;
  } else {
    return nullptr;
  }
  if (has_pauses) {
    spread_over(working, job.report);
    // The report's own figure begins with the first operation, and knows of no pause before it.
    job.report.trace.coverage = std::min(coverage, job.report.trace.coverage.value_or(0));
  }
  return std::make_shared<const RecentJob>(std::move(job));
}

}  // namespace

struct JobEndpoint::State {
  EndpointOptions options;
  ListeningSocket listening{options.address, options.port};
  SampleClock::time_point started;
  std::optional<RecordingTail> tail;

  std::mutex mutex;
  std::shared_ptr<const RecentJob> job;

  // Last, so that their threads stop before what they use is destroyed.
  std::optional<Exporter> exporter;
  std::optional<RepeatedTask> analyser;

  std::chrono::milliseconds refresh() {
    const SampleClock::time_point began = SampleClock::now();
    std::unique_lock lock{mutex};
    const std::shared_ptr<const RecentJob> before = job;
    lock.unlock();
    std::shared_ptr<const RecentJob> next;
    try {
      const Nanos now = std::chrono::nanoseconds{began - started}.count();
      next = analyse_window(tail->recent(now, job_window_length, most_window_ops), before.get());
    } catch (const std::exception&) {
      // The series go absent rather than stale, and the final report names what is wrong.
    }
    lock.lock();
    job = std::move(next);
    const auto pause = (SampleClock::now() - began) * pause_per_analysis;
    return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(pause), shortest_job_refresh,
                      15 * shortest_job_refresh);
  }

  void add_series(Page& page) {
    const std::lock_guard lock{mutex};
    if (job) add_job_series(page, *job);
  }
};

JobEndpoint::JobEndpoint(const EndpointOptions& options) : state_{new State{options}} {
  if (options.port == 0) print_message(fmt::format("serving {}/metrics", state_->listening.url));
}

JobEndpoint::~JobEndpoint() = default;

void JobEndpoint::start(const std::string& recording) try {
  State& state = *state_;
  state.started = SampleClock::now();
  state.exporter.emplace(
      state.options, std::move(state.listening.socket),
      Exporter::Setting{.add_series = [&](Page& page) { state.add_series(page); }});
  state.tail.emplace(recording);
  state.analyser.emplace([&](const StopSignal&) { return state.refresh(); });
} catch (const std::exception& error) {
  print_message(fmt::format("cannot serve the job's metrics: {}.", error.what()));
}

}  // namespace gpuwhy
