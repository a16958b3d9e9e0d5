#include "run/recorded_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "monitor/host/cgroup.hpp"
#include "recording/writer.hpp"
#include "run/collector.hpp"
#include "run/counter_recorder.hpp"
#include "run/hang_watch.hpp"
#include "run/injection.hpp"
#include "run/recording_file.hpp"
#include "support/host.hpp"
#include "tracer/rank.hpp"

namespace gpuwhy {
namespace {

template <class TimePoint>
Nanos nanos_of(TimePoint time) {
  return std::chrono::nanoseconds{time.time_since_epoch()}.count();
}

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return value;
  }
  return "";
}

/// From the launcher that gave the rank, since an outer one counts other processes.
std::optional<int> world_size_from_environment() {
  const auto number = [](const char* name) { return parse_rank(environment_value(name)); };
  for (const auto& [rank, size] : {std::pair{"RANK", "WORLD_SIZE"},
                                   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"}}) {
    if (number(rank)) return number(size);
  }
  const std::optional<int> task = number("SLURM_PROCID");
  if (const auto tasks = number("SLURM_STEP_NUM_TASKS"); task && tasks) return tasks;
  // A batch script is task 0 too, and its SLURM_NTASKS is only what it asked for.
  return task > 0 ? number("SLURM_NTASKS") : std::nullopt;
}

RunInfo describe_run(const RunOptions& options) {
  return {.command = options.command,
          .hostname = host_name(),
          .gpuwhy_version = GPUWHY_VERSION,
          .started_unix_ns = nanos_of(std::chrono::system_clock::now()),
          .cpu_cores = usable_cpu_cores(),
          .rank = rank_from_environment(),
          .job_id = first_variable({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"}),
          .visible_devices = first_variable({"CUDA_VISIBLE_DEVICES"}),
          .steps = options.steps,
          .world_size = world_size_from_environment()};
}

}  // namespace

RunResult record_run(const RunOptions& options, Supervisor& supervisor) {
  std::optional<TracerSocket> socket;
  if (options.trace != TraceMode::off) socket.emplace();
  const double budget = options.trace == TraceMode::automatic ? options.overhead_percent / 100 : 0;
  const JobEnvironment environment =
      socket ? traced_environment(socket->name, options.cupti, budget, options.detaches)
             : unchanged_environment();
  RecordingFile file{options.recording, options.command};
  WriterOptions writing{.keeps_quick_copy = true};
  if (options.max_bytes) writing.bound = file.bound_to(*options.max_bytes);
  supervisor.begin_recording(file.path(), file.descriptor());
  const RunInfo run = describe_run(options);

  // steady_clock is CLOCK_MONOTONIC, the wire's clock.
  const auto started = std::chrono::steady_clock::now();
  const pid_t job = supervisor.start(options.command, environment.variables);

  std::optional<JobStatus> status;
  std::optional<std::string> failure;
  std::optional<JobSnapshot> quick_copy;
  try {
    const auto shared_writer = std::make_shared<RecordingWriter>(file.claim(), run, writing);
    RecordingWriter& writer = *shared_writer;
    const SnapshotSource take_snapshot = [started, weak = std::weak_ptr{shared_writer}] {
      const Nanos now = wire::now() - nanos_of(started);
      const std::shared_ptr<RecordingWriter> writer = weak.lock();
      return JobSnapshot{writer ? writer->quick_copy() : FileDescriptor{}, now};
    };
    for (const Note& note : environment.notes) writer.add_note(note);
    if (!socket) {
      writer.add_note({"trace-off", "Kernels were not traced, because of --trace off."});
    }
    SuspensionWatch suspensions{job, supervisor.continuations()};
    Collector collector{socket ? std::move(socket->listener) : FileDescriptor{}, writer,
                        nanos_of(started), suspensions, options.hang_after};
    CounterRecorder counters{options.metrics, writer, started, job,
                             [&] { return suspensions.cuda_processes(); }};
    std::optional<StatusServer> status_server;
    try {
      status_server.emplace([&](bool opens_trace_window) {
        if (opens_trace_window) collector.ask_for_trace_window();
        return take_snapshot();
      });
    } catch (const std::exception& error) {
      writer.add_note({"no-status",
                       fmt::format("`gpuwhy status` could not reach this job: {}.", error.what())});
    }
    if (options.on_start) options.on_start(take_snapshot);
    {
      const HangWatch hangs{[&] { return collector.overdue_since(); },
                            [&] { return options.on_silence && options.on_silence(file.path()); },
                            options.ends_hang ? std::optional{job} : std::nullopt};
      status = supervisor.wait();
    }
    Nanos wall = wire::now() - nanos_of(started);
    status_server.reset();
    collector.finish();
    if (collector.waited_for_descendant()) {
      wall = wire::now() - nanos_of(started);
      writer.add_note({"child-outlived-job",
                       "A CUDA process went on after the command had ended. All figures include at "
                       "most 2 s of that. Make the command wait for it."});
    }
    const CounterRecorder::Totals totals = counters.finish();
    const auto was_traced = [&](pid_t process) { return collector.has_met(process); };
    if (environment.loads_tracer && !std::ranges::all_of(totals.gpu_users, was_traced)) {
      writer.add_note(
          {"tracer-bypassed",
           "A process used a GPU without loading the tracer, so its kernels are missing. A "
           "profiler such as Nsight Systems takes its place, and sudo or a container "
           "drops CUDA_INJECTION64_PATH. Put `gpuwhy run` right before the program."});
    }
    writer.finish({wall, status->exit_code, status->signal, totals.cpu_s, totals.peak_rss_bytes});
    failure = writer.failure();
    if (writer.is_slow_to_report_on()) quick_copy = take_snapshot();
  } catch (const std::exception& error) {
    failure = error.what();
    socket.reset();
  }
  if (!status) status = supervisor.wait();
  return {*status, file.path(), file.recover(), failure, std::move(quick_copy)};
}

}  // namespace gpuwhy
