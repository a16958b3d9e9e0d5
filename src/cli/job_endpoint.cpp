#include "cli/job_endpoint.hpp"

#include <fmt/format.h>

#include "analysis/over_time/running_job.hpp"
#include "cli/terminal.hpp"
#include "recording/open.hpp"
#include "serve/exporter.hpp"
#include "serve/http/listening_socket.hpp"
#include "serve/series/job_series.hpp"

namespace gpuwhy {
namespace {

constexpr Nanos job_window_length = 30 * second;
constexpr std::chrono::milliseconds shortest_job_refresh{1000};
/// The pause after an analysis is this many times its length, which bounds its share of a core.
constexpr int pause_per_analysis = 30;

}  // namespace

struct JobEndpoint::State {
  EndpointOptions options;
  ListeningSocket listening{options.address, options.port};

  std::mutex mutex;
  RecentJob job;

  // Last, so that their threads stop before what they use is destroyed.
  std::optional<Exporter> exporter;
  std::optional<RepeatedTask> analyser;

  std::chrono::milliseconds refresh(const SnapshotSource& take_snapshot) {
    const SampleClock::time_point began = SampleClock::now();
    std::optional<RecentJob> next;
    try {
      const JobSnapshot snapshot = take_snapshot();
      next = analyse_recent(*open_events(snapshot.path()), snapshot.now, job_window_length);
    } catch (const std::exception&) {
      // The series go absent rather than stale, and the final report names what is wrong.
    }
    const std::lock_guard lock{mutex};
    if (next && !next->report) next->report = std::move(job.report);
    job = std::move(next).value_or(RecentJob{});
    const auto pause = (SampleClock::now() - began) * pause_per_analysis;
    return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(pause), shortest_job_refresh,
                      15 * shortest_job_refresh);
  }

  void add_series(Page& page) {
    const std::lock_guard lock{mutex};
    add_job_series(page, job);
  }
};

JobEndpoint::JobEndpoint(const EndpointOptions& options) : state_{new State{options}} {
  if (options.port == 0) print_message(fmt::format("serving {}/metrics", state_->listening.url));
}

JobEndpoint::~JobEndpoint() = default;

void JobEndpoint::start(const SnapshotSource& take_snapshot) try {
  State& state = *state_;
  state.exporter.emplace(
      state.options, std::move(state.listening.socket),
      Exporter::Setting{.add_series = [&](Page& page) { state.add_series(page); }});
  state.analyser.emplace(
      [&state, take_snapshot](const StopSignal&) { return state.refresh(take_snapshot); });
} catch (const std::exception& error) {
  print_message(fmt::format("cannot serve the job's metrics: {}.", error.what()));
}

}  // namespace gpuwhy
